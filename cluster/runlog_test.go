package cluster

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/blob"
	"github.com/tarai/tarai/cluster/internal/runlog"
	"github.com/tarai/tarai/internal/shared/blobstore"
	"github.com/tarai/tarai/internal/testing/storetest"
	"github.com/tarai/tarai/pool"
)

// These tests of package runlog need a server, so they are here.

func newRunLog(t *testing.T, c *Cluster) *runlog.Log {
	l, err := runlog.Store{Conn: c.conn, Blobs: c.blobs}.BeginOrResume(t.Context(), "log", runlog.Spec{Nonce: "n", Lease: time.Hour}, func(*runlog.Log, *runlog.Record) bool { return true })
	require.NoError(t, err)
	return l
}

func TestNoStepFollowsOneWhoseOutboxWasNotDelivered(t *testing.T) {
	t.Parallel()
	ctx, l := t.Context(), newRunLog(t, MustConnect(t, ""))
	w := l.NewStepWriter("owner", func(*runlog.Record) {}, func() {})
	require.Error(t, w.Append(ctx, runlog.Record{}, runlog.Step{Outbox: []runlog.OutboxRecord{{Subject: "not a subject"}}}, nil))
	unfinished := l.LastWritten()
	require.NotZero(t, unfinished)
	assert.Error(t, w.Append(ctx, runlog.Record{}, runlog.Step{}, nil))
	assert.Equal(t, unfinished, l.LastWritten(), "a process that takes over finishes only the last step")
}

func TestAnUpdateDuringTheSweepDoesNotDamageItsObject(t *testing.T) {
	t.Parallel()
	c := MustConnect(t, "")
	outside := c.WithBlobs(t.Context())
	h, err := blob.Put(outside, strings.NewReader("before"))
	require.NoError(t, err)
	// The lease is so long that the process learns nothing by polling.
	_, err = pool.New[int](c.Pool("log", Lease(time.Hour), SubmitOnly())).Run(t.Context(), func(ctx context.Context) error {
		// The process is to miss the end of the run, so the server must stop sending notifications.
		config := must(c.conn.JS.Stream(ctx, "TARAI_RUN_log")).CachedInfo().Config
		config.RePublish = nil
		_, err := c.conn.JS.UpdateStream(ctx, config)
		require.NoError(t, err)

		// IDs are reserved in blocks, so the sweep knows the ID of the update's upload, which is the next one.
		first := must(blobstore.From(ctx).(blobstore.RunStore).Reserve(ctx))
		upload := strings.TrimSuffix(first, "0") + "1"
		removing := nats.NewMsg(strings.TrimSuffix(config.Subjects[0], ">") + runlog.StateSubject)
		removing.Header.Set("Tarai-Status", runlog.StatusRemoving)
		_, err = c.conn.JS.PublishMsg(ctx, removing)
		require.NoError(t, err)

		// The sweep has read the log before the update is in it, and then deletes the upload.
		assert.ErrorContains(t, blob.Update(ctx, h, 0, strings.NewReader("after")), "has ended")
		require.NoError(t, c.blobs.DropUpload(ctx, upload))
		return context.Canceled
	})
	require.ErrorIs(t, err, context.Canceled)
	storetest.Holds(outside, t, h, []byte("before"))
}
