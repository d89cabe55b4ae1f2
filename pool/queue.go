package pool

import (
	"math"
	"slices"
)

// A rank is a unit's position in the order of work.
type rank struct {
	priority int
	seq      uint64 // a sequence number; among equal priorities, the lower goes first
}

// noRank is the front of an empty queue. It comes after the rank of any unit.
var noRank = rank{math.MinInt, math.MaxUint64}

func (r rank) before(s rank) bool {
	return r.priority > s.priority || r.priority == s.priority && r.seq < s.seq
}

// noPriority is the value of worker.top or run.sharedTop when there is no unit.
const noPriority = math.MinInt64

// asTop returns r as a value for worker.top or run.sharedTop. The rank of a unit never gives noPriority.
func (r rank) asTop() int64 {
	if r == noRank {
		return noPriority
	}
	return max(int64(r.priority), noPriority+1)
}

type entry[U any] struct {
	rank
	unit U
}

// A queue is a priority queue that holds units by value. It has two parts, a sorted slice and a heap. A unit goes
// in the slice, in constant time, if it belongs at the back, as when all priorities are equal, or near the front,
// as in a depth-first search. Any other unit goes in the heap.
type queue[U any] struct {
	sorted []entry[U] // the units are sorted[head:]
	head   int
	heap   []entry[U]
}

const (
	arity      = 4    // of the heap, so that a node's children share a cache line or two if units are small
	nearFront  = 4    // how many units push will move in order to insert into the sorted slice
	largeQueue = 1024 // above this length, a queue avoids copying its units and gives back unused memory
)

func (q *queue[U]) len() int { return len(q.sorted) - q.head + len(q.heap) }

// front returns the rank of the first unit, or noRank.
func (q *queue[U]) front() rank {
	r := noRank
	if len(q.heap) > 0 {
		r = q.heap[0].rank
	}
	if q.head < len(q.sorted) && q.sorted[q.head].before(r) {
		r = q.sorted[q.head].rank
	}
	return r
}

func (q *queue[U]) push(e entry[U]) {
	switch n := len(q.sorted); {
	case n == q.head || q.sorted[n-1].before(e.rank):
		if n == cap(q.sorted) && q.head > n/2 {
			q.reallocate(0)
		}
		q.sorted = append(q.sorted, e)
	case !q.sorted[min(q.head+nearFront, n-1)].before(e.rank) && (q.head > 0 || n < largeQueue):
		if q.head == 0 {
			q.reallocate(n)
		}
		q.head--
		i := q.head
		for ; q.sorted[i+1].before(e.rank); i++ {
			q.sorted[i] = q.sorted[i+1]
		}
		q.sorted[i] = e
	default:
		i := len(q.heap)
		q.heap = append(q.heap, e)
		for ; i > 0 && e.before(q.heap[(i-1)/arity].rank); i = (i - 1) / arity {
			q.heap[i] = q.heap[(i-1)/arity]
		}
		q.heap[i] = e
	}
}

// reallocate moves the sorted units to a new array. It leaves room for before units in front of them, and for as
// many as there are behind them.
func (q *queue[U]) reallocate(before int) {
	units := q.sorted[q.head:]
	q.sorted, q.head = append(make([]entry[U], before, before+2*len(units)+16), units...), before
}

// pop removes the first unit. There must be one.
func (q *queue[U]) pop() entry[U] {
	if q.head == len(q.sorted) || len(q.heap) > 0 && q.heap[0].before(q.sorted[q.head].rank) {
		return q.popHeap()
	}
	e := q.sorted[q.head]
	q.sorted[q.head] = entry[U]{}
	if q.head++; cap(q.sorted) > 4*largeQueue && len(q.sorted)-q.head < cap(q.sorted)/8 {
		q.reallocate(0)
	} else if q.head == len(q.sorted) {
		q.head = cap(q.sorted) / 2
		q.sorted = q.sorted[:q.head]
	}
	return e
}

func (q *queue[U]) popHeap() entry[U] {
	n := len(q.heap) - 1
	first, last, h := q.heap[0], q.heap[n], q.heap[:n]
	i := 0
	for child := 1; child < n; child = arity*i + 1 {
		best := child
		for c := child + 1; c < min(child+arity, n); c++ {
			if h[c].before(h[best].rank) {
				best = c
			}
		}
		if !h[best].before(last.rank) {
			break
		}
		h[i], i = h[best], best
	}
	q.heap[i] = last
	q.heap[n] = entry[U]{}
	q.heap = trim(h)
	return first
}

// trim gives back the memory of a heap that was once much longer.
func trim[U any](s []entry[U]) []entry[U] {
	if cap(s) > largeQueue && len(s) < cap(s)/8 {
		return append(make([]entry[U], 0, 2*len(s)), s...)
	}
	return s
}

// remove removes the units for which drop returns true.
func (q *queue[U]) remove(drop func(U) bool) {
	old := *q
	*q = queue[U]{}
	for _, e := range slices.Concat(old.sorted[old.head:], old.heap) {
		if !drop(e.unit) {
			q.push(e)
		}
	}
}
