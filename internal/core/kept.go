package core

import "context"

// A Keeper holds a future in a queue of its own, in place of the scheduler's, and runs it
// with [Job.RunOn] when it sees fit. Reading the future does not start it.
type Keeper interface {
	// Keep is given the job as soon as that is made.
	Keep(j *Job)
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

// Kept is a context under which the next future is given to a Keeper.
type Kept struct {
	context.Context
	Keeper Keeper
}

func (j *Job) keeper() Keeper {
	if e := j.extra.Load(); e != nil {
		return e.keeper
	}
	return nil
}

// CancelForUser is Cancel, called by the future's Abort method.
func (j *Job) CancelForUser() {
	j.Cancel()
	if k := j.keeper(); k != nil {
		k.Aborted()
	}
}

// RunRoot returns the task of the Run that t is directly under, or nil.
func (t *Task) RunRoot() *Task {
	if t.env.pool == nil { // a promise
		return nil
	}
	return t.env.pool.root
}

// RunOn runs the kept job j, unless it was aborted, on the goroutine that is running host.
func (j *Job) RunOn(host *Task) {
	if !j.claim() {
		return
	}
	w := host.worker
	if !j.SamePool(host) {
		w = j.env.pool.borrow()
		w.hire(host, false)
		defer w.leave(j.env)
	}
	j.run(w, false)
}

// SamePool reports whether t and u are under the same Run, with no other between.
func (t *Task) SamePool(u *Task) bool { return t.env.pool == u.env.pool }

// Aside makes c a future of t's pool that nothing aborts but its own Cancel. Submit must follow.
func (c *Call[T]) Aside(t *Task) {
	c.env = newEnv(context.WithoutCancel(t.env.values), t.env.pool)
	c.state.Init(queued | plumbing)
}

// SubmitAside has the job that was set Aside run once a place is free.
func (j *Job) SubmitAside() { j.env.pool.submit(j) }

// Lend lends t's place, as Blocking does, until the function that it returns is called.
// Any goroutine may call that, so the lender's token is only freed, and taken again at its next checkpoint.
func (t *Task) Lend() (end func()) {
	if w := t.Mine(); w != nil && w.holder != nil {
		w.holder.client.limit.release(w.holder)
		w.summoned.Store(true)
	}
	return t.lend().end
}

// InUse reports whether anything that was made under t is unfinished, or may wait for t to end.
// Only the goroutine that is running t may call it.
func (t *Task) InUse() bool { return held(t.state.Load()-t.spare()) || t.signal() != nil }
