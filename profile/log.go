package profile

import (
	"slices"
	"time"
)

// A log is the strands so far, in the order in which they ended. Summarising moves them,
// so they are known outside by their numbers in that order.
type log struct {
	strands []Strand
	owners  []*future // of each strand; nil for the program's own, or a summary of several
	heap    []Allocation
	limit   int
	count   int64  // the next number
	edges   []Edge // room for those of the next strands

	// These are for the strands that were there at the last summarising.
	numbers []int64 // with which each begins
	ends    []time.Duration
}

// A mark is the end of a strand.
type mark struct {
	number int64
	depth  time.Duration // when it is, on unlimited workers
}

// A link is an edge to a strand that is not logged yet.
type link struct {
	mark
	kind EdgeKind
}

// index returns where a strand is now. One that has yet to end counts as the last.
func (l *log) index(number int64) int {
	if back := max(l.count-number, 1); back <= int64(len(l.strands)-len(l.numbers)) {
		return len(l.strands) - int(back)
	}
	i, found := slices.BinarySearch(l.numbers, number)
	if !found {
		i--
	}
	return i
}

func (l *log) append(s Strand, owner *future, after []link) mark {
	if len(l.edges) < len(after) {
		l.edges = make([]Edge, max(len(after), 1024))
	}
	s.After, l.edges = l.edges[:len(after):len(after)], l.edges[len(after):]
	var start time.Duration
	for k, from := range after {
		e := Edge{From: l.index(from.number), Kind: from.kind}
		if e.From < len(l.ends) {
			e.Lead = max(l.ends[e.From]-from.depth, 0)
		}
		s.After[k], start = e, max(start, from.depth)
	}
	if n := len(l.strands); n == cap(l.strands) {
		l.strands = slices.Grow(l.strands, min(3*n, l.limit-n)) // append would copy it all five times
	}
	l.strands, l.owners = append(l.strands, s), append(l.owners, owner)
	l.count++
	return mark{l.count - 1, start + s.Cost}
}

// summarise halves the log.
func (l *log) summarise(sites []Site) {
	l.settleFates()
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
	l.heap, l.numbers, l.ends = q.Heap, numbers, depthsOf(l.strands).end
}

// settleFates marks as wasted the strands of futures that were aborted, or read only by
// wasted work, unless something that is not wasted depends on them.
func (l *log) settleFates() {
	needed := make([]bool, len(l.strands))
	until := make([]int, len(l.strands)) // one more than that of a wasted successor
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
		case !f.read && f.cutShort:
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
