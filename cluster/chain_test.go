package cluster

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/blob"
	"github.com/tarai/tarai/internal/shared/blobstore"
	"github.com/tarai/tarai/internal/testing/storetest"
	"github.com/tarai/tarai/pool"
)

// inSeed calls fn in the seed of a run, whose lease is so long that it learns nothing by polling.
func inSeed(t *testing.T, c *Cluster, fn func(ctx context.Context, s *session)) {
	_, err := pool.New[int](c.Pool("seed", Lease(time.Hour), SubmitOnly())).Run(t.Context(), func(ctx context.Context) error {
		fn(ctx, blobstore.From(ctx).(*journal).a.s)
		return context.Canceled
	})
	require.ErrorIs(t, err, context.Canceled)
}

func embedded(t *testing.T) *Cluster {
	c, err := Connect(t.Context(), "")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, c.Close()) })
	return c
}

func TestAnUpdateDuringTheSweepDoesNotDamageItsObject(t *testing.T) {
	t.Parallel()
	c := embedded(t)
	outside := c.WithBlobs(t.Context())
	h, err := blob.Put(outside, strings.NewReader("before"))
	require.NoError(t, err)
	inSeed(t, c, func(ctx context.Context, s *session) {
		// This process misses the end of the run, and the sweep reads the log before the update is in it.
		for _, sub := range s.subscriptions {
			require.NoError(t, sub.Unsubscribe())
		}
		_, err := s.seed.blobs.Reserve(ctx)
		require.NoError(t, err)
		upload := reservedID(s.reservations.prefix, s.reservations.next)
		require.NoError(t, s.add(ctx, record{subject: stateSubject, status: statusRemoving}))
		assert.ErrorContains(t, blob.Update(ctx, h, 0, strings.NewReader("after")), "has ended")
		require.NoError(t, c.blobs.DropUpload(ctx, upload))
	})
	storetest.Holds(outside, t, h, []byte("before"))
}

func TestNoStepFollowsOneWhoseOutboxWasNotStored(t *testing.T) {
	t.Parallel()
	inSeed(t, embedded(t), func(ctx context.Context, s *session) {
		c := newChain(s, "owner", func() {})
		_, err := c.tryAdd(ctx, record{}, step{Outbox: []outgoing{{Subject: "not a subject"}}}, nil)
		require.Error(t, err)
		unfinished := c.last.Load()
		require.NotZero(t, unfinished)
		_, err = c.tryAdd(ctx, record{}, step{}, nil)
		assert.Error(t, err)
		assert.Equal(t, unfinished, c.last.Load(), "whoever takes over finishes only the last step")
	})
}
