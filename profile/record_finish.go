package profile

import (
	"cmp"
	"slices"
)

// finishProgram ends the program's thread and returns the profile. The profile is a copy, because detached
// futures may still be adding to the log.
func (t *thread) finishProgram(result any) *Profile {
	now := t.enter()
	defer t.r.Unlock()
	r := t.r
	t.hold(0, t.size(result, 0))
	t.release()
	last := t.endLastStrand(now)
	r.rescale()
	r.countElided()
	r.setSharing()
	r.heap = r.memory.closeUnused(r.heap, &r.strandLog, true)
	r.markWastedFutures()
	if r.finished = true; r.contention.timer != nil {
		r.contention.timer.Stop()
	}
	p := &Profile{Sites: r.sites.list, Strands: r.strands, Heap: r.heap, Shallow: r.shallow}
	return p.renumber(serialOrder(p.Strands, r.index(last.number)), siteOrder(p.Sites))
}

// serialOrder lists the strands in the order of the serial program, whatever order the futures happened to end
// in. First come the strands that the last strand depends on, depth first, and then the futures that nobody
// read. A wasted strand comes right after the strand that aborts it.
func serialOrder(strands []Strand, last int) []int {
	order, position := make([]int, 0, len(strands)), make([]int, len(strands))
	entered := make([]bool, len(strands))
	type visit struct{ strand, edge int }
	var stack []visit
	add := func(root int) {
		if !entered[root] {
			entered[root], stack = true, append(stack, visit{root, 0})
		}
		for len(stack) > 0 {
			v := &stack[len(stack)-1]
			if after := strands[v.strand].After; v.edge == len(after) {
				position[v.strand], order, stack = len(order), append(order, v.strand), stack[:len(stack)-1]
			} else if from := after[v.edge].From; entered[from] {
				v.edge++
			} else {
				entered[from], stack = true, append(stack, visit{from, 0})
			}
		}
	}
	add(last)
	next := nextStrands(strands)
	forks := newLists(len(strands), func(add func(key, value int)) {
		for i := range strands {
			if after := strands[i].After; len(after) > 0 && !entered[i] && after[0].Kind == ForkEdge {
				add(after[0].From, i)
			}
		}
	})
	for k := 0; k < len(order); k++ { //nolint:intrange // order grows in the loop
		for _, first := range forks.of(order[k]) {
			end := int(first)
			for !entered[end] && next[end] != 0 {
				end = next[end]
			}
			add(end)
		}
	}
	for i := range strands {
		add(i)
	}

	for _, i := range order {
		if s := &strands[i]; s.Fate == Wasted {
			position[i] = min(position[i], position[s.Until])
			for _, e := range s.After {
				position[i] = max(position[i], position[e.From])
			}
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(position[a], position[b]) })
	return order
}

// siteOrder keeps the program's own site first, and sorts the others.
func siteOrder(sites []Site) []int {
	order := inOrder(len(sites))
	slices.SortFunc(order[1:], func(i, j int) int {
		a, b := sites[i], sites[j]
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Call, b.Call), cmp.Compare(a.Function, b.Function))
	})
	return order
}

// renumber returns a copy of p with its strands and sites in the given orders.
func (p *Profile) renumber(strands, sites []int) *Profile {
	strandAt, siteAt := inverse(strands), inverse(sites)
	q := &Profile{Shallow: p.Shallow, Strands: make([]Strand, 0, len(strands))}
	for _, i := range sites {
		q.Sites = append(q.Sites, p.Sites[i])
	}
	for _, i := range strands {
		s := p.Strands[i]
		s.Site, s.Until, s.After = siteAt[s.Site], strandAt[s.Until], append([]Edge(nil), s.After...)
		for k := range s.After {
			s.After[k].From = strandAt[s.After[k].From]
		}
		if s.Summary != nil {
			s.Summary = new(*s.Summary)
			s.Summary.Shares = slices.Clone(s.Summary.Shares)
			for k := range s.Summary.Shares {
				s.Summary.Shares[k].Site = siteAt[s.Summary.Shares[k].Site]
			}
		}
		q.Strands = append(q.Strands, s)
	}
	moved := slices.Clone(p.Heap)
	for k, a := range moved {
		a.Site, a.By, a.Users = siteAt[a.Site], strandAt[a.By], slices.Clone(a.Users)
		for u := range a.Users {
			a.Users[u] = strandAt[a.Users[u]]
		}
		moved[k] = a
	}
	q.Heap = foldHeap(moved, inOrder(len(strands))) // this merges allocations with the same site and lifetime
	return q
}

// inOrder returns the identity permutation of n elements.
func inOrder(n int) []int {
	order := make([]int, n)
	for i := range order {
		order[i] = i
	}
	return order
}

// inverse returns the inverse of a permutation.
func inverse(order []int) []int {
	at := make([]int, len(order))
	for position, i := range order {
		at[i] = position
	}
	return at
}
