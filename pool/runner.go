package pool

import (
	"context"
	"time"

	"github.com/tarai/tarai/internal/atom"
	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/goruntime"
)

// A runner is a goroutine that holds a worker and runs units on it. It ends when it finds no work, or when it has
// given the worker to a suspended handler. A runner is a job of the scheduler, so it takes one of the slots that
// the forks of handlers would otherwise use.
//
// Only its own goroutine uses a runner's fields, except that interruptRunner reads uncounted.
type runner struct {
	worker *worker
	call   *core.Call[struct{}] // its job
	task   *core.Task           // of that job

	handler   *handler           // of the running unit; on the fast path it is kept for the next
	entry     *core.GuardedEntry // that handler's context, unless it is answering an ask
	uncounted int                // the kind of a fast-path unit not yet counted as done, or -1; written under worker.mu
	boxed     *boxed             // the running unit, if it is boxed
	hasWorker bool

	// These are for steal.go.
	batchSize   int
	batchLeft   int
	scannedAt   time.Time
	lastScanned int // the index of a worker

	startedAt time.Time
	_         atom.CacheLine
}

// maxTurn is how long a runner keeps its slot while another runner is waiting for one.
const maxTurn = 10 * time.Millisecond

// startRunner starts a runner for w, which no goroutine holds. It needs run.mu.
func (w *worker) startRunner() {
	rn := &runner{worker: w, uncounted: -1, hasWorker: true, batchSize: 1, lastScanned: w.index}
	rn.call = core.NewCall(rn.loop)
	rn.call.PrepareInternal(&w.run.scope.Task)
	w.latestRunner = rn.call.Job
	if w.run.pendingRunners.Add(1); w.run.ended.Load() {
		rn.call.Job.StartAndWatch() // without waiting for a slot, as in endLocked
	} else {
		rn.call.Job.SubmitInternal()
	}
}

// loop is the function of the runner's job.
func (rn *runner) loop(ctx context.Context) (_ struct{}, _ error) {
	// A handler that waits for an answer needs this much stack, and each such wait starts a new runner. Growing
	// the stack is cheapest here, while there is little on it to copy.
	goruntime.GrowStack[goruntime.Stack8KB]()
	rn.task, rn.startedAt = ctx.(*core.Task), time.Now()
	rn.worker.run.pendingRunners.Add(-1)
	rn.worker.setBatching(false)
	returned := false
	defer func() {
		if !returned {
			rn.crashed()
		}
		rn.closeContext()
	}()
	for rn.hasWorker {
		rn.step()
	}
	returned = true
	return struct{}{}, nil
}

// step runs at most one unit, or gives up the worker.
//
// On the fast path, step takes the worker's lock once for each unit. To make that possible, a unit is counted as
// done only when the next step takes the lock.
func (rn *runner) step() {
	w, r := rn.worker, rn.worker.run
	if rn.batchLeft--; rn.batchLeft <= 0 {
		if rn.startBatch(); r.pendingRunners.Load() > 0 && rn.scannedAt.Sub(rn.startedAt) > maxTurn {
			if rn.countDone(); rn.wasMigrated() {
				rn.finishTyped()
			} else {
				rn.passWorkerOn()
			}
			return
		}
		rn.scan(workersPerScan)
	}
	if w.top.Load() == noPriority {
		rn.scanUntilFound()
	}

	if !r.scope.KnownLive() {
		r.failIfCancelled()
	}
	w.mu.Lock()
	if rn.uncounted >= 0 {
		w.counters[rn.uncounted].done++
		rn.uncounted = -1
	}
	if rn.wasMigrated() {
		w.mu.Unlock()
		rn.finishTyped()
		return
	}
	// The second condition also holds if the worker's queues are empty.
	if w.hasPending.Load() || r.sharedTop.Load() >= w.fronts[w.best].asTop() || r.ended.Load() {
		w.mu.Unlock()
		if rn.dispatch() {
			return
		}
		if w.mu.Lock(); w.fronts[w.best] == noRank {
			w.mu.Unlock()
			return
		}
	}
	w.queues[w.best].runFirst(w, w.best, rn)
	if h := rn.handler; h != nil && (h.waited.Load() || rn.entry.InUse()) {
		rn.countDone()
		rn.finishTyped()
	}
}

