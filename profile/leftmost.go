package profile

import (
	"slices"
	"time"

	"github.com/tarai/tarai/internal/core"
)

// leftmostFirst is the queue of [Default]. Strands that are certain to be needed go to work-stealing deques.
// The others are speculative: a worker keeps to its own for one quantum, and then takes the leftmost that
// has waited for a quantum, or else the one that has waited longest.
//
// The simulation tells it the time, and which strands have ended. If another queue wraps it and hides that,
// nothing speculative ever becomes certain or ripe, and it is still greedy.
type leftmostFirst struct {
	strands []Strand
	certain *deques
	certainty
	oldestFirst []bool // for each strand, whether it goes to the deques although it may be speculative

	now, searchBegan time.Duration
	workers          []speculator
	waiting          []bool // for each speculative strand but the wasted, whether it is in the queue
	madeBy           []int16
	young            []waiter // in the order in which they came
	ripe             earliest
}

// A speculator is one worker's part in speculative work.
type speculator struct {
	own        []int // the strands that it has made ready, newest last; some may have been taken
	sliceBegan time.Duration
}

type waiter struct {
	strand int
	since  time.Duration
}

func newLeftmostFirst(p *Profile, workers int) Queue {
	n := len(p.Strands)
	return &leftmostFirst{
		strands: p.Strands, certain: newDeques(p, workers), certainty: newCertainty(p.Strands), oldestFirst: inGameTrees(p.Strands),
		workers: make([]speculator, workers), waiting: make([]bool, n), madeBy: make([]int16, n),
	}
}

// inGameTrees marks the speculative work that goes on forking after a cut-off that was large enough to ripen.
// The scheduler soon steals such work oldest first; see internal/core/leftmost_cutoff.go.
func inGameTrees(strands []Strand) []bool {
	marks := make([]bool, len(strands))
	for first := 0; first < len(strands); first++ {
		end, cutOff, goesOn := first, false, false
		for ; end < len(strands) && strands[end].Fate != Needed; end++ {
			if s := &strands[end]; s.Fate == Wasted {
				cutOff = cutOff || s.Cost >= core.MinSlice
			} else if cutOff && len(s.After) > 0 && s.After[0].Kind == ForkEdge {
				goesOn = true
			}
		}
		for ; first < end; first++ {
			marks[first] = goesOn
		}
	}
	return marks
}

func (q *leftmostFirst) quantum() time.Duration {
	return core.SliceLength(q.now-q.searchBegan, len(q.workers))
}

func (q *leftmostFirst) Put(worker int, strands []int) {
	if len(q.young)+q.ripe.Len() == 0 {
		q.searchBegan = q.now
	}
	w := &q.workers[worker]
	for k, i := range slices.Backward(strands) {
		wasted := q.strands[i].Fate == Wasted
		if q.oldestFirst[i] || !wasted && q.isCertain(i) {
			q.certain.Put(worker, strands[k:k+1])
			continue
		}
		if !wasted {
			q.waiting[i], q.madeBy[i], w.own = true, int16(worker), append(w.own, i)
			q.await(i)
		}
		q.young = append(q.young, waiter{i, q.now})
	}
}

// strandEnded hands the strands that have become certain to the workers that made them ready.
func (q *leftmostFirst) strandEnded(strand int) {
	for _, i := range slices.Backward(q.end(strand)) {
		if q.waiting[i] {
			q.waiting[i] = false
			q.certain.Put(int(q.madeBy[i]), []int{i})
		}
	}
}

func (q *leftmostFirst) isWaiting(i int) bool {
	return q.waiting[i] || q.strands[i].Fate == Wasted && !q.ended[i]
}

