package pool

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/shared/remote"
)

// A handler is the state of one call of a kind's handler function, or of the seed. The call's context leads to it.
// On the fast path, one handler serves many consecutive calls: see runner.typedContext.
//
// A handler starts with a worker and a permit. It gives them up while it waits for answers, and gets them back
// before it continues: see suspend.go.
type handler struct {
	run       *run
	origin    *worker        // the worker on which it started, whose queues receive the units that it puts
	boxedKind *kind          // the kind of its unit, if that is boxed; otherwise nil
	typedKind atomic.Int32   // the index of its unit's kind, if that is on the fast path; otherwise -1
	goroutine uintptr        // its main goroutine, on which it was called
	task      *core.Task     // the task of the scheduler that its main goroutine is running
	attempt   remote.Attempt // belongs to the remote backend

	// These are written under run.mu.
	worker   *worker     // constant once pinned is set
	pinned   atomic.Bool // it must not be migrated, because it has a target or has called Worker
	waited   atomic.Bool // it has waited for an answer, or has been migrated while on the fast path
	finished atomic.Bool

	// The scheduler keeps these up to date through Enter and Leave, which do not take the lock until the handler
	// has waited. Each change is followed by a read of waited, and the first wait sets waited before it reads
	// these. So at least one of the two sees the other.
	mainSleeps      atomic.Bool  // its main goroutine is waiting in a Read or a join
	runningOperands atomic.Int32 // how many of its other goroutines are running operands
	operandTasks    sync.Map     // by goroutine, the *core.Task of each of those operands

	// These are guarded by run.mu.
	typedRunner *runner // its runner, if it is on the fast path and has not finished
	obstructing bool    // it has kept a suspended handler from its worker; see migrate.go
	ask         *ask    // the ask that it is answering, until it finishes
	waitState
}

// waitState is the part of a handler that describes its waits. It is guarded by run.mu.
type waitState struct {
	waits          []*wait // the outstanding waits
	untrackedWaits int     // how many of those have the role untrackedGoroutine
	held           []*wait // the held waits, except that of the main goroutine
	mainHeld       *wait   // the held wait of the main goroutine, or nil

	suspended    bool             // it has given up its worker
	lacksPermit  bool             // it is suspended, and has given up its permit too
	justAnswered bool             // a reader has had its answer, and may be about to end a race
	awaitsPermit bool             // it has asked the backend for a permit
	queuedIn     *queue[*handler] // the queue of an inbox in which it waits for its worker, or nil
	retakeSlot   func()           // takes back the scheduler's slot that it released when it was suspended

	// These are for stall.go. All but hasEvicted are reset when the handler is resumed.
	abandoned  map[*ask]struct{} // its unanswered asks that it has stopped reading
	gaveUp     bool              // it is held in a Read that has timed out, or in an Abort
	timer      *time.Timer
	stalledFor time.Duration
	hasEvicted bool // one of its asks has been evicted
}

// newHandler returns a handler that is about to run on w, on this goroutine. The caller passes boxedKind for a
// boxed unit, typedRunner for the fast path, and neither for the seed.
func (w *worker) newHandler(task *core.Task, boxedKind *kind, typedRunner *runner) *handler {
	h := &handler{
		run: w.run, origin: w, worker: w, boxedKind: boxedKind, goroutine: core.GoroutineID(), task: task, typedRunner: typedRunner,
	}
	h.typedKind.Store(-1)
	w.current.Store(h)
	return h
}

// handlerOf returns the innermost handler that ctx belongs to, or nil.
func handlerOf(ctx context.Context) *handler {
	h, _ := core.GuardOf(ctx).(*handler)
	return h
}

// within returns h if it belongs to r. If h belongs to a pool that runs inside a handler of r, within returns that
// outer handler. Otherwise, or if h is nil, it returns nil.
func (h *handler) within(r *run) *handler {
	for h != nil && h.run != r {
		h = handlerOf(&h.run.scope.Task)
	}
	return h
}

// handlerOnThisGoroutine returns the handler whose main goroutine is the caller, or likely if there is none. It
// tries likely first, which may be nil. It needs run.mu.
func (r *run) handlerOnThisGoroutine(likely *handler) *handler {
	me := core.GoroutineID()
	if likely != nil && likely.goroutine == me && !likely.finished.Load() {
		return likely
	}
	if h := r.suspended[me]; h != nil {
		return h
	}
	for i := range r.workers {
		if h := r.workers[i].current.Load(); h != nil && h.goroutine == me {
			return h
		}
	}
	return likely
}

// kind returns the kind of h's unit, whether that is boxed or on the fast path. The seed has a kind of its own.
func (h *handler) kind() *kind {
	if index := h.typedKind.Load(); index >= 0 {
		return &h.run.kinds[index]
	}
	if h.boxedKind != nil {
		return h.boxedKind
	}
	return &h.run.seedKind
}

// allGoroutinesSleep reports whether none of the goroutines that the scheduler tracks is running h's code.
func (h *handler) allGoroutinesSleep() bool {
	return h.mainSleeps.Load() && h.runningOperands.Load() == 0
}

// pinWorker returns h's worker, and makes sure that h is never migrated to another.
func (h *handler) pinWorker() *worker {
	if !h.pinned.Load() {
		h.run.mu.Lock()
		defer h.run.mu.Unlock()
		h.pinned.Store(true)
	}
	return h.worker
}

// finish records that h has returned. b is its unit if that was boxed, and otherwise nil. finish reports whether
// the calling goroutine still holds a worker, which is then h.worker.
func (r *run) finish(h *handler, b *boxed) (hasWorker bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	h.finished.Store(true)
	h.pinned.Store(true)
	if k := h.kind(); h.hasEvicted && k.evictions == noEvictionsYet {
		k.evictions = evictionsHarmless
	}
	h.worker.current.CompareAndSwap(h, nil)
	h.ask, h.typedRunner, hasWorker = nil, nil, !h.suspended
	hadPermit := !h.lacksPermit
	for len(h.waits) > 0 {
		w := h.waits[0]
		if r.removeOutstanding(w); !w.isDoneChannel {
			w.release() // the goroutine continues as a reader that belongs to no handler
		}
	}
	r.endSuspension(h)
	if b != nil {
		r.backend.unitFinished(b, hadPermit)
	}
	r.endIfAllIdle()
	return hasWorker
}
