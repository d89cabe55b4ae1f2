package core

import (
	"context"
	"reflect"

	"github.com/tarai/tarai/internal/atom"
	"github.com/tarai/tarai/internal/goid"
	"github.com/tarai/tarai/internal/lockfree"
	"github.com/tarai/tarai/internal/profhook"
)

// Kind says how a job starts, and who answers for its outcome.
type Kind uint64

const (
	// Queued is a future that waits for a place.
	Queued = Kind(queued)
	// Immediate is a future that starts at once, and takes no place.
	Immediate = Kind(0)
	// Joined may be added to either. It leaves the outcome to the job's maker, who must
	// either Keep it, or Discard and Dismiss it.
	Joined = Kind(joined)
	// Raced is Joined for a job that is needed from the start, since it waits on no other's outcome.
	Raced = Kind(optional | joined | needed)
)

// Spawn makes j a child of ctx, and has it run.
func (j *Job) Spawn(ctx context.Context, kind Kind) {
	if k, ok := ctx.(*WithExecutor); ok {
		j.ensureDetails().executor = k.Executor
		j.Prepare(k.Context, Immediate|Kind(hasExecutor))
		k.Executor.Submit(j)
		return
	}
	j.Prepare(ctx, kind)
	j.Submit()
}

// Prepare makes j a child of ctx. It can then be aborted; Submit must follow.
func (j *Job) Prepare(ctx context.Context, kind Kind) {
	if profhook.Active() {
		j.record(ctx, kind)
	}
	parent, env, behind := locate(ctx)
	if env == nil || env.scheduler == nil {
		// A top-level call: a goroutine, and the first worker of a pool of its own.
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

// Submit has the prepared job j run, unless it is aborted first.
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

// RunAlone runs, unless it was aborted, a job that has this goroutine to itself.
func (j *Job) RunAlone() { j.runAlone(nil) }

func (j *Job) runStarted() { j.runAlone(j.env.scheduler.detector) }

func (j *Job) runAlone(expecting *deadlockDetector) {
	if j.claim() {
		j.runHere(false, expecting)
	} else {
		expecting.removeActive()
	}
}

// runHere makes this goroutine a worker for as long as the claimed job j runs. expecting is
// the vigil that counted the goroutine when that was started, or nil.
func (j *Job) runHere(read bool, expecting *deadlockDetector) {
	w, p := j.worker, j.env.scheduler
	if w == nil {
		w = p.getWorker()
	}
	w.attach(nil, j.state.Load()&topLevel != 0)
	expecting.removeActive() // it now counts as w's owner
	if w.holdsSlot {
		p.state.Add(oneRunning)
	}
	defer w.detach(j.env)
	j.runOutermost(w, read)
}

// start gets the queued job j going, whether or not there is a place for it, and reports whether it had to.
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

// StartAndWatch gets j started, and returns a channel that is closed when it has finished.
func (j *Job) StartAndWatch() <-chan struct{} {
	if th := j.recorder(); th != nil {
		th.Watch(j.recordedAs)
	}
	j.start()
	if k := j.executor(); k != nil {
		if done := k.Watch(); done != nil {
			return done
		}
	}
	return j.whenClosed()
}

// Await returns nil once j has closed, or the cause if ctx ends first.
func (j *Job) Await(ctx context.Context) error {
	if profhook.Active() {
		if th := j.recorder(); th != nil {
			return j.recordAwait(ctx, th)
		}
	}
	if !j.Closed() {
		if entry := j.beginRead(ctx); entry != nil {
			defer entry.Remove()
		}
	}
	if w := j.claimForReader(ctx); w != nil {
		j.run(w, true)
	} else if j.state.Load()&(topLevel|claimed) == topLevel {
		j.runTopLevel(ctx)
	}
	if j.state.Load()&(closed|hasWaiter|hasExecutor) == closed {
		return nil
	}
	return j.park(ctx)
}

// beginRead is addReader for the task behind ctx. A recursion may go through reads, so it waits as a fork does.
func (j *Job) beginRead(ctx context.Context) *lockfree.SetEntry[Task] {
	reader := nearestTask(ctx)
	if reader == nil {
		return j.addReader(nil)
	}
	if w := reader.ownedWorker(); w != nil {
		w.followReader(reader)
	}
	entry := j.addReader(reader)
	reader.limitStack(ctx)
	return entry
}

func (j *Job) park(ctx context.Context) error {
	wrapper, inside := ctx.(ExpectedPromise)
	if inside {
		ctx = wrapper.Context
	}
	if !j.Closed() && profhook.Active() {
		j.endSampleOutside()
	}
	if k := j.executor(); k != nil {
		if err := k.Await(ctx); err != nil {
			return err
		}
	}
	if !j.Closed() {
		if err := Check(ctx); err != nil && !j.Closed() {
			return err
		}
	}
	// A goroutine that start has just made is queued behind this one, so spinning would only delay it.
	if j.start() || !j.spinUntilClosed() {
		waiter := nearestTask(ctx)
		waiter.countWaiter(1)
		j.sleep(waiter, j.whenClosed(), ctx.Done(), j.blockedWaitFor(ctx, waiter, inside))
		waiter.countWaiter(-1)
		if !j.Closed() {
			return context.Cause(ctx)
		}
	}
	<-j.whenClosed() // so that Done is never seen open after a Read
	return nil
}

// claimForReader claims the queued job j for its reader's goroutine, if running it there
// cannot keep the reader past the end of ctx, or stack up work that serially is flat.
func (j *Job) claimForReader(ctx context.Context) *worker {
	if j.state.Load()&(queued|claimed) != queued {
		return nil
	}
	reader, ok := ctx.(*Task)
	if !ok || j.parent.Load() != reader || j.env != reader.env {
		if reader = j.distantReader(ctx); reader == nil {
			return nil
		}
	}
	w := reader.worker
	if w == nil || !w.isOwner() || w.scheduler != j.env.scheduler || j.needsNewStack(w.stackInUse()) || !w.futures.claim(j) {
		return nil
	}
	return w
}

// needsNewStack reports whether a goroutine with so much stack in use should leave j to a new one, so that no depth of
// futures overflows a stack. Many small stacks are quicker than one that is copied as it grows,
// but the depths of a recursion that makes other tasks too may all miss the multiples of maxInlineDepth.
func (j *Job) needsNewStack(inUse uintptr) bool {
	return j.depth%maxInlineDepth == 0 || inUse > deepStack
}

// distantReader returns the task behind ctx, if j is aborted whenever ctx ends.
func (j *Job) distantReader(ctx context.Context) *Task {
	reader, ok := ctx.(*Task)
	if !ok {
		if reader = nearestTask(ctx); reader == nil || !sameContext(ctx, j.env.values) {
			return nil
		}
	} else if j.env != reader.env && j.env.hasLabels() {
		return nil // it would run under the reader's pprof labels
	}
	if !j.isUnder(reader) {
		return nil
	}
	return reader
}

// runTopLevel runs the top-level job j, if this goroutine made it and is ahead of the one it started.
func (j *Job) runTopLevel(ctx context.Context) {
	if j.env.scheduler.maker == goid.Get() && j.endsWith(ctx) && j.claim() {
		j.runHere(true, nil)
	}
}

// endsWith reports whether the top-level job j is aborted whenever ctx ends.
func (j *Job) endsWith(ctx context.Context) bool {
	if t, ok := ctx.(*Task); ok {
		return j.isUnder(t)
	}
	return sameContext(ctx, j.env.values) || ctx.Done() == nil && nearestTask(ctx) == nil && !j.env.hasLabels()
}

// isUnder reports whether t is one of j's near ancestors.
func (j *Job) isUnder(t *Task) bool {
	const near = 8
	p := j.parent.Load()
	for range near {
		if p == t || p == nil {
			break
		}
		p = p.parent.Load()
	}
	return p == t
}

// sameContext is a == b, except that it never panics and may miss.
func sameContext(a, b context.Context) bool {
	return reflect.ValueOf(a).Kind() == reflect.Pointer && a == b
}

// AbortFuture is a future's Abort.
func (j *Job) AbortFuture() {
	if profhook.Active() {
		j.recordAbort(nil)
	}
	// Nothing can be under a job that is still waiting, so one step both aborts and claims it.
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

// failFuture aborts what a failed future made, and reports whether it had been aborted
// itself. If so, that is all that its readers hear.
func (j *Job) failFuture(f *failure, read bool) (aborted bool) {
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
			f.drop() // Cancel may have looked for it too early
		}
	}
	return false
}

// Valid reports whether t was made by this package, rather than being a zero value.
func (t *Task) Valid() bool { return t.env != nil }

var promiseEnv = newEnv(context.Background(), nil)

// MakePromise makes j a future that nothing will run.
func (j *Job) MakePromise() { j.env = promiseEnv }

// Resolve completes the promise c, unless it already is complete.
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
