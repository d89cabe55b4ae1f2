// Package future runs functions in the background, to be read or aborted later.
//
// Futures are Tarai's unstructured layer, and the one for I/O and races. They may
// outlive the function that made them, be read by any goroutine and wait for each
// other. When work is forked and joined in one place, packages plet and specmv are
// cheaper and give the serial program's answer.
//
// A future that is aborted, fails or panics aborts all that was made under its
// context. One that succeeds leaves its futures running. To detach a future from
// the work that makes it, give it context.WithoutCancel(ctx). For results that are
// shared among branches, some of which may be aborted, use a [Memo].
package future

import (
	"context"
	"reflect"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/misuse"
)

// Future is the result of a function that runs at most once. It is made by [New],
// [Go] or [NewPromise], must not be copied, and is safe for concurrent use.
type Future[T any] struct{ call core.Call[T] }

// New queues fn to run once a place is free, read or not. It never blocks and never
// runs fn itself. Within a task it costs an allocation or two; from any other
// context it starts a goroutine.
func New[T any](ctx context.Context, fn func(context.Context) (T, error)) *Future[T] {
	misuse.Check("future.New", ctx, fn == nil)
	f := newFuture(fn)
	f.call.Job.Queue(ctx, core.Queued)
	return f
}

// Go starts fn at once on a goroutine of its own, which takes no worker's place.
// Use it for I/O.
func Go[T any](ctx context.Context, fn func(context.Context) (T, error)) *Future[T] {
	misuse.Check("future.Go", ctx, fn == nil)
	f := newFuture(fn)
	f.call.Job.Spawn(ctx, core.Immediate)
	return f
}

// NewPromise returns a future with no function, and the function that completes it.
// That reports false, and does nothing, if the future was already completed or aborted.
func NewPromise[T any]() (*Future[T], func(T, error) bool) {
	f := newFuture[T](nil)
	f.call.Job.MakePromise()
	return f, f.call.Resolve
}

func newFuture[T any](fn func(context.Context) (T, error)) *Future[T] {
	// A number keeps nothing alive, so it may share an allocation with its job.
	if t := reflect.TypeFor[T](); t.Kind() <= reflect.Complex128 || t.Size() == 0 {
		both := new(struct {
			job    core.Job
			future Future[T]
		})
		both.future.call.Init(&both.job, fn)
		return &both.future
	}
	f := new(Future[T])
	f.call.Init(new(core.Job), fn)
	return f
}

// Read returns the future's result, as often as asked. If the function panicked or
// called runtime.Goexit, so does Read.
//
// If ctx ends first, Read returns its cause and leaves the future alone. An
// unstarted future is started whether or not a place is free: on this goroutine,
// if it was made under ctx, and otherwise on another. The answer of a unit of package
// pool is the exception: that unit waits its turn.
func (f *Future[T]) Read(ctx context.Context) (T, error) {
	f.mustBeMade("Read")
	misuse.Check("Future.Read", ctx, false)
	if f.call.RunAsChild(ctx) {
		return f.call.PlainValue(), nil
	}
	if err := f.call.Job.Await(ctx); err != nil {
		var zero T
		return zero, err
	}
	if f.call.Job.HasPlainValue() {
		return f.call.PlainValue(), nil
	}
	return f.call.Result(ctx)
}

// Abort says that the result is not needed. It does not wait, may be repeated, and
// leaves the result of a finished future as it is.
//
// An unstarted future never starts, and a running one sees its context end. Once the
// function has stopped, Read gives abort.ErrAborted, unless it succeeded all the same.
//
// A handler of package pool that has taken Done channels gets its worker back, and so may
// wait, when it aborts the last of those answers.
func (f *Future[T]) Abort() {
	f.mustBeMade("Abort")
	f.call.Job.AbortForUser()
}

// Done returns a channel that is closed when Read would no longer wait. Like Read,
// it gets an unstarted future started.
func (f *Future[T]) Done() <-chan struct{} {
	f.mustBeMade("Done")
	return f.call.Job.StartAndWatch()
}

func (f *Future[T]) mustBeMade(method string) {
	if f == nil || f.call.Job == nil {
		panicZero(method)
	}
}

func panicZero(method string) {
	panic("tarai: " + method + " called on a nil or zero Future; make one with future.New, Go or NewPromise")
}
