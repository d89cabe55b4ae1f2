package profile

import (
	"slices"
	"time"

	"github.com/tarai/tarai/internal/core"
)

// leftmostFirst is the queue of [Default]. It models the scheduler's order of stealing; see
// internal/core/doc.go.
//
// Non-speculative strands go to work-stealing deques. A speculative strand that is ready is pending, and
// becomes eligible once it has waited for a time slice. A worker runs the speculative strands that it has
// itself made ready for one time slice. It then yields if there is a non-speculative strand, or an eligible one
// further left. A worker with no strands of its own takes a non-speculative strand, or else the leftmost
// eligible one, or else the one that has been pending longest.
//
// The simulation tells the queue the time, and which strands have ended. If a user's queue wraps this one, the
// simulation cannot do so. No speculative strand then becomes non-speculative or eligible, but the queue is
// still greedy.
type leftmostFirst struct {
	strands []Strand
	deques  *deques // for non-speculative strands
	speculation
	oldestFirst []bool // for each strand, whether it goes to the deques even if it is speculative

	now, searchBegan time.Duration // searchBegan is when strands were last put while none was pending
	workers          []speculativeWorker
	pending          []bool          // for each strand that is not wasted, whether it is pending
	madeBy           []int16         // for each pending strand, the worker that made it ready
	notYetEligible   []pendingStrand // pending strands, oldest first; some may have been taken
	eligible         serialQueue     // pending strands in serial order; some may have been taken
}

// A speculativeWorker is one worker's state for speculative work.
type speculativeWorker struct {
	own        []int // the strands that it has made ready, newest last; some may have been taken
	sliceBegan time.Duration
}

type pendingStrand struct {
	strand int
	since  time.Duration
}

func newLeftmostFirst(p *Profile, workers int) Queue {
	n := len(p.Strands)
	return &leftmostFirst{
		strands: p.Strands, deques: newDeques(p, workers), speculation: newSpeculation(p.Strands), oldestFirst: inGameTrees(p.Strands),
		workers: make([]speculativeWorker, workers), pending: make([]bool, n), madeBy: make([]int16, n),
	}
}

// inGameTrees marks each stretch of speculative strands that keeps forking after a cut-off, if the discarded
// operand was long enough to become eligible. The scheduler soon steals such work oldest first; see
// internal/core/leftmost_cutoff.go.
func inGameTrees(strands []Strand) []bool {
	marks := make([]bool, len(strands))
	for first := 0; first < len(strands); first++ {
		end, cutOff, keepsForking := first, false, false
		for ; end < len(strands) && strands[end].Fate != Needed; end++ {
			if s := &strands[end]; s.Fate == Wasted {
				cutOff = cutOff || s.Cost >= core.MinSlice
			} else if cutOff && len(s.After) > 0 && s.After[0].Kind == ForkEdge {
				keepsForking = true
			}
		}
		for ; first < end; first++ {
			marks[first] = keepsForking
		}
	}
	return marks
}

func (q *leftmostFirst) sliceLength() time.Duration {
	return core.SliceLength(q.now-q.searchBegan, len(q.workers))
}

func (q *leftmostFirst) Put(worker int, strands []int) {
	if len(q.notYetEligible)+q.eligible.Len() == 0 {
		q.searchBegan = q.now
	}
	w := &q.workers[worker]
	for k, i := range slices.Backward(strands) {
		wasted := q.strands[i].Fate == Wasted
		if q.oldestFirst[i] || !wasted && q.isNonSpeculative(i) {
			q.deques.Put(worker, strands[k:k+1])
			continue
		}
		if !wasted {
			q.pending[i], q.madeBy[i], w.own = true, int16(worker), append(w.own, i)
			q.await(i)
		}
		q.notYetEligible = append(q.notYetEligible, pendingStrand{i, q.now})
	}
}

// strandEnded moves each strand that has become non-speculative to the deque of the worker that made it ready.
func (q *leftmostFirst) strandEnded(strand int) {
	for _, i := range slices.Backward(q.end(strand)) {
		if q.pending[i] {
			q.pending[i] = false
			q.deques.Put(int(q.madeBy[i]), []int{i})
		}
	}
}

func (q *leftmostFirst) isPending(i int) bool {
	return q.pending[i] || q.strands[i].Fate == Wasted && !q.ended[i]
}

