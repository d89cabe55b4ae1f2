package core

import (
	"context"

	"github.com/tarai/tarai/internal/atom"
	"github.com/tarai/tarai/internal/goid"
	"github.com/tarai/tarai/internal/profhook"
)

// A Kind says how a job starts, and who decides whether its result is wanted.
type Kind uint64

const (
	// Queued is a future that waits in a queue until a worker or its reader runs it.
	Queued = Kind(queued)
	// Immediate is a future that starts at once on a goroutine of its own, and takes no slot.
	Immediate = Kind(0)
	// Joined may be added to either. The task that makes such a job must either Commit it, or Discard it and call
	// AwaitDiscarded.
	Joined = Kind(joined)
	// Raced is Joined for a job that is needed from the start, because no other job comes before it in serial
	// order.
	Raced = Kind(optional | joined | needed)
)

// Spawn makes j a child of ctx and submits it. If ctx is a *WithExecutor, it hands j to that executor.
func (j *Job) Spawn(ctx context.Context, kind Kind) {
	if with, ok := ctx.(*WithExecutor); ok {
		j.ensureDetails().executor = with.Executor
		j.Prepare(with.Context, Immediate|Kind(hasExecutor))
		with.Executor.Submit(j)
		return
	}
	j.Prepare(ctx, kind)
	j.Submit()
}

// Prepare makes j a child of ctx, so that it can be aborted. Submit must follow.
func (j *Job) Prepare(ctx context.Context, kind Kind) {
	if profhook.Active() {
		j.record(ctx, kind)
	}
	parent, env, behind := locate(ctx)
	if env == nil || env.scheduler == nil {
		// This is a top-level call. The job gets a goroutine, and becomes the first worker of a new scheduler.
		env = newRoot(ctx, env, behind)
		env.scheduler.maker = goid.Get()
		if kind&Queued != 0 {
			kind ^= Kind(queued | topLevel)
		}
		j.worker = &env.scheduler.first
	}
	j.env = env
	j.state.Init(uint64(kind))
	j.open(parent)
}

// Submit queues or starts the prepared job j. It will run unless it is aborted first.
func (j *Job) Submit() {
	if j.state.Load()&queued == 0 {
		if j.Ended() {
			j.skipIfUnclaimed()
		} else {
			j.env.scheduler.detector.addActive()
			atom.Go(j.runStarted)
		}
		return
	}
	if w := j.parent.Load().worker; w != nil && w.isOwner() {
		w.enqueue(j)
	} else {
		j.env.scheduler.submit(j)
	}
}

func (j *Job) skipIfUnclaimed() {
	if j.claim() {
		j.skip()
	}
}

// RunAlone runs j on the calling goroutine, which is not a worker yet, unless j was aborted.
func (j *Job) RunAlone() { j.runAlone(nil) }

// runStarted is the function of a goroutine that Submit has started for j.
func (j *Job) runStarted() { j.runAlone(j.env.scheduler.detector) }

func (j *Job) runAlone(countedBy *deadlockDetector) {
	if j.claim() {
		j.runHere(false, countedBy)
	} else {
		countedBy.removeActive()
	}
}

// runHere makes the calling goroutine a worker for as long as the claimed job j runs. countedBy is the deadlock
// detector that counted the goroutine as active when it was started, or nil.
func (j *Job) runHere(read bool, countedBy *deadlockDetector) {
	w, s := j.worker, j.env.scheduler
	if w == nil {
		w = s.getWorker()
	}
	w.attach(nil, j.state.Load()&topLevel != 0)
	countedBy.removeActive() // attach has counted it again
	if w.holdsSlot {
		s.state.Add(oneRunning)
	}
	defer w.detach(j.env)
	j.runOutermost(w, read)
}

// start gives j a worker of its own if it is still queued, whether or not a slot is free. It reports whether j was
// still queued.
func (j *Job) start() bool {
	if j.state.Load()&(queued|claimed) != queued || !j.claim() {
		return false
	}
	j.launchOrSkip()
	return true
}

// launchOrSkip gives the claimed job j a new worker, unless its context has ended.
func (j *Job) launchOrSkip() {
	if j.Ended() {
		j.skip()
	} else {
		j.env.scheduler.launch(j)
	}
}

// StartAndWatch starts j if it is still queued, and returns a channel that is closed when j has finished.
func (j *Job) StartAndWatch() <-chan struct{} {
	if th := j.recorder(); th != nil {
		th.Watch(j.recordedAs)
	}
	j.start()
	if executor := j.executor(); executor != nil {
		if done := executor.Watch(); done != nil {
			return done
		}
	}
	return j.whenClosed()
}

// AbortFuture aborts the future j unless it has closed. It does not wait.
func (j *Job) AbortFuture() {
	if profhook.Active() {
		j.recordAbort(nil)
	}
	// A job that is still queued has no children, so one step can both abort and claim it.
	if j.state.Load() == queued && j.KnownLive() && j.state.CompareAndSwap(queued, queued|claimed|aborted|abortedSelf|abortedAsFuture) {
		j.skip()
		return
	}
	j.abortWith(abortedAsFuture, closed)
	if j.state.Load()&claimed == 0 {
		j.skipIfUnclaimed()
	} else if f := j.failure(); f != nil {
		f.drop()
	}
}

// failFuture aborts the children of a future that has ended with an error or with f, and records f. It reports
// whether the future had been aborted before. If so, its readers get ErrAborted and f is dropped.
func (j *Job) failFuture(f *failure, read bool) (wasAborted bool) {
	cause := j.Check()
	j.returnReservedRefs()
	j.Abort()
	switch {
	case cause == ErrAborted: //nolint:errorlint // the abort itself, not a cause that wraps one
		j.body.forget()
		j.dropPanic(f)
		return true
	case f != nil:
		if !read && !f.goexit {
			j.reportUnlessRead(f)
		}
		j.ensureDetails().failure.Store(f)
		if j.state.Load()&abortedAsFuture != 0 {
			f.drop() // AbortFuture may have looked for the failure before it was stored
		}
	}
	return false
}

// promiseEnv is the env of every promise. A promise has no parent and no scheduler.
var promiseEnv = newEnv(context.Background(), nil)

// MakePromise makes j a promise: a future that has no function, and is completed by Resolve.
func (j *Job) MakePromise() { j.env = promiseEnv }

// Resolve completes the promise c. It reports false, and does nothing, if c was already completed or aborted.
func (c *Call[T]) Resolve(value T, err error) bool {
	if !c.Job.claim() {
		return false
	}
	c.value, c.Job.body = value, nil
	if th := profhook.Current(); th != nil {
		c.Job.ensureDetails().future.Store(new(th.Resolve(c.result())))
	}
	c.Job.closeWith(err, committed)
	return true
}
