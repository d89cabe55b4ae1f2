package core

import (
	"context"
	"sync/atomic"

	"github.com/tarai/tarai/internal/profhook"
)

// Three mechanisms bound the items in flight, because items are started in three ways:
//
//   - A limitedLoop serves sched.Limit on a loop. It starts the items in order, under a lock, and reaches the limit
//     at once if they block.
//   - A throttle serves the loops that are forked in halves. It counts thieves and not items, so it costs an item
//     nothing. Reduce uses it for sched.Limit too, because its merges must follow a fixed tree.
//   - A Semaphore serves sched.Limit on par.MapSeq and on future.All and Any, whose caller starts each item as a
//     future, and has other things to do while it waits.

// limitKey is the context key of the limit on items in flight. A task's Value returns nil for it, so a limit
// binds the call that is given the context, and none of the calls inside its items.
type limitKey struct{}

// anyLimit is set by the first WithLimit. A program that sets no limit never has to search a context for one.
var anyLimit atomic.Bool

// WithLimit implements sched.Limit. n must be at least one.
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

// LimitedKind returns the Kind of job in which the items of a limited call under t should run. They take no
// slot, so that items which block reach the limit at once, unless the user has fixed the number of slots too.
func (t *Task) LimitedKind() Kind {
	if t.env.scheduler.limiting().fixed {
		return Queued
	}
	return Immediate
}

// A Semaphore counts the items in flight of a limited call whose caller starts every item itself. Only that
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

// Release is called when an item's function has ended.
func (s *Semaphore) Release() {
	if s != nil {
		s.free.Add(1)
		wakeUp(s.released)
	}
}

// AwaitRelease waits, without t's slot, until there may be room for an item or t has ended.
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
