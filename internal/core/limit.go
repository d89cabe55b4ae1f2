package core

import (
	"context"
	"sync/atomic"

	"github.com/tarai/tarai/internal/profhook"
)

// limitKey is the key under which a context has its limit on items in flight. A task answers it
// with nil, so a limit binds the call that is given the context and none of the calls in its items.
type limitKey struct{}

// anyLimit spares programs that set no limit the search for one.
var anyLimit atomic.Bool

// WithLimit is sched.Limit, for an n of at least one.
func WithLimit(ctx context.Context, n int) context.Context {
	if !anyLimit.Load() {
		anyLimit.Store(true)
	}
	return context.WithValue(ctx, limitKey{}, min(n, unlimited))
}

// LimitOf returns how many items a call under ctx may have in flight, or zero if ctx sets no limit.
func LimitOf(ctx context.Context) int {
	if !anyLimit.Load() {
		return 0
	}
	return findLimit(ctx)
}

func findLimit(ctx context.Context) int {
	if _, isTask := ctx.(*Task); isTask {
		return 0
	}
	n, _ := ctx.Value(limitKey{}).(int)
	return n
}

// LimitedKind returns how the items of a limited call under t start. They take no place, so that items
// which block reach the limit at once, unless the user has limited the places too.
func (t *Task) LimitedKind() Kind {
	if t.env.scheduler.limiting().fixed {
		return Queued
	}
	return Immediate
}

// Semaphore counts the items in flight of a limited call whose caller starts them all. Only that
// goroutine may call its methods, except for Release. A nil Semaphore is never full.
type Semaphore struct {
	free     atomic.Int64
	released chan struct{}
}

// NewSemaphore returns a semaphore for the limit of ctx, or nil if that has none.
func NewSemaphore(ctx context.Context) *Semaphore {
	n := LimitOf(ctx)
	if n == 0 {
		return nil
	}
	s := &Semaphore{released: make(chan struct{}, 1)}
	s.free.Store(int64(n))
	return s
}

// TryAcquire counts one more item, and reports false if there is no room for it.
func (s *Semaphore) TryAcquire() bool {
	return s == nil || s.free.Load() > 0 && s.free.Add(-1) >= 0
}

// Release follows the end of an item's function.
func (s *Semaphore) Release() {
	if s != nil {
		s.free.Add(1)
		wakeUp(s.released)
	}
}

// AwaitRelease lends t's place until there may be room, or t has ended.
func (s *Semaphore) AwaitRelease(t *Task) {
	if th := profhook.Current(); th != nil {
		th.Pause(false)
		defer th.Resume(nil, false)
	}
	t.waitWithoutSlot(func(*slotHandoff) {
		select {
		case <-s.released:
		case <-t.Done():
		}
	})
}
