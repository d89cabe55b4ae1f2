package session

import (
	"cmp"
	"context"
)

// A retry reads again the blobs that the previous attempt read, and perhaps freed. So a Free is deferred: it takes
// effect for others only when there can be no more retries.

func (b *attemptBlobs) DeferFree(ctx context.Context, id string, size int64, updated bool) bool {
	b.mu.Lock()
	// No retry needs a private object. And a resumed seed can recreate its own object, unless that was updated.
	unneeded := b.private[id] != nil || b.closed || b.seedObjects[id] && !updated
	delete(b.private, id)
	delete(b.seedObjects, id)
	b.mu.Unlock()
	if unneeded || b.attempt.isSeed() && !b.seedMayDefer(ctx, size) {
		return false
	}
	return b.freeLater(ctx, id, true) == nil
}

func (b *attemptBlobs) HasFreed(id string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.frees[id]
}

// seedMayDefer bounds the space that the seed's deferred frees occupy, because they last for the whole run.
func (b *attemptBlobs) seedMayDefer(ctx context.Context, size int64) bool {
	const maxBytes, quotaDivisor = 1 << 30, 4
	quota, err := b.Quota(ctx)
	b.mu.Lock()
	defer b.mu.Unlock()
	if err != nil || size > min(maxBytes, quota/quotaDivisor)-b.deferredBytes {
		return false
	}
	b.deferredBytes += size
	return true
}

// freeLater arranges for an object to be freed when the attempt commits. The seed's objects are instead removed
// with the run, because the seed may be resumed until then. With byHandler, HasFreed becomes true of the object.
func (b *attemptBlobs) freeLater(ctx context.Context, id string, byHandler bool) error {
	if b.attempt.isSeed() {
		if err := cmp.Or(b.log().EnsureSweep(ctx), b.Adopt(ctx, id)); err != nil {
			return err
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return errHandlerReturned
	}
	if b.frees == nil {
		b.frees = map[string]bool{}
	}
	b.frees[id] = byHandler
	return nil
}

func (b *attemptBlobs) recordSeedObject(id string) {
	if !b.attempt.isSeed() {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.seedObjects == nil {
		b.seedObjects = map[string]bool{}
	}
	b.seedObjects[id] = true
}

// discard frees the private objects of an attempt that will not commit, because the run's sweep may already have
// passed. If the run is over, no retry will need the objects that the attempt meant to free, so it frees those too.
func (b *attemptBlobs) discard() {
	life := b.attempt.session.life
	_, frees, garbage := b.close()
	if life.log.Ended.Load() || life.isSubmitter && life.ctx.Err() != nil && !life.keepRun.Load() {
		garbage = append(garbage, frees...)
	}
	if len(garbage) > 0 && life.log.Conn.NATS.IsConnected() {
		ctx, cancel := life.graceContext()
		defer cancel()
		_ = life.log.FreeBlobs(ctx, garbage) // at worst they take up space
	}
}
