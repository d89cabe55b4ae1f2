package core

import (
	"github.com/tarai/tarai/internal/atom"
	"github.com/tarai/tarai/internal/fence"
)

// A futureQueue holds the futures that one worker has made and that may not have started. Its owner adds and
// removes at the tail, with plain stores. Any worker may take from the head, oldest first.
//
// It is a list of arrays that are never resized. A job must be claimed before it runs in any case, so that claim
// also decides who may write the job's entry:
//
//   - If the owner claims the newest job, it sets dequeued in the same step. It then clears the entry, and will use
//     it again. Other workers treat an entry with a dequeued job as empty.
//   - After any other claim the entry is dead, and the owner never writes it again. Anyone may replace its job with
//     the marker taken, and go past it.
//
// Invariant: the entries are some that are taken, then some jobs, then nils. So no worker goes past an entry that
// will be filled later.
//
// After a push, the owner needs a memory barrier before it looks for a worker to start. It uses the barrier of the
// worker's deque, and so omits it while the deque is private.
type futureQueue struct {
	head atom.Pointer[segment]

	// The owner's alone.
	tail      *segment
	used      int // how many of tail's entries are not nil
	compactAt int // the length at which the queue is next compacted
}

type segment struct {
	entries []fence.Pointer[Job]
	base    uint64     // how many entries came before this segment
	first   atom.Int32 // all entries before this one are taken
	next    atom.Pointer[segment]
}

// taken marks an entry whose job has been claimed.
var taken = new(Job)

func (q *futureQueue) full() bool { return q.tail == nil || q.used == len(q.tail.entries) }

// push adds j at the tail, which must not be full. Owner only.
func (q *futureQueue) push(j *Job) {
	q.tail.entries[q.used].Set(j)
	q.used++
}

// makeRoom makes room for one push. It compacts the queue only if its length has doubled, so the amortised cost of
// a push is constant.
func (q *futureQueue) makeRoom() {
	if q.tail != nil && q.length() >= q.compactAt {
		q.compact()
	}
	if q.full() {
		q.grow()
	}
}

func (q *futureQueue) grow() {
	last := q.tail
	if last == nil {
		q.tail = &segment{entries: make([]fence.Pointer[Job], minSegment)}
		q.head.Store(q.tail)
		return
	}
	size := len(last.entries)
	q.tail, q.used = &segment{entries: make([]fence.Pointer[Job], min(2*size, maxSegment)), base: last.base + uint64(size)}, 0
	last.next.Store(q.tail)
}

// compact replaces the list with a copy of its live entries. A worker that is still reading the old list does no
// harm. The claim decides who runs a job, and the order is kept, so a dequeued job still means that no live job
// comes after it.
func (q *futureQueue) compact() {
	var live futureQueue
	live.grow()
	for seg := q.head.Load(); seg != nil; seg = seg.next.Load() {
		for i := int(seg.first.Load()); i < len(seg.entries); i++ {
			if j := seg.entries[i].Load(); j != taken && j.state.Load()&claimed == 0 {
				if live.full() {
					live.grow()
				}
				live.push(j)
			}
		}
	}
	q.head.Store(live.head.Load())
	q.tail, q.used, q.compactAt = live.tail, live.used, 2*live.length()+maxSegment
}

// length returns the number of entries, including any dead ones that are not at the head. Owner only.
func (q *futureQueue) length() int {
	head := q.head.Load()
	return int(q.tail.base-head.base) + q.used - int(head.first.Load())
}

// oldest returns the first entry that is not taken, and its job. Both are nil if the queue is empty.
func (q *futureQueue) oldest() (*fence.Pointer[Job], *Job) {
	for seg := q.head.Load(); seg != nil; seg = q.head.Load() {
		i := seg.first.Load()
		if int(i) == len(seg.entries) {
			next := seg.next.Load()
			if next == nil {
				break
			}
			q.head.CompareAndSwap(seg, next)
			continue
		}
		j := seg.entries[i].Load()
		if j == nil || j != taken && j.state.Load()&dequeued != 0 {
			break
		}
		if j != taken {
			return &seg.entries[i], j
		}
		seg.first.CompareAndSwap(i, i+1)
	}
	return nil, nil
}

func (q *futureQueue) empty() bool {
	_, j := q.oldest()
	return j == nil
}

// claimOldest removes and claims the oldest live entry.
func (q *futureQueue) claimOldest() *Job {
	for {
		entry, j := q.oldest()
		if j == nil {
			return nil
		}
		before := j.state.Or(claimed)
		if before&dequeued == 0 {
			entry.Store(taken)
		}
		if before&claimed == 0 {
			return j
		}
	}
}

// dropDead removes the dead entries at the head.
func (q *futureQueue) dropDead() {
	for entry, j := q.oldest(); j != nil && j.state.Load()&(claimed|dequeued) == claimed; entry, j = q.oldest() {
		entry.Store(taken)
	}
}

// endsWith reports whether j is the newest entry. Owner only.
func (q *futureQueue) endsWith(j *Job) bool {
	return q.used > 0 && q.tail.entries[q.used-1].Load() == j
}

// pop removes the newest entry, whose job the owner has just claimed and marked dequeued.
func (q *futureQueue) pop() {
	q.used--
	q.tail.entries[q.used].Set(nil)
}

// claim claims j, which may be in any queue, and removes it if it is the newest entry here. Owner only.
func (q *futureQueue) claim(j *Job) bool {
	if !q.endsWith(j) {
		return j.claim()
	}
	for state := j.state.Load(); state&claimed == 0; state = j.state.Load() {
		if j.state.CompareAndSwap(state, state|claimed|dequeued) {
			q.pop()
			return true
		}
	}
	return false
}

// enqueue adds j to w's queue. Owner only.
func (w *worker) enqueue(j *Job) {
	if w.futures.full() {
		w.futures.makeRoom()
	}
	w.futures.push(j)
	// A private deque always counts as work, so the worker that comes for it will find this future too.
	if !w.deque.Undisturbed(w.deque.Depth()) {
		w.finishPush(&j.Task)
	}
	// If abortAndSkipQueued has missed this entry, its abort came before this check.
	if !j.KnownLive() && j.Ended() {
		j.skipIfUnclaimed()
	}
	w.checkpoint(&j.Task)
}

// abortAndSkipQueued aborts t, the root of a Run, which this goroutine owns. It then empties the queues of the
// Run's scheduler. If it left the aborted futures to a worker, the Run might have to wait for unrelated work to
// free a slot.
func (t *Task) abortAndSkipQueued() {
	t.returnReservedRefs()
	t.Abort()
	list := &t.env.scheduler.stealList
	list.scan(list.front.Load(), nil, func(w *worker) bool {
		if w != t.worker && w.deque.IsPrivate() {
			fence.Heavy() // its owner pushes with no barrier
		}
		for j := w.futures.claimOldest(); j != nil; j = w.futures.claimOldest() {
			j.launchOrSkip()
		}
		return false
	})
}
