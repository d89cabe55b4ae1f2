package core

import (
	"context"

	"github.com/tarai/tarai/internal/profhook"
)

// A Job is a task that carries its own function and result, so that any goroutine can run it. Futures and stolen
// operands are jobs. The function is called at most once, by whichever goroutine claims the job.
//
// The claimed bit is set once. The goroutine that sets it runs the job, skips it, or resolves it as a promise. That
// goroutine alone writes the result, and then closes the job. Others read the result only after they have seen the
// closed bit.
type Job struct {
	Task
	body body // dropped as soon as it is not needed
}

// body is the part of a job that depends on the type of its result. It is usually a Call, but loops and the
// profiler have bodies of their own.
type body interface {
	call() error
	// forget drops the function, and the value if there is one.
	forget()
	// function and result are for the profiler, which asks for the first before the call and for the second after
	// it.
	function() any
	result() any
}

// A Call is the body of a job that computes a T.
//
// It is a separate object from the Job because children and queues still point to a finished job, and must not keep
// its value alive. Otherwise the first link of a stream of futures would keep all the others.
type Call[T any] struct {
	// Job is not embedded: for each T, the compiler would generate a wrapper for every method of Job and Task.
	Job   *Job
	fn    func(context.Context) (T, error)
	value T
}

// NewCall returns a job that calls fn.
func NewCall[T any](fn func(context.Context) (T, error)) *Call[T] {
	c := new(Call[T])
	c.Init(new(Job), fn)
	return c
}

// Init makes c the body of j.
func (c *Call[T]) Init(j *Job, fn func(context.Context) (T, error)) {
	c.Job, c.fn, j.body = j, fn, c
}

func (c *Call[T]) call() (err error) {
	fn := c.fn
	c.fn = nil
	c.value, err = fn(&c.Job.Task)
	return err
}

func (c *Call[T]) forget() {
	var zero T
	c.fn, c.value = nil, zero
}

func (c *Call[T]) function() any { return c.fn }
func (c *Call[T]) result() any   { return profhook.Value(c.value) }

// Result returns the value and error of the closed job. If the job panicked or called Goexit, so does Result.
func (c *Call[T]) Result(reader context.Context) (T, error) {
	if c.Job.HasPlainValue() {
		return c.value, nil
	}
	if c.Job.state.Load()&hasView != 0 {
		c.Job.shareViews(reader)
	}
	if f := c.Job.failure(); f != nil {
		f.raise()
	}
	return c.value, c.Job.err()
}

// HasPlainValue reports whether the closed job has succeeded and has no view of a Bound to pass to its reader.
func (j *Job) HasPlainValue() bool { return j.state.Load()&(failed|hasView) == 0 }

// PlainValue is a cheaper Result for a job that HasPlainValue.
func (c *Call[T]) PlainValue() T { return c.value }

// Failed reports whether the closed job gave an error, panicked or called Goexit.
func (j *Job) Failed() bool { return j.state.Load()&failed != 0 }

// err returns the error of the closed job.
func (j *Job) err() error {
	if !j.Failed() {
		return nil
	}
	if d := j.details.Load(); d != nil && (d.err != nil || d.failure.Load() != nil) {
		return d.err
	}
	return ErrAborted
}

// closeWith closes j with an error, which may be nil. ErrAborted is the usual error, and is recorded without an
// allocation.
func (j *Job) closeWith(err error, bits uint64) {
	if err != nil {
		if bits |= failed; err != ErrAborted { //nolint:errorlint // only ErrAborted itself is implied by the failed bit
			j.ensureDetails().err = err
		}
	}
	j.close(bits)
}

// Closed reports whether j's result is ready.
func (j *Job) Closed() bool { return j.state.Load()&closed != 0 }

// claim reports whether the caller has won the right to run or skip j.
func (j *Job) claim() bool { return j.state.Or(claimed)&claimed == 0 }