func (q *leftmostFirst) Take(worker int) (strand int, ok bool) {
	w := &q.workers[worker]
	if !q.deques.own[worker].empty() {
		return q.deques.Take(worker)
	}
	q.updateEligible()
	for len(w.own) > 0 && !q.pending[w.own[len(w.own)-1]] {
		w.own = w.own[:len(w.own)-1]
	}
	if last := len(w.own) - 1; last >= 0 {
		strand, w.own = w.own[last], w.own[:last]
		if q.now-w.sliceBegan < q.sliceLength() {
			return q.take(strand)
		}
		if len(q.deques.nonEmpty) == 0 && (q.eligible.Len() == 0 || strand <= int(q.eligible.minHeap[0])) {
			w.sliceBegan = q.now
			return q.take(strand)
		}
		q.eligible.push(serialIndex(strand)) // the worker yields
		w.own = w.own[:0]
	}
	w.sliceBegan = q.now
	switch {
	case len(q.deques.nonEmpty) > 0:
		return q.deques.Take(worker)
	case q.eligible.Len() > 0:
		return q.take(int(q.eligible.pop()))
	case len(q.notYetEligible) > 0:
		strand, q.notYetEligible = q.notYetEligible[0].strand, q.notYetEligible[1:]
		return q.take(strand)
	}
	return 0, false
}

func (q *leftmostFirst) take(strand int) (int, bool) {
	q.pending[strand] = false
	return strand, true
}

// updateEligible moves the strands that have waited for a time slice to q.eligible. It also removes taken
// strands from the front of both lists.
func (q *leftmostFirst) updateEligible() {
	for length := q.sliceLength(); len(q.notYetEligible) > 0; q.notYetEligible = q.notYetEligible[1:] {
		if first := q.notYetEligible[0]; q.isPending(first.strand) {
			if q.now-first.since < length {
				break
			}
			q.eligible.push(serialIndex(first.strand))
		}
	}
	for q.eligible.Len() > 0 && !q.isPending(int(q.eligible.minHeap[0])) {
		q.eligible.pop()
	}
}

// A speculation tracks which strands are speculative, as a simulation proceeds.
//
// A strand's head is the first strand of the innermost speculative operand that contains it. The strand is
// non-speculative once its head is. A head is non-speculative once its Until has ended and is itself
// non-speculative.
type speculation struct {
	head           []int32 // by strand; -1 if it has none
	decides        lists   // for each strand, the heads that have it as their Until
	ended          []bool
	nonSpeculative []bool // for each head
	// These list strands by their head, for as long as the head is speculative.
	awaited  map[int32][]int // strands that have been ready
	deciders map[int32][]int // strands that have ended, and are the Until of other heads
}

func newSpeculation(strands []Strand) speculation {
	n := len(strands)
	sp := speculation{
		head: make([]int32, n), ended: make([]bool, n), nonSpeculative: make([]bool, n),
		awaited: map[int32][]int{}, deciders: map[int32][]int{},
	}
	for i := range strands {
		switch s := &strands[i]; {
		case s.Fate == Kept && 0 < s.Until && s.Until < i:
			sp.head[i] = int32(i)
		case s.Fate == Kept && len(s.After) > 0:
			sp.head[i] = sp.head[s.After[0].From]
		default:
			sp.head[i] = -1
		}
	}
	sp.decides = newLists(n, func(add func(key, value int)) {
		for i, head := range sp.head {
			if int(head) == i {
				add(strands[i].Until, i)
			}
		}
	})
	return sp
}

func (sp *speculation) isNonSpeculative(i int) bool {
	return sp.head[i] < 0 || sp.nonSpeculative[sp.head[i]]
}

// await makes end return i when i becomes non-speculative.
func (sp *speculation) await(i int) { sp.awaited[sp.head[i]] = append(sp.awaited[sp.head[i]], i) }

// end notes that a strand has ended. It returns the awaited strands that become non-speculative, in serial
// order.
func (sp *speculation) end(strand int) (promoted []int) {
	if sp.ended[strand] = true; len(sp.decides.of(strand)) == 0 {
		return nil
	}
	if head := sp.head[strand]; !sp.isNonSpeculative(strand) {
		sp.deciders[head] = append(sp.deciders[head], strand)
		return nil
	}
	for todo := []int{strand}; len(todo) > 0; todo = todo[1:] {
		for _, head := range sp.decides.of(todo[0]) {
			sp.nonSpeculative[head] = true
			promoted, todo = append(promoted, sp.awaited[head]...), append(todo, sp.deciders[head]...)
			delete(sp.awaited, head)
			delete(sp.deciders, head)
		}
	}
	slices.Sort(promoted)
	return promoted
}
