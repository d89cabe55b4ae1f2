package cluster_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/blob"
	"github.com/tarai/tarai/cluster"
	"github.com/tarai/tarai/internal/testing/pooltest"
	"github.com/tarai/tarai/internal/testing/storetest"
	"github.com/tarai/tarai/pool"
)

// limitedServer starts a server with extra settings at three levels: the top, JetStream, and the account's
// JetStream.
func limitedServer(t *testing.T, top, jetStream, account string) (*server.Server, *cluster.Cluster) {
	file := filepath.Join(t.TempDir(), "nats.conf")
	require.NoError(t, os.WriteFile(file, fmt.Appendf(nil, `
		listen: "127.0.0.1:-1"
		%s
		jetstream { store_dir: %q, %s }
		accounts { A { jetstream { %s }, users: [
			{user: u, password: p},
			{user: mute, password: p, permissions: {publish: {deny: "tarai.run.*.*.s.unit.>"}}},
		]}}`, top, t.TempDir(), jetStream, account), 0o600))
	opts, err := server.ProcessConfigFile(file)
	require.NoError(t, err)
	opts.NoSigs = true
	s, err := server.NewServer(opts)
	require.NoError(t, err)
	s.Start()
	t.Cleanup(func() { s.Shutdown(); s.WaitForShutdown() })
	require.True(t, s.ReadyForConnections(time.Minute))
	c, err := cluster.Connect(t.Context(), "nats://u:p@"+s.Addr().String())
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, c.Close()) })
	return s, c
}

func TestRunsAndBlobsWorkUnderAServersLimits(t *testing.T) {
	units := cluster.Size(600, 30)
	echo := pool.NewQuery[[]byte, []byte]("echo")
	for name, settings := range map[string][3]string{
		"small requests":       {1: "limits { max_request_batch: 3 }"},
		"few pending acks":     {1: "limits { max_ack_pending: 10 }", 2: "max_ack_pending: 10"},
		"few consumers":        {2: "max_consumers: 1000"},
		"reserved space":       {2: "max_bytes_required: true"},
		"reserved, in a quota": {2: "max_bytes_required: true, max_file: 100M"},
		"reserved, per stream": {2: "max_bytes_required: true, disk_max_stream_bytes: 20M"},
		"reserved, small disk": {1: "max_file_store: 128MB", 2: "max_bytes_required: true"},
		"small messages":       {0: "max_payload: 128KB"},
		"tiny messages":        {0: "max_payload: 16KB"},
	} {
		t.Run(name, func(t *testing.T) {
			_, c := limitedServer(t, settings[0], settings[1], settings[2])
			p := pool.New[string](c.Pool("limited"))
			pool.Handle(p, work, func(context.Context, int) error { return nil })
			pool.Answer(p, echo, func(_ context.Context, data []byte) ([]byte, error) { return data, nil })
			data := storetest.Bytes(1, cluster.Size(600<<10, 130<<10))
			outcome, err := p.Run(deadline(t), func(ctx context.Context) error {
				got, err := echo.Ask(ctx, data, 0).Read(ctx)
				require.NoError(t, err)
				assert.True(t, bytes.Equal(data, got))
				return pooltest.PutEach(work, units)(ctx)
			})
			require.NoError(t, err)
			assert.EqualValues(t, units+1, outcome.Stats.Done)

			ctx := c.WithBlobs(t.Context())
			h, err := blob.Put(ctx, bytes.NewReader(data))
			require.NoError(t, err)
			storetest.Holds(ctx, t, h, data)
		})
	}
}

// A server whose disk has been full ignores writes. So does a server that forbids them, which is easier to
// set up.
func TestTheSubmitterSaysWhyTheServerStoresNoMore(t *testing.T) {
	t.Parallel()
	for want, c := range map[string]struct {
		user, account string
		options       []cluster.Option
	}{
		"if its disk is or was full": {user: "mute", options: []cluster.Option{cluster.TryTimeout(time.Second)}},
		"resource limits exceeded":   {user: "u", account: "max_file: 1M"},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			s, submitter := limitedServer(t, "", "", c.account)
			worker, err := cluster.Connect(t.Context(), "nats://"+c.user+":p@"+s.Addr().String(), c.options...)
			require.NoError(t, err)
			defer func() { assert.NoError(t, worker.Close()) }()
			endless := pool.NewKind[[]byte]("endless")
			newPool := func(opt pool.Option) *pool.Pool[string] {
				p := pool.New[string](opt)
				pool.Handle(p, endless, func(ctx context.Context, data []byte) error { return endless.Put(ctx, data, 0) })
				return p
			}
			left := make(chan error)
			go func() { left <- newPool(worker.Pool("full")).Work(deadline(t)) }()
			_, err = newPool(submitter.Pool("full", cluster.SubmitOnly())).Run(deadline(t), func(ctx context.Context) error {
				return endless.Put(ctx, make([]byte, 100<<10), 0)
			})
			assert.ErrorContains(t, err, want)
			assert.ErrorContains(t, <-left, want)
		})
	}
}

func TestAHeadLargerThanAMessageIsStoredInPieces(t *testing.T) {
	s, c := limitedServer(t, "max_payload: 4KB", "", "")
	ctx, want := c.WithBlobs(t.Context()), storetest.Bytes(1, 60)
	h, err := blob.Put(ctx, bytes.NewReader(nil))
	require.NoError(t, err)
	for i := range want {
		require.NoError(t, blob.Update(ctx, h, int64(i), bytes.NewReader(want[i:i+1])))
	}
	storetest.Holds(ctx, t, h, want)
	info, err := s.Jsz(nil)
	require.NoError(t, err)
	assert.Less(t, int(info.Messages), len(want)+10, "the pieces of replaced heads are gone")

	require.NoError(t, blob.Free(ctx, h))
	info, err = s.Jsz(nil)
	require.NoError(t, err)
	assert.Zero(t, info.Messages)
}
