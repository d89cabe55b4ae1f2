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

const blobStream, blobFormatKey = "TARAI_BLOBS", "tarai.format"

func blobInfo(t *testing.T, c *Cluster) *jetstream.StreamInfo {
	t.Helper()
	_, err := blob.Size(c.WithBlobs(t.Context()), blob.Handle{ID: strings.Repeat("0", 32)}) // creates the stream
	require.ErrorIs(t, err, blob.ErrNotFound)
	stream, err := c.conn.JS.Stream(t.Context(), blobStream)
	require.NoError(t, err)
	return stream.CachedInfo()
}

func blobConformance(t *testing.T, c *Cluster) {
	storetest.Run(t, c.blobs, func() int { return int(blobInfo(t, c).State.Msgs) })
}

// transferWithInterruptions uploads and downloads a blob, and calls a function halfway through each transfer.
func transferWithInterruptions(t *testing.T, c *Cluster, duringPut, duringGet func()) {
	ctx, data := c.WithBlobs(t.Context()), storetest.Bytes(1, Size(4<<20, 2<<20))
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

func TestBlobsConformOnOneServer(t *testing.T) {
	blobConformance(t, MustConnect(t, ""))
}

func TestBlobsConformOnThreeServersAndOutliveTheLeader(t *testing.T) {
	t.Parallel()
	servers := serveReplicated(t, 3, ServerConfig{})
	c := MustConnect(t, servers[0].URL(), quickRetries)
	require.Equal(t, 3, blobInfo(t, c).Config.Replicas)
	if !testing.Short() { // the suite also runs on one server
		blobConformance(t, c)
	}

	name := blobInfo(t, c).Cluster.Leader
	leader := slices.IndexFunc(servers, func(s *Server) bool { return s.nats.Name() == name })
	transferWithInterruptions(t, c, func() { require.NoError(t, servers[leader].Close()) }, func() {})
}

func TestBlobTransfersSurviveARestart(t *testing.T) {
	t.Parallel()
	cfg := ServerConfig{Dir: t.TempDir(), Listen: FreeAddresses(t, 1)[0]}
	s := serve(t, cfg)
	restart := func() {
		require.NoError(t, s.Close())
		s = serve(t, cfg)
	}
	transferWithInterruptions(t, MustConnect(t, s.URL(), quickRetries), restart, restart)
}

func TestBlobsRefuseAStreamTheyDoNotKnow(t *testing.T) {
	t.Parallel()
	c := MustConnect(t, "")
	for want, config := range map[string]jetstream.StreamConfig{
		"upgrade":     {Metadata: map[string]string{blobFormatKey: "3"}},
		"not made by": {},
		"direct gets": {Metadata: map[string]string{blobFormatKey: "1"}, AllowDirect: true},
	} {
		config.Name = blobStream
		_, err := c.conn.JS.CreateOrUpdateStream(t.Context(), config)
		require.NoError(t, err)
		_, err = blob.Put(c.WithBlobs(t.Context()), strings.NewReader("x"))
		require.ErrorContains(t, err, want)
	}
}

func TestBlobsFailAtOnceWhenTheStoreIsFull(t *testing.T) {
	t.Parallel()
	c := MustConnect(t, "")
	ctx := c.WithBlobs(t.Context())
	h, err := blob.Put(ctx, strings.NewReader("kept"))
	require.NoError(t, err)
	config := blobInfo(t, c).Config
	config.MaxBytes = 1 << 20
	_, err = c.conn.JS.UpdateStream(ctx, config)
	require.NoError(t, err)
	_, err = blob.Put(ctx, bytes.NewReader(make([]byte, 2<<20)))
	require.ErrorContains(t, err, "maximum bytes")
	storetest.Holds(ctx, t, h, []byte("kept"))
	assert.EqualValues(t, 2, blobInfo(t, c).State.Msgs)
}
