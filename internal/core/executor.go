package core

import "context"

// A Executor holds a future in a queue of its own, in place of the scheduler's, and runs it
// with [Job.RunOn] when it sees fit. Reading the future does not start it.
type Executor interface {
	// Submit is given the job as soon as that is made.
	Submit(j *Job)
	// Await is called by every reader, even of a closed job or under a context that has ended.
	// It may do the waiting. If it returns an error, so does Read.
	Await(ctx context.Context) error
	// Watch is called when somebody asks for the job's Done channel. It returns the channel
	// to hand out, or nil for the one that closes with the job.
	Watch() <-chan struct{}
	// Aborted is called when a user has aborted the job. It may wait.
	Aborted()
	// Skipped is called when the job has closed without running.
	Skipped()
}

// WithExecutor is a context under which the next future is given to a Keeper.
type WithExecutor struct {
	context.Context
	Executor Executor
}

func (j *Job) executor() Executor {
	if e := j.details.Load(); e != nil {
		return e.executor
	}
	return nil
}

// AbortForUser is Cancel, called by the future's Abort method.
func (j *Job) AbortForUser() {
	j.AbortFuture()
	if k := j.executor(); k != nil {
		k.Aborted()
	}
}

// RunRoot returns the task of the Run that t is directly under, or nil.
func (t *Task) RunRoot() *Task {
	if t.env.scheduler == nil { // a promise
		return nil
	}
	return t.env.scheduler.root
}

// RunOn runs the kept job j, unless it was aborted, on the goroutine that is running host.
func (j *Job) RunOn(host *Task) {
	if !j.claim() {
		return
	}
	w := host.worker
	if !j.SameScheduler(host) {
		w = j.env.scheduler.getWorker()
		w.attach(host, false)
		defer w.detach(j.env)
	}
	j.run(w, false)
}

// SameScheduler reports whether t and u are under the same Run, with no other between.
func (t *Task) SameScheduler(u *Task) bool { return t.env.scheduler == u.env.scheduler }

// PrepareInternal makes c a future of t's pool that nothing aborts but its own Cancel. Submit must follow.
func (c *Call[T]) PrepareInternal(t *Task) {
	c.Job.env = newEnv(context.WithoutCancel(t.env.values), t.env.scheduler)
	c.Job.state.Init(queued | internalJob)
}

// SubmitInternal has the job that was set Aside run once a place is free.
func (j *Job) SubmitInternal() { j.env.scheduler.submit(j) }

// ReleaseSlot lends t's place, as Blocking does, until the function that it returns is called.
// Any goroutine may call that, so the lender's token is only freed, and taken again at its next checkpoint.
func (t *Task) ReleaseSlot() (end func()) {
	if w := t.ownedWorker(); w != nil && w.holder != nil {
		w.holder.client.limit.release(w.holder)
		w.checkpointRequested.Store(true)
	}
	return t.releaseSlot().end
}

// InUse reports whether anything that was made under t is unfinished, or may wait for t to end.
// Only the goroutine that is running t may call it.
func (t *Task) InUse() bool {
	return referenced(t.state.Load()-t.reservedBits()) || t.loadDone() != nil
}
