package core

import "context"

// An Executor keeps futures in a queue of its own, instead of a worker's, and runs each with [Job.RunOn] when it
// chooses. Reading such a future does not start it. Package pool uses this for the answers of its units.
type Executor interface {
	// Submit is given the job as soon as the job is made.
	Submit(j *Job)
	// Await is called by every reader, even if the job has closed or the reader's context has ended. It may wait
	// for the job. If it returns an error, the read fails with that error.
	Await(ctx context.Context) error
	// Watch is called when somebody asks for the future's Done channel. It returns the channel to hand out, or nil
	// for the usual one, which closes with the job.
	Watch() <-chan struct{}
	// Aborted is called when a user has aborted the job. It may wait.
	Aborted()
	// Skipped is called when the job has closed without running.
	Skipped()
}

// WithExecutor is a context that makes [Job.Spawn] hand its job to an Executor.
type WithExecutor struct {
	context.Context
	Executor Executor
}

func (j *Job) executor() Executor {
	if d := j.details.Load(); d != nil {
		return d.executor
	}
	return nil
}

// AbortForUser implements a future's Abort method. It is AbortFuture, and also tells the job's executor.
func (j *Job) AbortForUser() {
	j.AbortFuture()
	if executor := j.executor(); executor != nil {
		executor.Aborted()
	}
}

// RunRoot returns the root task of the innermost Run that t is under, or nil if t's scheduler is not a Run's.
func (t *Task) RunRoot() *Task {
	if t.env.scheduler == nil { // a promise
		return nil
	}
	return t.env.scheduler.root
}

// RunOn runs j, which has an Executor, unless it was aborted. The calling goroutine must be running host.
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

// SameScheduler reports whether t and u have the same scheduler, so that no Run lies between them.
func (t *Task) SameScheduler(u *Task) bool { return t.env.scheduler == u.env.scheduler }

// PrepareInternal makes c a future of t's scheduler that has no parent, so that only AbortFuture aborts it.
// Statistics do not count it. SubmitInternal must follow.
func (c *Call[T]) PrepareInternal(t *Task) {
	c.Job.env = newEnv(context.WithoutCancel(t.env.values), t.env.scheduler)
	c.Job.state.Init(queued | internalJob)
}

// SubmitInternal queues j, which will run once a slot is free.
func (j *Job) SubmitInternal() { j.env.scheduler.submit(j) }

// ReleaseSlot releases t's slot, as Blocking does, until the returned function is called.
//
// Any goroutine may call that function, so it cannot wait for a shared limit's token. The worker takes a token
// again at its next checkpoint.
func (t *Task) ReleaseSlot() (end func()) {
	if w := t.ownedWorker(); w != nil && w.holder != nil {
		w.holder.client.limit.release(w.holder)
		w.checkpointRequested.Store(true)
	}
	return t.releaseSlot().end
}

// InUse reports whether any task under t is unfinished, or anybody has taken t's Done channel. Only the goroutine
// that is running t may call it.
func (t *Task) InUse() bool {
	return referenced(t.state.Load()-t.reservedBits()) || t.loadDone() != nil
}
