package pool

import (
	"math"
	"slices"
)

// A rank is a unit's place in the order of work.
type rank struct {
	priority int
	ticket   uint64 // among equal priorities, the lower goes first
}

// noRank comes after that of any unit.
var noRank = rank{math.MinInt, math.MaxUint64}

func (r rank) before(s rank) bool {
	return r.priority > s.priority || r.priority == s.priority && r.ticket < s.ticket
}

type entry[U any] struct {
	rank
	unit U
}

// A queue holds units by value, in order of rank. Those that belong at the back of its
// line, as all of one priority do, or near the front, as in a depth-first search, wait there
// and cost constant time. The others are in a heap.
type queue[U any] struct {
	line []entry[U] // in order, from head on
	head int
	heap []entry[U]
}

const (
	arity     = 4 // so that the children of small units share a cache line or two
	nearFront = 4
	roomy     = 1024
)

func (q *queue[U]) len() int { return len(q.line) - q.head + len(q.heap) }

func (q *queue[U]) front() rank {
	r := noRank
	if len(q.heap) > 0 {
		r = q.heap[0].rank
	}
	if q.head < len(q.line) && q.line[q.head].before(r) {
		r = q.line[q.head].rank
	}
	return r
}

func (q *queue[U]) push(e entry[U]) {
	switch n := len(q.line); {
	case n == q.head || q.line[n-1].before(e.rank):
		if n == cap(q.line) && q.head > n/2 {
			q.shift(0)
		}
		q.line = append(q.line, e)
	case !q.line[min(q.head+nearFront, n-1)].before(e.rank) && (q.head > 0 || n < roomy):
		if q.head == 0 {
			q.shift(n)
		}
		q.head--
		i := q.head
		for ; q.line[i+1].before(e.rank); i++ {
			q.line[i] = q.line[i+1]
		}
		q.line[i] = e
	default:
		i := len(q.heap)
		q.heap = append(q.heap, e)
		for ; i > 0 && e.before(q.heap[(i-1)/arity].rank); i = (i - 1) / arity {
			q.heap[i] = q.heap[(i-1)/arity]
		}
		q.heap[i] = e
	}
}

// shift moves the line to a new array, with room for as many again behind it, and some before.
func (q *queue[U]) shift(before int) {
	line := q.line[q.head:]
	q.line, q.head = append(make([]entry[U], before, before+2*len(line)+16), line...), before
}

// pop removes the first unit. There must be one.
func (q *queue[U]) pop() entry[U] {
	if q.head == len(q.line) || len(q.heap) > 0 && q.heap[0].before(q.line[q.head].rank) {
		return q.popHeap()
	}
	e := q.line[q.head]
	q.line[q.head] = entry[U]{}
	if q.head++; cap(q.line) > 4*roomy && len(q.line)-q.head < cap(q.line)/8 {
		q.shift(0)
	} else if q.head == len(q.line) {
		q.head = cap(q.line) / 2
		q.line = q.line[:q.head]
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
	if cap(s) > roomy && len(s) < cap(s)/8 {
		return append(make([]entry[U], 0, 2*len(s)), s...)
	}
	return s
}

// remove takes out the units for which gone is true.
func (q *queue[U]) remove(gone func(U) bool) {
	old := *q
	*q = queue[U]{}
	for _, e := range slices.Concat(old.line[old.head:], old.heap) {
		if !gone(e.unit) {
			q.push(e)
		}
	}
}