// countDone counts the last fast-path unit as done, unless it has been counted already.
func (rn *runner) countDone() {
	if w := rn.worker; rn.uncounted >= 0 {
		w.mu.Lock()
		w.counters[rn.uncounted].done++
		rn.uncounted = -1
		w.mu.Unlock()
	}
}

// wasMigrated reports, between units, whether the last unit was migrated to another worker just as it returned.
func (rn *runner) wasMigrated() bool { return rn.handler != nil && rn.handler.waited.Load() }

// typedContext returns the context for a fast-path unit of the kind with this index. Consecutive units share one
// context and one handler. step replaces both after a unit that has waited, left a future running or taken the
// context's Done channel, since the next unit would otherwise inherit that state.
func (rn *runner) typedContext(index int) context.Context {
	if rn.handler == nil {
		rn.handler = rn.worker.newHandler(rn.task, nil, rn)
		rn.entry = core.EnterOn(&rn.worker.run.scope.Task, rn.task, rn.handler)
	}
	if int(rn.handler.typedKind.Load()) != index {
		rn.handler.typedKind.Store(int32(index))
	}
	return &rn.entry.Task
}

func (rn *runner) closeContext() {
	if rn.entry != nil {
		rn.entry.Leave()
		rn.handler, rn.entry = nil, nil
	}
}

// finishTyped finishes the fast path's handler, so that the next unit gets a new one.
func (rn *runner) finishTyped() {
	rn.finish(rn.handler, nil)
	rn.closeContext()
}

// finish records that h has returned. Unless h is suspended, the runner continues with the worker that h had last.
func (rn *runner) finish(h *handler, b *boxed) {
	if rn.hasWorker = h.run.finish(h, b); rn.hasWorker && h.worker != rn.worker {
		rn.changeWorker(h.worker)
	}
}

// admitAndRun runs b, which came from the worker's boxedQueue, unless it has been withdrawn. Only the local
// backend puts units there.
func (rn *runner) admitAndRun(b *boxed) {
	r := rn.worker.run
	r.mu.Lock()
	h := r.backend.(*localBackend).admit(rn, b)
	r.mu.Unlock()
	if h != nil {
		rn.runBoxed(b, h)
	}
}

func (rn *runner) runBoxed(b *boxed, h *handler) {
	r := rn.worker.run
	rn.closeContext()
	rn.boxed, rn.handler = b, h
	if b.ask != nil {
		b.ask.job.RunOn(rn.task)
	} else {
		rn.entry = core.EnterOn(&r.scope.Task, rn.task, h)
		if err := r.backend.callHandler(&rn.entry.Task, b, h); err != nil {
			r.end(ending{how: Failed, err: err})
		}
		rn.closeContext()
	}
	rn.boxed, rn.handler = nil, nil
	rn.finish(h, b)
}

// changeWorker is called after a migration, which has left the runner with w in place of its old worker.
func (rn *runner) changeWorker(w *worker) {
	rn.closeContext()
	rn.worker, rn.batchSize, rn.batchLeft = w, 1, 0
	w.setBatching(false)
}

// crashed is called as a handler's panic or Goexit ends the goroutine. A new runner takes over the worker.
func (rn *runner) crashed() {
	rn.countDone()
	if rn.boxed == nil || rn.boxed.ask == nil { // an ask's future has recorded the Goexit for its reader
		rn.worker.run.backend.handlerCrashed(rn.call)
	}
	if rn.finish(rn.handler, rn.boxed); rn.hasWorker {
		rn.passWorkerOn()
	}
}

// passWorkerOn gives the worker to a new runner, which waits its turn for a slot.
func (rn *runner) passWorkerOn() {
	r := rn.worker.run
	r.mu.Lock()
	defer r.mu.Unlock()
	rn.worker.current.Store(nil)
	rn.worker.startRunner()
	rn.hasWorker = false
}
