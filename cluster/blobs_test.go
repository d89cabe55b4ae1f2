package cluster

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/blob"
	"github.com/tarai/tarai/internal/testing/storetest"
)

func blobInfo(t *testing.T, c *Cluster) *jetstream.StreamInfo {
	t.Helper()
	stream, err := c.blobs.open(t.Context())
	require.NoError(t, err)
	info, err := stream.Info(t.Context())
	require.NoError(t, err)
	return info
}

func blobConformance(t *testing.T, c *Cluster) {
	storetest.Run(t, c.blobs, func() int { return int(blobInfo(t, c).State.Msgs) })
}

// blobInterrupted sends data there and back, with a call of a function halfway through each.
func blobInterrupted(t *testing.T, c *Cluster, duringPut, duringGet func()) {
	ctx, data := c.WithBlobs(t.Context()), storetest.Bytes(1, 4<<20)
	half := len(data) / 2
	h, err := blob.Put(ctx, io.MultiReader(bytes.NewReader(data[:half]), storetest.Hook(duringPut), bytes.NewReader(data[half:])))
	require.NoError(t, err)
	r, err := blob.Get(ctx, h)
	require.NoError(t, err)
	got, err := io.ReadAll(io.MultiReader(io.LimitReader(r, int64(half)), storetest.Hook(duringGet), r))
	require.NoError(t, err)
	assert.True(t, bytes.Equal(data, got))
	require.NoError(t, blob.Free(ctx, h))
	assert.Zero(t, blobInfo(t, c).State.Msgs)
}

func TestBlobsConform(t *testing.T) { blobConformance(t, connectTo(t, "")) }

func TestBlobsConformOnThreeServersAndOutliveTheLeader(t *testing.T) {
	connectHome(t)
	servers := connectReplicated(t, 3, ServerConfig{})
	c := connectTo(t, servers[0].URL())
	_, err := blob.Size(c.WithBlobs(t.Context()), blob.Handle{ID: strings.Repeat("0", 32)}) // waits for the stream
	require.ErrorIs(t, err, blob.ErrNotFound)
	require.Equal(t, 3, blobInfo(t, c).Config.Replicas)
	blobConformance(t, c)

	name := blobInfo(t, c).Cluster.Leader
	leader := slices.IndexFunc(servers, func(s *Server) bool { return s.nats.Name() == name })
	blobInterrupted(t, c, func() { require.NoError(t, servers[leader].Close()) }, func() {})
}

func TestBlobTransfersSurviveARestart(t *testing.T) {
	connectHome(t)
	cfg := ServerConfig{Dir: t.TempDir(), Listen: FreeAddresses(t, 1)[0]}
	s := connectServe(t, cfg)
	restart := func() {
		require.NoError(t, s.Close())
		s = connectServe(t, cfg)
	}
	blobInterrupted(t, connectTo(t, s.URL()), restart, restart)
}

func TestBlobsRefuseAStreamTheyDoNotKnow(t *testing.T) {
	c := connectTo(t, "")
	for want, config := range map[string]jetstream.StreamConfig{
		"upgrade":     {Metadata: map[string]string{blobFormatKey: "3"}},
		"not made by": {},
		"direct gets": {Metadata: map[string]string{blobFormatKey: "1"}, AllowDirect: true},
	} {
		config.Name = blobStream
		_, err := c.js.CreateOrUpdateStream(t.Context(), config)
		require.NoError(t, err)
		_, err = blob.Put(c.WithBlobs(t.Context()), strings.NewReader("x"))
		require.ErrorContains(t, err, want)
	}
}

func TestBlobsFailAtOnceWhenTheStoreIsFull(t *testing.T) {
	c := connectTo(t, "")
	ctx := c.WithBlobs(t.Context())
	h, err := blob.Put(ctx, strings.NewReader("kept"))
	require.NoError(t, err)
	config := blobInfo(t, c).Config
	config.MaxBytes = 1 << 20
	_, err = c.js.UpdateStream(ctx, config)
	require.NoError(t, err)
	_, err = blob.Put(ctx, bytes.NewReader(make([]byte, 2<<20)))
	require.ErrorContains(t, err, "maximum bytes")
	storetest.Holds(ctx, t, h, []byte("kept"))
	assert.EqualValues(t, 2, blobInfo(t, c).State.Msgs)
}
