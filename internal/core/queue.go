package core

import "github.com/tarai/tarai/internal/atom"

// queue holds the futures that one worker has made. Its owner adds and removes at
// the tail; anyone takes from the head, oldest first.
//
// It is a list of arrays that are never resized or reused. A slot goes from nil to
// a job by the owner's store, and leaves that state by one compare-and-swap: back
// to nil if the owner wins, to taken, for good, if a taker does. So the slots
// always read taken* job* nil*, and each entry is removed exactly once.
//
// Taking an entry is not the right to run it: a reader or Abort may have claimed
// the job where it stood. Such dead entries are cleared out in passing.
type queue struct {
	head atom.Pointer[segment]

	// The owner's alone.
	tail      *segment
	used      int // slots of tail that are not nil
	compactAt int // the length that calls for the next one
}

type segment struct {
	slots []atom.Pointer[Job]
	base  uint64     // how many slots came before this segment
	first atom.Int32 // all slots before this one are taken
	next  atom.Pointer[segment]
}

var taken = new(Job)

// push adds j at the tail. Owner only.
func (q *queue) push(j *Job) {
	if q.tail == nil || q.used == len(q.tail.slots) {
		q.grow()
	}
	q.tail.slots[q.used].Store(j)
	q.used++
}

func (q *queue) grow() {
	last := q.tail
	if last == nil {
		q.tail = &segment{slots: make([]atom.Pointer[Job], minSegment)}
		q.head.Store(q.tail)
		return
	}
	size := len(last.slots)
	q.tail, q.used = &segment{slots: make([]atom.Pointer[Job], min(2*size, maxSegment)), base: last.base + uint64(size)}, 0
	last.next.Store(q.tail)
}

// oldest returns the first slot that is not taken, and what was in it.
func (q *queue) oldest() (*atom.Pointer[Job], *Job) {
	for seg := q.head.Load(); seg != nil; seg = q.head.Load() {
		i := seg.first.Load()
		if int(i) == len(seg.slots) {
			next := seg.next.Load()
			if next == nil {
				break
			}
			q.head.CompareAndSwap(seg, next)
			continue
		}
		if j := seg.slots[i].Load(); j != taken {
			return &seg.slots[i], j
		}
		seg.first.CompareAndSwap(i, i+1)
	}
	return nil, nil
}

func (q *queue) empty() bool {
	_, j := q.oldest()
	return j == nil
}

// take removes the oldest entry, dead or alive.
func (q *queue) take() *Job {
	for {
		slot, j := q.oldest()
		if j == nil || slot.CompareAndSwap(j, taken) {
			return j
		}
	}
}

// claimOldest removes and claims the oldest live entry.
func (q *queue) claimOldest() *Job {
	for {
		if j := q.take(); j == nil || j.claim() {
			return j
		}
	}
}

// dropDead removes the dead entries at the head.
func (q *queue) dropDead() {
	for slot, j := q.oldest(); j != nil && j.state.Load()&claimed != 0; slot, j = q.oldest() {
		slot.CompareAndSwap(j, taken)
	}
}

// length may overstate. Owner only.
func (q *queue) length() int {
	if q.tail == nil {
		return 0
	}
	head := q.head.Load()
	return int(q.tail.base-head.base) + q.used - int(head.first.Load())
}

// forget removes the claimed job j, if it is the newest entry. Owner only.
func (q *queue) forget(j *Job) {
	if q.used > 0 && q.tail.slots[q.used-1].CompareAndSwap(j, nil) {
		q.used--
	}
}

// enqueue adds j to w's queue. Owner only.
func (w *Worker) enqueue(j *Job) {
	if q := &w.futures; q.tail != nil && q.used == len(q.tail.slots) && q.length() >= q.compactAt {
		w.compact()
	}
	w.publish(j)
}

func (w *Worker) publish(j *Job) {
	w.futures.push(j)
	// A private stack counts as work, so whoever comes for that finds this too.
	if !w.undisturbed(w.Depth()) {
		w.Share(&j.Task)
	}
	// Run aborts its root and then empties the queues. If it has missed this
	// entry, then this check comes after the abort.
	if !j.Clean() && j.Ended() {
		j.skipIfUnclaimed()
	}
}

// compact cycles the queue once, leaving out the dead entries. It is called when
// the length has doubled, so its cost per push is constant.
func (w *Worker) compact() {
	q := &w.futures
	live := 0
	for n := q.length(); n > 0; n-- {
		j := q.take()
		if j == nil {
			break
		}
		if j.state.Load()&claimed == 0 {
			w.publish(j)
			live++
		}
	}
	q.compactAt = 2*live + maxSegment
}
