package profile

import (
	"slices"
	"time"
)

// Collapse returns a profile with at most limit strands, and at least one, in which neighbouring strands have
// been merged into summaries. Its work, span and waste are those of p.
//
// Which strands are merged depends only on the shape of the graph, not on their costs.
func (p *Profile) Collapse(limit int) *Profile {
	q, _ := p.collapse(max(limit, 1))
	return q
}

// collapse is Collapse that also returns the index in p at which each new strand begins.
//
// Each group of merged strands is contiguous in serial order, so merging cannot make a cycle. If possible, a
// group runs from one strand of a function to a later strand of the same function. It then has one entry and
// one exit, and the graph gains no false dependence. Where futures or a deep recursion leave too few such
// groups, any contiguous strands are merged, and Edge.Lead keeps the span exact.
func (p *Profile) collapse(limit int) (*Profile, []int) {
	next := nextStrands(p.Strands)
	starts := groups(p.Strands, next, limit)
	m := merger{
		idealSchedule: idealScheduleOf(p.Strands), next: next,
		group: make([]int, len(p.Strands)), ends: make([]time.Duration, len(starts)),
		edgeAt: make([]int, len(starts)), shareAt: make([]int, len(p.Sites)),
	}
	bounds := append(starts, len(p.Strands)) //nolint:gocritic // starts keeps its length
	for g := range starts {
		for i := bounds[g]; i < bounds[g+1]; i++ {
			m.group[i] = g
		}
	}
	q := &Profile{Sites: p.Sites, Strands: make([]Strand, len(starts)), Shallow: p.Shallow}
	for g := range starts {
		q.Strands[g] = m.merge(bounds[g], bounds[g+1])
	}
	q.Heap = foldHeap(p.Heap, m.group)
	return q, starts
}

// nextStrands returns, for each strand, the index of the next strand of the same function, or zero.
func nextStrands(strands []Strand) []int {
	next := make([]int, len(strands))
	for i := range strands {
		for _, e := range strands[i].After {
			if e.Kind == NextEdge {
				next[e.From] = i
			}
		}
	}
	return next
}

// groups divides the strands into at most limit groups, and returns the index at which each begins.
func groups(strands []Strand, next []int, limit int) (starts []int) {
	before := make([]int64, len(strands)+1)
	for i := range strands {
		before[i+1] = before[i] + strands[i].count()
	}
	cut := func(size int64, anywhere bool) bool {
		starts = starts[:0]
		for first := 0; first < len(strands) && len(starts) <= limit; {
			starts = append(starts, first)
			last := first
			for next[last] != 0 && before[next[last]+1]-before[first] <= size {
				last = next[last]
			}
			for anywhere && last+1 < len(strands) && before[last+2]-before[first] <= size {
				last++
			}
			first = last + 1
		}
		return len(starts) <= limit
	}
	even := before[len(strands)]/int64(limit) + 1
	for size := int64(1); size <= 32*even; size *= 2 {
		if cut(size, false) {
			return starts
		}
	}
	for size := even; !cut(size, true); {
		size *= 2
	}
	return starts
}

// A merger turns each group into one strand, in serial order.
type merger struct {
	idealSchedule
	next  []int           // see nextStrands
	group []int           // the group of each old strand
	ends  []time.Duration // when each group so far ends, on unlimited workers

	// These have the index of each group in the edges being built, and of each site in the shares being built.
	// They are never cleared, so an entry must be checked against the list.
	edgeAt, shareAt []int
}

// merge returns the strand that stands for the old strands from lo up to hi.
func (m *merger) merge(lo, hi int) Strand {
	top := m.lastToEnd(lo, hi)
	wasted := top < 0
	if wasted {
		top = hi - 1
	}
	s := m.strands[top]
	s.After, s.Until = nil, m.group[s.Until]
	var entry time.Duration
	for i := lo; i < hi; i++ {
		for _, e := range m.strands[i].After {
			if e.From < lo && (wasted || m.strands[i].Fate != Wasted) {
				entry = max(entry, m.departure(e))
				s.After = m.addEdge(s.After, e)
			}
		}
	}
	m.ends[m.group[lo]] = max(m.end[top], entry)
	if hi-lo == 1 {
		return s
	}

	sum := &Summary{Span: max(m.end[top]-entry, 0)}
	var total Times
	charge := func(site int, t Times) {
		at := &m.shareAt[site]
		if *at >= len(sum.Shares) || sum.Shares[*at].Site != site {
			*at, sum.Shares = len(sum.Shares), append(sum.Shares, Share{Site: site})
		}
		sum.Shares[*at].add(t)
		total.add(t)
	}
	for i := lo; i < hi; i++ {
		sum.Strands += m.strands[i].count()
		m.chargeWork(i, charge)
	}
	m.chargePath(top, lo, entry, func(int) {}, charge)
	sum.Serial = min(m.serial(lo, hi), sum.Span, total.Work)

	first := m.strands[lo]
	s.Site, s.Depth, s.Cost, s.Waits, s.Summary = first.Site, first.Depth, total.Work, false, sum
	if wasted {
		s.Cost = total.Wasted
	} else if s.Until = 0; first.Fate != Wasted {
		s.Fate, s.Until = first.Fate, m.group[first.Until]
	}
	return s
}

// addEdge adds the old edge e to edges, or combines it with the edge from the same group if there is one.
func (m *merger) addEdge(edges []Edge, e Edge) []Edge {
	from := m.group[e.From]
	lead := max(m.ends[from]-m.departure(e), 0)
	at := &m.edgeAt[from]
	if *at < len(edges) && edges[*at].From == from {
		old := &edges[*at]
		old.Kind, old.Lead = min(old.Kind, e.Kind), min(old.Lead, lead)
		return edges
	}
	*at = len(edges)
	return append(edges, Edge{From: from, Kind: e.Kind, Lead: lead})
}

// serial returns the time that a group's outermost function computes outside its forks.
func (m *merger) serial(lo, hi int) (sum time.Duration) {
	for i := lo; i < hi; i++ {
		if slices.ContainsFunc(m.strands[i].After, func(e Edge) bool { return e.Kind == ReadEdge }) {
			return 0 // a future may run in parallel with any of it
		}
	}
	for i := lo; ; i = m.next[i] {
		if s := &m.strands[i]; s.Summary != nil {
			sum += s.Summary.Serial
		} else if !s.Waits {
			sum += s.Cost
		}
		if m.next[i] == 0 || m.next[i] >= hi {
			return sum
		}
	}
}
