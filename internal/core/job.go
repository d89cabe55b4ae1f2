package core

import (
	"context"

	"github.com/tarai/tarai/internal/profhook"
)

// Job is a task whose function runs at most once, on whichever goroutine claims it.
//
// The claimed bit is set once. Whoever sets it, to run the job, to skip it or to
// complete a promise, is alone in writing the result, and then closes the job.
// Others read the result only after they have seen it closed.
type Job struct {
	Task
	body body // dropped as soon as it is not needed
}

// body is the typed half of a job.
type body interface {
	call() error
	// forget drops the function, and the value if there is one.
	forget()
	// function and result are for the profiler, before the call and after it.
	function() any
	result() any
}

// Call is the body of a job that computes a T. The two are separate objects because a
// finished job is still pointed to, by its children and by queues, and must not keep
// its value alive: the first link of a stream would keep all the others.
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

// Result returns what the closed job returned, or goes on with its panic or Goexit.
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

// HasPlainValue reports whether the closed job has only a value to give: it has not Failed, and has no view of a Bound.
func (j *Job) HasPlainValue() bool { return j.state.Load()&(failed|hasView) == 0 }

// PlainValue is Result for a job that is Plain.
func (c *Call[T]) PlainValue() T { return c.value }

// Failed reports whether the closed job gave an error, panicked or called Goexit.
func (j *Job) Failed() bool { return j.state.Load()&failed != 0 }

// err returns the error of the closed job.
func (j *Job) err() error {
	if !j.Failed() {
		return nil
	}
	if e := j.details.Load(); e != nil && (e.err != nil || e.failure.Load() != nil) {
		return e.err
	}
	return ErrAborted
}

// closeWith closes j with an error, which may be nil. The usual one takes no memory.
func (j *Job) closeWith(err error, bits uint64) {
	if err != nil {
		if bits |= failed; err != ErrAborted { //nolint:errorlint // that one itself
			j.ensureDetails().err = err
		}
	}
	j.close(bits)
}

// Closed reports whether j's result is there.
func (j *Job) Closed() bool { return j.state.Load()&closed != 0 }

func (j *Job) claim() bool { return j.state.Or(claimed)&claimed == 0 }

// run runs the claimed job on w's goroutine. If read is set, the caller is about
// to take the result, so a panic cannot go unheard.
func (j *Job) run(w *worker, read bool) {
	j.worker = w
	if !j.KnownLive() && j.Ended() {
		j.skip()
		return
	}
	returned := false
	// This recovers and returns, rather than panicking on from the deferred call: that way
	// the stack is unwound once, however many jobs a panic passes through.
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

func (j *Job) finish(err error, f *failure, read bool) {
	state := j.state.Load()
	if tally := j.env.scheduler.counters; tally != nil && state&internalJob == 0 && j.Ended() {
		tally.add(abortedWhileRunning)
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
	if p := j.env.scheduler; p != nil && state&internalJob == 0 {
		p.counters.add(abortedBeforeStart)
	}
	j.closeWith(j.cause(), 0)
	if k := j.executor(); k != nil {
		k.Skipped()
	}
}

// need records that the serial program, if it gets as far as j's joiner, runs j too: all the work to the left
// of j in its fork has ended without failing or discarding it. That says nothing of the joiner, so work is certain
// to be needed only if each joined job above it is marked or settled. The mark is never removed,
// though j may still be aborted.
func (t *Task) need() {
	if t.state.Load()&needed == 0 {
		t.putInOrder(needed)
	}
}

// AbortChildren aborts what the closed, joined job j has made, without discarding j itself.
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

func (j *Job) dropPanic(f *failure) {
	if f != nil && !f.goexit {
		j.env.scheduler.counters.add(droppedPanics)
	}
}
