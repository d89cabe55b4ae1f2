// Package future runs functions in the background, to be read or aborted later.
//
// Use futures for I/O, for races, and for work that is not forked and joined in one place. A future may outlive the
// function that made it, be read by any goroutine, and wait for other futures. Where work is forked and joined in
// one place, packages plet and specmv are cheaper and give the serial program's answer.
//
// A future that is aborted, fails or panics aborts everything that was started under its context. A future that
// succeeds leaves its own futures running. To detach a future from the work that makes it, give it
// context.WithoutCancel(ctx). To share results among branches that may be aborted, use a [Memo].
package future

import (
	"context"
	"reflect"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/misuse"
)

// A Future is the result of a function that runs at most once. It is made by [New], [Go] or [NewPromise], must not
// be copied, and is safe for concurrent use.
type Future[T any] struct{ call core.Call[T] }

// New returns a future for fn, which runs once a worker is free, whether or not the future is read. New never
// blocks, and never calls fn itself.
//
// With a context that Tarai has handed to a function, New costs an allocation or two. With any other context it
// starts a goroutine.
func New[T any](ctx context.Context, fn func(context.Context) (T, error)) *Future[T] {
	misuse.Check("future.New", ctx, fn == nil)
	f := newFuture(fn)
	f.call.Job.Queue(ctx, core.Queued)
	return f
}

// Go returns a future for fn, which starts at once on a goroutine of its own and does not count against the number
// of workers. Use it for I/O.
func Go[T any](ctx context.Context, fn func(context.Context) (T, error)) *Future[T] {
	misuse.Check("future.Go", ctx, fn == nil)
	f := newFuture(fn)
	f.call.Job.Spawn(ctx, core.Immediate)
	return f
}

// NewPromise returns a future that has no function, and a function that completes it. The completing function
// reports false, and does nothing, if the future was already completed or aborted.
func NewPromise[T any]() (*Future[T], func(T, error) bool) {
	f := newFuture[T](nil)
	f.call.Job.MakePromise()
	return f, f.call.Resolve
}

func newFuture[T any](fn func(context.Context) (T, error)) *Future[T] {
	// A number points to nothing, so it does no harm if the job keeps it alive. The two can then share one
	// allocation.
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

// Read waits for the future and returns its result. It may be called any number of times. If the future's function
// panicked or called runtime.Goexit, so does Read.
//
// If ctx ends first, Read returns the cause of ctx and does not abort the future.
//
// Read starts a future that has not started, even if no worker is free: on the calling goroutine if the future was
// made under ctx, and otherwise on a new one. The exception is the answer of a unit of package pool, which waits
// for its turn in the pool.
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

// Abort says that the result is not needed. It does not wait for the function to stop, and may be called
// repeatedly.
//
// A future that has not started never starts, and a running one sees its context end. Once the function has
// stopped, Read returns abort.ErrAborted, unless the function succeeded in spite of the abort. A future that has
// finished keeps its result, but if it panicked, the panic is no longer reported as unread.
//
// There is one case in which Abort waits. A handler of package pool gives up its worker while it holds the Done
// channels of answers. When it aborts the last of those answers, it waits to get the worker back.
func (f *Future[T]) Abort() {
	f.mustBeMade("Abort")
	f.call.Job.AbortForUser()
}

// Done returns a channel that is closed when Read would no longer wait. Like Read, it starts a future that has not
// started.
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
