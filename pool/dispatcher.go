package pool

import (
	"math"
	"sync"
	"sync/atomic"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/profhook"
)

// The dispatcher is the part of a run that needs agreement between workers: idle workers, suspended handlers, and
// units that have a target or a limit. One lock guards all of it. That lock is taken before any worker's lock.
// The functions in this file need it, unless they take it themselves.
//
// A worker that goes idle leaves no unit behind. A goroutine that puts a unit raises its worker's top and then
// reads run.idleCount. A worker that goes idle raises idleCount and then reads every top. So at least one of the
// two sees the other.
type dispatcher struct {
	mu           sync.Mutex
	ending       ending
	mayBeOver    bool // the run has ended and its handlers have been aborted, but run.over is still open
	idle         []*worker
	waits        map[*wait]struct{}               // the outstanding waits of all handlers
	suspended    map[uintptr]*handler             // by main goroutine
	contended    []*worker                        // see migrate.go
	nestedAsks   map[*core.Task]map[*ask]struct{} // the unsettled asks under each sched.Run in a handler
	seedKind     kind
	lastSeq      uint64          // the last sequence number that was given out under mu
	lastProfiled profhook.Future // the last profiled unit that finished
}

// An inbox is the dispatcher's state for one worker. It holds the handlers and units that no other worker can
// run. It is guarded by run.mu.
type inbox struct {
	targeted []queue[*boxed] // by kind, the units whose target is this worker
	// resumable holds the suspended handlers that want this worker back. Those that also need a permit are
	// queued by kind, and the last queue has the others.
	resumable       []queue[*handler]
	pending         int         // the total length of targeted and resumable
	hasPending      atomic.Bool // pending > 0; read without the lock
	latestRunner    *core.Job
	listedContended bool // the worker is in run.contended
	idlePosition    int  // one more than the worker's index in run.idle, or zero
}

func (in *inbox) isIdle() bool { return in.idlePosition > 0 }

func (in *inbox) addPending(n int) {
	if in.pending += n; in.hasPending.Load() != (in.pending > 0) {
		in.hasPending.Store(in.pending > 0)
	}
}

// notifyInbox is called when a handler or a unit has been added to w's inbox. It wakes w, or asks for w's current
// handler to be migrated.
func (r *run) notifyInbox(w *worker) {
	w.addPending(1)
	if r.wakeIfInboxReady(w); r.noteIfContended(w) {
		r.publishSharedTop()
	}
}

// inboxIsReady reports whether w's inbox holds a handler or a unit that no limit keeps from running.
func (r *run) inboxIsReady(w *worker) bool {
	return w.pending > 0 && (bestWithinLimit(r, w.resumable) != nil || bestWithinLimit(r, w.targeted) != nil)
}

// bestWithinLimit returns the queue with the best first entry, or nil. queues is indexed by kind, and the kinds
// that have no free permit are skipped. An extra last queue needs no permit.
func bestWithinLimit[T any](r *run, queues []queue[T]) (best *queue[T]) {
	for i := range queues {
		q := &queues[i]
		if q.len() > 0 && (i == len(r.kinds) || !r.kinds[i].atLimit()) && (best == nil || q.front().before(best.front())) {
			best = q
		}
	}
	return best
}

// nextInLine returns a rank for a first-in, first-out queue.
func (r *run) nextInLine() rank {
	r.lastSeq++
	return rank{0, r.lastSeq}
}

// publishSharedTop updates run.sharedTop, which lets a runner see without the lock whether the dispatcher has
// something better than the worker's own best unit. The value is the priority of the backend's best shared unit,
// or the highest priority if a handler should be migrated. If there is either, an idle worker is woken.
func (r *run) publishSharedTop() {
	top := int64(math.MaxInt64)
	if r.contendedWorker() == nil {
		top = r.backend.sharedFront().asTop()
	}
	if top != noPriority {
		r.wakeAny()
	}
	if top != r.sharedTop.Load() {
		r.sharedTop.Store(top)
	}
}

// dispatch takes run.mu and does the first of these that applies to rn's worker: it resumes a handler, takes over
// a migrating handler, runs a unit from the backend, or makes the worker idle. It does nothing, and reports false,
// if the worker's own best unit comes first.
func (rn *runner) dispatch() bool {
	w, r := rn.worker, rn.worker.run
	r.mu.Lock()
	if q := bestWithinLimit(r, w.resumable); q != nil {
		w.addPending(-1)
		rn.hasWorker = !r.resumeFirst(q)
		r.mu.Unlock()
		return true
	}
	if freed := r.migrateTo(w); freed != nil {
		if r.mu.Unlock(); freed != w {
			rn.changeWorker(freed)
		}
		return true
	}
	w.mu.Lock()
	own := w.fronts[w.best]
	w.mu.Unlock()
	b, h := r.backend.take(rn, own)
	if b == nil {
		rn.hasWorker = own != noRank || !r.tryGoIdle(w)
		r.mu.Unlock()
		return own == noRank
	}
	r.mu.Unlock()
	if h != nil {
		rn.runBoxed(b, h)
	}
	return true
}

// tryGoIdle makes w idle. It reports false, and does not, if any worker's own queues hold a unit.
func (r *run) tryGoIdle(w *worker) bool {
	r.idleCount.Add(1)
	for i := range r.workers {
		if r.workers[i].top.Load() != noPriority {
			r.idleCount.Add(-1)
			return false
		}
	}
	w.current.Store(nil)
	r.idle = append(r.idle, w)
	w.idlePosition = len(r.idle)
	r.endIfAllIdle()
	return true
}

// releaseWorker gives up w for a goroutine that cannot look for more units itself. If there may be work for w, it
// starts a new runner. Otherwise w goes idle.
func (r *run) releaseWorker(w *worker) {
	if w.hasPending.Load() || r.backend.mayHaveUnit() || r.contendedWorker() != nil || !r.tryGoIdle(w) {
		w.startRunner()
	}
}

// wakeAnyUnlocked is wakeAny for a caller that does not hold run.mu. It takes the lock only if a worker is idle.
func (r *run) wakeAnyUnlocked() {
	if r.idleCount.Load() > 0 {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.wakeAny()
	}
}

// wakeAny wakes one idle worker, if there is one.
func (r *run) wakeAny() {
	if n := len(r.idle); n > 0 && !r.ended.Load() {
		r.wake(r.idle[n-1])
	}
}

func (r *run) wakeIfInboxReady(w *worker) {
	if w.isIdle() && r.inboxIsReady(w) {
		r.wake(w)
	}
}

// wake removes w from the idle list and starts a runner for it.
func (r *run) wake(w *worker) {
	last := r.idle[len(r.idle)-1]
	r.idle[w.idlePosition-1], last.idlePosition = last, w.idlePosition
	r.idle, w.idlePosition = r.idle[:len(r.idle)-1], 0
	r.idleCount.Add(-1)
	w.startRunner()
}
