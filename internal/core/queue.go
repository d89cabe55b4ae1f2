package core

import (
	"github.com/tarai/tarai/internal/atom"
	"github.com/tarai/tarai/internal/fence"
)

// futureQueue holds the futures that one worker has made. Its owner adds and removes at
// the tail, with plain stores; anyone takes from the head, oldest first.
//
// It is a list of arrays that are never resized. The claim on a job, which is needed
// anyway, also decides who may write its slot:
//
//   - If the owner claims its newest entry, it sets withdrawn in the same step. It
//     then empties the slot and will use it again. Meanwhile takers read it as empty.
//   - After any other claim the entry is dead, and the owner never writes that slot
//     again. Anyone may mark it taken and go past it.
//
// So the slots always read taken* job* nil*, and no taker passes one that will be
// filled later.
//
// A push needs a barrier before the owner looks for somebody to wake. It shares that
// of the worker's stack, and so omits it while the stack is private.
type futureQueue struct {
	head atom.Pointer[segment]

	// The owner's alone.
	tail      *segment
	used      int // slots of tail that are not nil
	compactAt int // the length that calls for the next one
}

type segment struct {
	entries []fence.Pointer[Job]
	base    uint64     // how many slots came before this segment
	first   atom.Int32 // all slots before this one are taken
	next    atom.Pointer[segment]
}

var taken = new(Job)

func (q *futureQueue) full() bool { return q.tail == nil || q.used == len(q.tail.entries) }

// push adds j at the tail, which must not be full. Owner only.
func (q *futureQueue) push(j *Job) {
	q.tail.entries[q.used].Set(j)
	q.used++
}

// makeRoom compacts the queue only if its length has doubled, so its cost per push is constant.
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

// compact replaces the list with a copy of its live entries. A taker that is still in the
// old list does no harm: the claim decides who runs a job, and since the order is kept,
// a withdrawn job still means that nothing live is after it.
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

// length may overstate. Owner only.
func (q *futureQueue) length() int {
	head := q.head.Load()
	return int(q.tail.base-head.base) + q.used - int(head.first.Load())
}

// oldest returns the first slot that is not taken, and its job. That is nil if the queue is empty.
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
		slot, j := q.oldest()
		if j == nil {
			return nil
		}
		before := j.state.Or(claimed)
		if before&dequeued == 0 {
			slot.Store(taken)
		}
		if before&claimed == 0 {
			return j
		}
	}
}

// dropDead removes the dead entries at the head.
func (q *futureQueue) dropDead() {
	for slot, j := q.oldest(); j != nil && j.state.Load()&(claimed|dequeued) == claimed; slot, j = q.oldest() {
		slot.Store(taken)
	}
}

// endsWith reports whether j is the newest entry. Owner only.
func (q *futureQueue) endsWith(j *Job) bool {
	return q.used > 0 && q.tail.entries[q.used-1].Load() == j
}

// pop removes the newest entry, which the owner has just claimed as withdrawn.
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
	// A private stack counts as work, so whoever comes for that finds this too.
	if !w.deque.Undisturbed(w.deque.Depth()) {
		w.finishPush(&j.Task)
	}
	// If abortAndSkipQueued has missed this entry, then this check comes after the abort.
	if !j.KnownLive() && j.Ended() {
		j.skipIfUnclaimed()
	}
	w.checkpoint(&j.Task)
}

// abortAndSkipQueued aborts the root t of a Run, which this goroutine owns, and then empties the pool's
// queues. Waiting for a place in which to skip those futures could mean waiting for unrelated work.
func (t *Task) abortAndSkipQueued() {
	t.returnReservedRefs()
	t.Abort()
	board := &t.env.scheduler.stealList
	board.scan(board.front.Load(), nil, func(w *worker) bool {
		if w != t.worker && w.deque.IsPrivate() {
			fence.Heavy() // its owner pushes with no barrier
		}
		for j := w.futures.claimOldest(); j != nil; j = w.futures.claimOldest() {
			j.launchOrSkip()
		}
		return false
	})
}