func (q *leftmostFirst) Take(worker int) (strand int, ok bool) {
	w := &q.workers[worker]
	if !q.certain.own[worker].empty() {
		return q.certain.Take(worker)
	}
	q.ripen()
	for len(w.own) > 0 && !q.waiting[w.own[len(w.own)-1]] {
		w.own = w.own[:len(w.own)-1]
	}
	if last := len(w.own) - 1; last >= 0 {
		strand, w.own = w.own[last], w.own[:last]
		if q.now-w.sliceBegan < q.quantum() {
			return q.take(strand)
		}
		if len(q.certain.stocked) == 0 && (q.ripe.Len() == 0 || strand <= int(q.ripe.minHeap[0])) {
			w.sliceBegan = q.now
			return q.take(strand)
		}
		q.ripe.push(serialIndex(strand)) // the worker yields
		w.own = w.own[:0]
	}
	w.sliceBegan = q.now
	switch {
	case len(q.certain.stocked) > 0:
		return q.certain.Take(worker)
	case q.ripe.Len() > 0:
		return q.take(int(q.ripe.pop()))
	case len(q.young) > 0:
		strand, q.young = q.young[0].strand, q.young[1:]
		return q.take(strand)
	}
	return 0, false
}

func (q *leftmostFirst) take(strand int) (int, bool) {
	q.waiting[strand] = false
	return strand, true
}

// ripen moves the strands that have waited for a quantum, and leaves a waiting strand at the front of each list.
func (q *leftmostFirst) ripen() {
	for quantum := q.quantum(); len(q.young) > 0; q.young = q.young[1:] {
		if first := q.young[0]; q.isWaiting(first.strand) {
			if q.now-first.since < quantum {
				break
			}
			q.ripe.push(serialIndex(first.strand))
		}
	}
	for q.ripe.Len() > 0 && !q.isWaiting(int(q.ripe.minHeap[0])) {
		q.ripe.pop()
	}
}

// certainty follows which strands are known to be needed, as a schedule goes on.
//
// A strand's guard is the first strand of the innermost speculative operand that it is in. It is certain once
// its guard is, and a guard is certain once its Until has ended and is itself certain.
type certainty struct {
	guard   []int32 // -1 if there is none
	decides lists   // the guards whose Until each strand is
	ended   []bool
	decided []bool // for each guard
	// These are by guard, until that is decided.
	waiters  map[int32][]int // strands under it that have been ready
	deciders map[int32][]int // strands under it that have ended, and decide others
}

func newCertainty(strands []Strand) certainty {
	n := len(strands)
	c := certainty{
		guard: make([]int32, n), ended: make([]bool, n), decided: make([]bool, n),
		waiters: map[int32][]int{}, deciders: map[int32][]int{},
	}
	for i := range strands {
		switch s := &strands[i]; {
		case s.Fate == Kept && 0 < s.Until && s.Until < i:
			c.guard[i] = int32(i)
		case s.Fate == Kept && len(s.After) > 0:
			c.guard[i] = c.guard[s.After[0].From]
		default:
			c.guard[i] = -1
		}
	}
	c.decides = newLists(n, func(add func(key, value int)) {
		for i, guard := range c.guard {
			if int(guard) == i {
				add(strands[i].Until, i)
			}
		}
	})
	return c
}

func (c *certainty) isCertain(i int) bool { return c.guard[i] < 0 || c.decided[c.guard[i]] }

// await has end return i when that becomes certain.
func (c *certainty) await(i int) { c.waiters[c.guard[i]] = append(c.waiters[c.guard[i]], i) }

// end notes that a strand has ended, and returns the awaited strands that this makes certain, in serial order.
func (c *certainty) end(strand int) (certain []int) {
	if c.ended[strand] = true; len(c.decides.of(strand)) == 0 {
		return nil
	}
	if guard := c.guard[strand]; !c.isCertain(strand) {
		c.deciders[guard] = append(c.deciders[guard], strand)
		return nil
	}
	for pending := []int{strand}; len(pending) > 0; pending = pending[1:] {
		for _, guard := range c.decides.of(pending[0]) {
			c.decided[guard] = true
			certain, pending = append(certain, c.waiters[guard]...), append(pending, c.deciders[guard]...)
			delete(c.waiters, guard)
			delete(c.deciders, guard)
		}
	}
	slices.Sort(certain)
	return certain
}