// run runs the claimed job on the calling goroutine, which owns w. If read is set, the caller is about to take the
// result, so a panic need not be tracked as unread.
func (j *Job) run(w *worker, read bool) {
	j.worker = w
	if !j.KnownLive() && j.Ended() {
		j.skip()
		return
	}
	returned := false
	// The deferred call recovers and returns, rather than panicking again. The stack is then unwound only once,
	// however many jobs a panic passes through.
	defer func() {
		if !returned {
			j.finish(nil, capture(recover()), read)
		}
	}()
	err := j.body.call()
	returned = true
	if err != nil || j.state.Load()&joined != 0 || w.scheduler.counters != nil {
		j.finish(err, nil, read)
		return
	}
	j.body = nil
	j.close(committed)
}

// finish closes a job whose function has ended, with the error err or the panic or Goexit f. It is the general
// path, which a future that succeeds can skip.
func (j *Job) finish(err error, f *failure, read bool) {
	state := j.state.Load()
	if counters := j.env.scheduler.counters; counters != nil && state&internalJob == 0 && j.Ended() {
		counters.add(abortedWhileRunning)
	}
	switch {
	case state&joined == 0 && (f != nil || err != nil):
		if j.failFuture(f, read) {
			err, f = ErrAborted, nil
		}
	case f != nil:
		j.ensureDetails().failure.Store(f)
	}
	if state&fromCell == 0 {
		j.body = nil
	}
	var bits uint64
	if state&joined == 0 {
		bits |= committed
	}
	if f != nil {
		bits |= failed
	}
	j.closeWith(err, bits)
}

// skip closes the claimed job, whose context has ended, without running it.
func (j *Job) skip() {
	j.body.forget()
	state := j.state.Load()
	if state&fromCell == 0 {
		j.body = nil
	}
	if s := j.env.scheduler; s != nil && state&internalJob == 0 {
		s.counters.add(abortedBeforeStart)
	}
	j.closeWith(j.cause(), 0)
	if executor := j.executor(); executor != nil {
		executor.Skipped()
	}
}

// need records that the serial program runs the joined job t if it gets as far as t's joiner: all the work to the
// left of t in its fork has ended without failing or discarding t.
//
// That says nothing about the joiner itself. The serial program is sure to run t only if every joined job above t
// is needed or committed too. The bit is never cleared, although t may still be aborted.
func (t *Task) need() {
	if t.state.Load()&needed == 0 {
		t.putInOrder(needed)
	}
}

// AbortChildren aborts the futures that the closed, joined job j has made, without counting j as discarded.
func (j *Job) AbortChildren() { j.abortWith(abortedAsFuture, 0) }

// Discard aborts the joined job j, and the futures under it even if it has closed.
func (j *Job) Discard() {
	if profhook.Active() {
		j.recordAbort(nil)
	}
	j.Abort()
	j.skipIfUnclaimed()
}

// AwaitDiscarded waits for the discarded job j to stop, and drops its panic if it had one.
func (j *Job) AwaitDiscarded(waiter *Task) {
	j.Wait(waiter)
	j.dropPanic(j.failure())
}

// dropPanic counts f, which may be nil, as a panic that nobody will see.
func (j *Job) dropPanic(f *failure) {
	if f != nil && !f.goexit {
		j.env.scheduler.counters.add(droppedPanics)
	}
}

// runOutermost is run for a job that is not nested in another on the same goroutine. It tells the job's guard and
// the profiler's timeline that the goroutine is starting new work.
func (j *Job) runOutermost(w *worker, read bool) {
	stolen := w.stolenOperand
	w.stolenOperand = nil
	if guard := j.inheritedGuard(); guard != nil {
		j.worker, w.guard = w, guard
		guard.Enter(&j.Task)
		defer func() {
			w.guard = nil
			guard.Leave()
		}()
	}
	if timeline := timelineOf(&j.Task); timeline != nil {
		if stolen != nil {
			timeline.Begin(stolen.function(), true)
		} else {
			timeline.Begin(j.body.function(), false)
		}
		defer timeline.End()
	}
	w.awaitRoomToStart(j)
	j.run(w, read)
}
