package profile

import (
	"slices"
	"time"
)

// A strandLog has the strands so far, in the order in which they ended. A strand's number is its position in
// that order. Merging changes the indexes of strands, so code outside the log refers to a strand by its number.
type strandLog struct {
	strands []Strand
	owners  []*future // the future that ran each strand; nil for the program, or for a summary of several
	heap    []Allocation
	limit   int
	count   int64  // the number of the next strand
	edges   []Edge // preallocated space for the edges of the next strands

	// These describe the strands that the last merge left, which are at the front of strands.
	numbers []int64         // the number of the first original strand in each
	ends    []time.Duration // when each ends, on unlimited workers
}

// A mark identifies a strand of the log.
type mark struct {
	number int64
	endsAt time.Duration // when the strand ends, on unlimited workers
}

// A link is an edge from a logged strand to one that is not logged yet.
type link struct {
	mark
	kind EdgeKind
}

// index returns the current index of the strand with the given number, or of the summary that contains it. For
// a strand that has yet to end, it returns the last index.
func (l *strandLog) index(number int64) int {
	if back := max(l.count-number, 1); back <= int64(len(l.strands)-len(l.numbers)) {
		return len(l.strands) - int(back)
	}
	i, found := slices.BinarySearch(l.numbers, number)
	if !found {
		i--
	}
	return i
}

// append logs s, with the edges in after.
func (l *strandLog) append(s Strand, owner *future, after []link) mark {
	if len(l.edges) < len(after) {
		l.edges = make([]Edge, max(len(after), 1024))
	}
	s.After, l.edges = l.edges[:len(after):len(after)], l.edges[len(after):]
	var start time.Duration
	for k, from := range after {
		e := Edge{From: l.index(from.number), Kind: from.kind}
		if e.From < len(l.ends) {
			e.Lead = max(l.ends[e.From]-from.endsAt, 0)
		}
		s.After[k], start = e, max(start, from.endsAt)
	}
	if n := len(l.strands); n == cap(l.strands) {
		l.strands = slices.Grow(l.strands, min(3*n, l.limit-n)) // append's slower growth would copy five times as much
	}
	l.strands, l.owners = append(l.strands, s), append(l.owners, owner)
	l.count++
	return mark{l.count - 1, start + s.Cost}
}

// summarise merges strands until the log is at most half full.
func (l *strandLog) summarise(sites []Site) {
	l.markWastedFutures()
	q, starts := (&Profile{Sites: sites, Strands: l.strands, Heap: l.heap}).collapse(l.limit / 2)
	numbers := make([]int64, len(starts))
	for g, first := range starts {
		end := len(l.strands)
		if g+1 < len(starts) {
			end = starts[g+1]
		}
		if numbers[g] = l.count - int64(len(l.strands)-first); first < len(l.numbers) {
			numbers[g] = l.numbers[first]
		}
		owner := l.owners[first]
		if slices.ContainsFunc(l.owners[first:end], func(f *future) bool { return f != owner }) {
			owner = nil
		}
		l.owners[g] = owner
	}
	clear(l.owners[len(starts):])
	clear(l.strands)
	l.strands, l.owners = append(l.strands[:0], q.Strands...), l.owners[:len(starts)]
	l.heap, l.numbers, l.ends = q.Heap, numbers, idealScheduleOf(l.strands).end
}

// markWastedFutures marks as wasted the strands of futures that were aborted, or that only wasted work has
// read. A strand is not wasted if a strand that is not wasted depends on it.
func (l *strandLog) markWastedFutures() {
	needed := make([]bool, len(l.strands))
	until := make([]int, len(l.strands)) // the Until of a wasted successor, plus one; zero if there is none
	for i := len(l.strands) - 1; i >= 0; i-- {
		s, f := &l.strands[i], l.owners[i]
		switch {
		case needed[i]:
			if s.Fate == Wasted {
				s.Fate, s.Until = Kept, 0
			}
		case f == nil:
		case f.aborted:
			s.Fate, s.Until = Wasted, l.index(f.abortedAt)
		case f.read && until[i] > 0:
			s.Fate, s.Until = Wasted, until[i]-1
		case !f.read && f.ancestorAborted:
			s.Fate, s.Until = Wasted, len(l.strands)-1
		}
		for _, e := range s.After {
			if s.Fate == Wasted {
				until[e.From] = s.Until + 1
			} else {
				needed[e.From] = true
			}
		}
	}
}
