package pool

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/tarai/tarai/internal/atom"
)

// A worker is a number, and the right to run one handler at a time. It is not a goroutine, because a handler that
// waits for an answer keeps its goroutine but gives up its worker.
//
// Units that any worker may take are queued at the worker that put them. Its lock is seldom contended, because
// the other workers read top to decide whether to steal.
type worker struct {
	run    *run
	index  int           // in run.workers
	queues []workerQueue // one for each kind, and then boxedQueue; mu guards their contents
	_      atom.CacheLine

	mu         sync.Mutex
	boxedQueue typedQueue[*boxed] // the boxed units that have no target and no limit
	fronts     []rank             // the rank of each queue's first unit
	best       int                // the index of the best of the fronts
	lastSeq    uint64             // no unit here has a higher sequence number
	counters   []counters         // by kind
	// batching is set while the runner's batch size is above one. To save cache misses, top is then updated
	// only between batches, and when the queues become empty or stop being empty.
	batching bool

	_   atom.CacheLine
	top atomic.Int64 // the best priority in the queues, or noPriority; written under mu
	_   atom.CacheLine

	current atomic.Pointer[handler] // the handler that is running on the worker or last did, or nil

	inbox
	_ atom.CacheLine
}

// counters counts the units of one kind that a worker has run on the fast path.
type counters struct{ started, done int64 }

func (w *worker) init(r *run, index int) {
	w.run, w.index = r, index
	// The extra capacity keeps these slices off the cache lines of another worker's.
	n := len(r.kinds) + 1
	w.queues, w.fronts, w.counters = make([]workerQueue, n), make([]rank, n, n+8), make([]counters, n, n+8)
	for i := range r.kinds {
		w.queues[i], w.fronts[i] = r.kinds[i].newQueue(), noRank
	}
	w.queues[n-1], w.fronts[n-1] = &w.boxedQueue, noRank
	w.top.Store(noPriority)
}

// setFront records the rank of the first unit in the queue with this index. It needs w.mu.
func (w *worker) setFront(index int, r rank) {
	w.fronts[index] = r
	best := 0
	for i := 1; i < len(w.fronts); i++ {
		if w.fronts[i].before(w.fronts[best]) {
			best = i
		}
	}
	w.best = best
	if !w.batching || w.fronts[best] == noRank || w.top.Load() == noPriority {
		w.publishTop()
	}
}

// publishTop brings w.top up to date. It needs w.mu.
func (w *worker) publishTop() {
	if top := w.fronts[w.best].asTop(); top != w.top.Load() {
		w.top.Store(top)
	}
}

// setBatching sets w.batching, and brings w.top up to date.
func (w *worker) setBatching(batching bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.batching = batching
	w.publishTop()
}

// A workerQueue is a [typedQueue] whose type parameter is hidden. Its methods need the worker's lock.
type workerQueue interface {
	len() int
	front() rank
	// moveTo moves up to n units whose priority is above floor to another worker's queue of the same kind. It
	// returns the highest sequence number among them.
	moveTo(other workerQueue, n int, floor int64) uint64
	// runFirst removes the first unit, unlocks w, and calls the unit's handler. index is that of the queue.
	runFirst(w *worker, index int, rn *runner)
	clear()
}

// A typedQueue holds one worker's units of one kind, by value.
type typedQueue[U any] struct {
	queue[U]
	handle func(context.Context, U) error // nil in worker.boxedQueue
	_      atom.CacheLine
}

// put adds a unit to q, which must be h.origin.queues[index]. It takes that worker's lock.
func (q *typedQueue[U]) put(h *handler, index int, unit U, priority int) error {
	w := h.origin
	w.mu.Lock()
	if err := h.checkMayPut(); err != nil {
		w.mu.Unlock()
		return err
	}
	w.lastSeq++
	r := rank{priority, w.lastSeq}
	q.push(entry[U]{r, unit})
	if r.before(w.fronts[index]) {
		w.setFront(index, r)
	}
	w.mu.Unlock()
	w.run.wakeAnyUnlocked()
	return nil
}

func (q *typedQueue[U]) runFirst(w *worker, index int, rn *runner) {
	e := q.pop()
	w.setFront(index, q.front())
	if q.handle == nil {
		w.mu.Unlock()
		rn.admitAndRun(any(e.unit).(*boxed))
		return
	}
	w.counters[index].started++
	rn.uncounted = index
	w.mu.Unlock()
	if err := q.handle(rn.typedContext(index), e.unit); err != nil {
		w.run.end(ending{how: Failed, err: err})
	}
}

func (q *typedQueue[U]) moveTo(other workerQueue, n int, floor int64) (lastSeq uint64) {
	to := other.(*typedQueue[U])
	for ; n > 0 && q.front().asTop() > floor; n-- {
		e := q.pop()
		to.push(e)
		lastSeq = max(lastSeq, e.seq)
	}
	return lastSeq
}

func (q *typedQueue[U]) clear() { q.queue = queue[U]{} }
