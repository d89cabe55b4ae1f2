package par

import (
	"context"
	"iter"
	"math"

	"go.uber.org/atomic"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/misuse"
	"github.com/tarai/tarai/internal/profhook"
)

// MapSeq yields the results of fn on xs in order, while working on those that follow. The
// first error is yielded last, with a zero result. When the loop ends, for any reason, the
// items ahead of it are aborted and awaited.
//
// It reads xs ahead by up to four items for each worker, or for each that sched.Limit allows, and at least 16.
// So xs may be endless, but an item must stay valid after the next is read. xs and the loop's body take
// turns on the caller's goroutine, so nothing is yielded while xs blocks, and it must not
// wait for the body. An item costs about as much as a future: for a slice, [Map] is cheaper.
func MapSeq[X, R any](ctx context.Context, xs iter.Seq[X], fn func(context.Context, X) (R, error)) iter.Seq2[R, error] {
	misuse.Check("par.MapSeq", ctx, xs == nil || fn == nil)
	return func(yield func(R, error) bool) {
		entry := core.Enter(ctx)
		defer entry.Leave()
		w := &window[X, R]{task: &entry.Task, fn: fn, yield: yield, size: 4 * min(max(entry.Slots(), 4), 1024)}
		w.lazy, w.kind = profhook.Current() != nil, core.Queued
		w.applyLimit(ctx)
		defer w.discard()
		if w.live() {
			w.read(xs)
		}
		w.deliver(0)
	}
}

// window is the items that have been read and not yet yielded, as a list.
//
// An item that fails sets failed and then aborts the list after it; the reader appends
// and then reads failed. So every item after a failure is aborted by one or the other.
type window[X, R any] struct {
	task     *core.Task
	fn       func(context.Context, X) (R, error)
	room     *core.Semaphore // nil unless a limit bounds the items in flight to less than size
	detector core.BlockDetector
	failed   atomic.Bool

	// The caller's alone.
	yield          func(R, error) bool
	oldest, newest *pending[R]
	length, size   int
	kind           core.Kind
	ended          bool // nothing more may be yielded
	lazy           bool // a result is yielded only when due, so that a profile does not depend on timing
}

type pending[R any] struct {
	call core.Call[R]
	next atomic.Pointer[pending[R]]
	over atomic.Bool // its function has ended, so call is about to close
}

// applyLimit follows the limit of ctx, if it has one. The window is wider than the limit, so that one slow
// item does not hold up the start of the others.
func (w *window[X, R]) applyLimit(ctx context.Context) {
	switch n := core.LimitOf(ctx); {
	case n == 0:
	case n == 1 || w.lazy:
		w.size = min(w.size, n)
	default:
		w.size, w.room, w.kind = 4*min(max(n, 4), math.MaxInt/4), core.NewSemaphore(ctx), w.task.LimitedKind()
	}
}

// awaitRoom yields results until one more item may be in flight, and reports false if none is to start.
func (w *window[X, R]) awaitRoom() bool {
	for !w.ended && !w.failed.Load() {
		if w.room.TryAcquire() {
			return true
		}
		w.room.AwaitRelease(w.task)
		if w.live() {
			w.deliver(w.size)
		}
	}
	return false
}

// live reports whether the loop goes on, and ends it if its context has.
func (w *window[X, R]) live() bool {
	if err := w.task.Check(); err != nil && !w.ended {
		w.fail(err)
	}
	return !w.ended
}

func (w *window[X, R]) fail(err error) {
	var zero R
	w.ended = true
	w.discard()
	w.yield(zero, err)
}

// read starts an item for each of xs, and yields results whenever they are ready or due.
func (w *window[X, R]) read(xs iter.Seq[X]) {
	w.room.TryAcquire() // for the first item
	inSource := true
	defer func() {
		// Serially, xs would have panicked only after these results, and only if asked for more.
		if inSource {
			if w.deliver(0); w.ended {
				_ = recover()
			}
		}
	}()
	for x := range xs {
		inSource = false
		w.start(x)
		w.deliver(w.size - 1)
		if !w.awaitRoom() {
			w.deliver(0)
			break
		}
		inSource = true
	}
	inSource = false
}

func (w *window[X, R]) start(x X) {
	p := new(pending[R])
	p.call.Init(new(core.Job), func(ctx context.Context) (value R, err error) {
		ok := false
		defer func() {
			if !ok {
				w.failed.Store(true)
				for later := p.next.Load(); later != nil && !later.call.Job.AbortedItself(); later = later.next.Load() {
					later.call.Job.Discard()
				}
			}
			if w.room != nil {
				p.over.Store(true)
				w.room.Release()
			}
		}()
		if w.room == nil {
			value, err = w.fn(ctx, x)
		} else {
			w.detector.Run(&p.call.Job.Task, func() { value, err = w.fn(ctx, x) })
		}
		ok = err == nil
		return value, err
	})
	p.call.Job.Prepare(w.task, w.kind|core.Joined)
	if w.length++; w.length == 1 {
		w.oldest = p
	} else {
		w.newest.next.Store(p)
	}
	if w.newest = p; w.failed.Load() {
		p.call.Job.Discard()
	}
	p.call.Job.Submit()
}

// deliver yields the results that are ready, and waits for more until at most keep remain.
func (w *window[X, R]) deliver(keep int) {
	for w.length > 0 && (w.length > keep || !w.lazy && (w.oldest.call.Job.Closed() || w.oldest.over.Load())) && w.live() {
		p := w.oldest
		if err := p.call.Job.Await(w.task); err != nil {
			w.fail(err)
			return
		}
		if w.oldest, w.length = p.next.Load(), w.length-1; w.length == 0 {
			w.newest = nil
		}
		p.call.Job.Commit()
		w.ended = true // if the item or the loop's body panics
		value, err := p.call.Result(w.task)
		if err != nil {
			w.fail(err)
			return
		}
		if w.ended = !w.yield(value, nil); w.ended {
			w.discard()
		}
	}
}

func (w *window[X, R]) discard() {
	for p := w.oldest; p != nil; p = p.next.Load() {
		p.call.Job.Discard()
	}
	for p := w.oldest; p != nil; p = p.next.Load() {
		p.call.Job.AwaitDiscarded(w.task)
	}
	w.oldest, w.newest, w.length = nil, nil, 0
}
