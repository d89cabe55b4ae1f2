package cluster

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/blob"
	"github.com/tarai/tarai/cluster/internal/runlog"
	"github.com/tarai/tarai/internal/shared/remote"
)

func linkOpener(c *Cluster, opts ...RunOption) remote.LinkOpener {
	var config remote.Config
	c.Pool("log", opts...)(&config)
	return config.Link
}

func TestALinksTablesAndBlobsSurviveItsSubmitterAndEndWithTheRun(t *testing.T) {
	t.Parallel()
	ctx, s := t.Context(), serve(t, ServerConfig{Dir: t.TempDir()})
	killed, c := MustConnect(t, s.URL()), MustConnect(t, s.URL())
	first := must(linkOpener(killed)(ctx, "v1", true))
	worker := must(linkOpener(c)(ctx, "v1", false))
	defer worker.Close()
	h := must(blob.Put(worker.WithBlobs(ctx), strings.NewReader("data")))
	for _, record := range [][2]string{{"a", "old"}, {"b", "deleted"}, {"a", "new"}, {"b", ""}} {
		require.NoError(t, worker.Put(ctx, "table", record[0], []byte(record[1])))
	}
	_, err := linkOpener(c)(ctx, "v1", true)
	require.ErrorContains(t, err, "another process is submitting")
	_, err = linkOpener(c)(ctx, "v2", false)
	require.ErrorContains(t, err, "another version of Tarai")
	require.NoError(t, killed.Close())

	second := must(linkOpener(c)(ctx, "v1", true))
	assert.Equal(t, []bool{false, true}, []bool{first.Settings().Resumed, second.Settings().Resumed})
	assert.Greater(t, second.Settings().Term, first.Settings().Term)
	assert.Equal(t, map[string]bool{"a": true}, must(second.Keys(ctx, "table")))
	assert.Equal(t, "new", string(must(second.Get(ctx, "table", "a"))))
	assert.Nil(t, must(second.Get(ctx, "table", "b")))
	assert.EqualValues(t, 4, must(blob.Size(second.WithBlobs(ctx), h)))
	assert.ErrorContains(t, second.Send("a", make([]byte, 2*second.Settings().MaxMessage)), "max_payload")

	second.Close()
	require.ErrorIs(t, worker.Watch(ctx), remote.ErrRunOver)
	_, err = blob.Size(c.WithBlobs(ctx), h)
	assert.ErrorIs(t, err, blob.ErrNotFound)
}

func TestASubmitterThatWasReplacedLeavesTheRunAlone(t *testing.T) {
	t.Parallel()
	ctx, c := t.Context(), MustConnect(t, "")
	frozen := must(linkOpener(c, Lease(500*time.Millisecond))(ctx, "v1", true))
	log := must(runlog.Store{Conn: c.conn, Blobs: c.blobs}.Join(ctx, "log", 0))
	require.NoError(t, log.Append(ctx, runlog.Record{Subject: runlog.TermSubject})) // as a second submitter does
	require.ErrorContains(t, frozen.Watch(ctx), "a second submitter of that name has taken it over")
	frozen.Close()
	assert.Equal(t, runlog.StatusReady, must(log.State(ctx)).Status)
}

func TestALinkReplacesARunThatItCannotResume(t *testing.T) {
	t.Parallel()
	for name, leave := range map[string]func(context.Context, *Cluster) (*runlog.Log, string){
		"of another program": func(_ context.Context, c *Cluster) (*runlog.Log, string) { return newRunLog(t, c), runlog.StatusReady },
		"that has ended": func(ctx context.Context, c *Cluster) (*runlog.Log, string) {
			store := runlog.Store{Conn: c.conn, Blobs: c.blobs}
			return must(store.BeginOrResume(ctx, "log", runlog.NewLinkSpec("v1", time.Hour, 2), nil)), runlog.StatusDrained
		},
	} {
		ctx, c := t.Context(), MustConnect(t, "")
		old, status := leave(ctx, c)
		require.NoError(t, old.Append(ctx, runlog.Record{Subject: runlog.StateSubject, Status: status}))
		h := must(blob.Put(old.WithRunBlobs(ctx), strings.NewReader("data")))
		joined := make(chan remote.Link)
		go func() { joined <- must(linkOpener(c)(ctx, "v1", false)) }()

		submitter := must(linkOpener(c)(ctx, "v1", true))
		assert.False(t, submitter.Settings().Resumed, name)
		_, err := blob.Size(c.WithBlobs(ctx), h)
		assert.ErrorIs(t, err, blob.ErrNotFound, name)
		worker := <-joined
		assert.Equal(t, submitter.Settings().Lease, worker.Settings().Lease, name)
		worker.Close()
		submitter.Close()
	}
}
