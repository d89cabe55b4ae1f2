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

// MapSeq calls fn on the elements of xs, perhaps in parallel, and yields the results in order. While the loop's
// body handles one result, the following items keep running. An error is yielded with a zero result, and ends
// the sequence. When the loop ends, for any reason, MapSeq aborts the items that it started ahead and waits for
// them.
//
// MapSeq reads xs ahead by up to four elements for each worker, or for each item that sched.Limit allows, and
// by at least 16. So xs may be endless, but an element must stay valid after the next has been read.
//
// xs and the loop's body take turns on the caller's goroutine. So nothing is yielded while xs blocks, and xs
// must not wait for the body.
//
// An item costs about as much as a future. For a slice, [Map] is cheaper.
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

// A window is the list of items that have been read and not yet yielded.
//
// An item that fails sets failed and then aborts the items after it in the list. The caller appends an item and
// then reads failed. So at least one of them aborts any item that follows a failure.
type window[X, R any] struct {
	task     *core.Task
	fn       func(context.Context, X) (R, error)
	room     *core.Semaphore // nil unless a limit bounds the items in flight to less than size
	detector core.BlockDetector
	failed   atomic.Bool

	// Only the caller uses the fields below.
	yield          func(R, error) bool
	oldest, newest *pending[R]
	length, size   int
	kind           core.Kind
	ended          bool // nothing more may be yielded
	lazy           bool // yield a result only when the window is full, so that a profile does not depend on timing
}

// pending is an item in a window.
type pending[R any] struct {
	call core.Call[R]
	next atomic.Pointer[pending[R]]
	over atomic.Bool // its function has ended, so call is about to close
}

// applyLimit applies the sched.Limit of ctx, if it has one. The window is wider than the limit, so that one
// slow item does not delay the start of the others.
func (w *window[X, R]) applyLimit(ctx context.Context) {
	switch n := core.LimitOf(ctx); {
	case n == 0:
	case n == 1 || w.lazy:
		w.size = min(w.size, n)
	default:
		w.size, w.room, w.kind = 4*min(max(n, 4), math.MaxInt/4), core.NewSemaphore(ctx), w.task.LimitedKind()
	}
}

// awaitRoom waits until one more item may be in flight, and yields results meanwhile. It reports false if no
// more items are to start.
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

// live reports whether the loop is still going. If the context has ended, it first ends the loop with that
// error.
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

// read starts an item for each element of xs. It yields results when they are ready, or when the window is
// full.
func (w *window[X, R]) read(xs iter.Seq[X]) {
	w.room.TryAcquire() // for the first item
	inSource := true
	defer func() {
		// xs has panicked. Serially it would have done so only after these results, and only if the loop had
		// continued.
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
