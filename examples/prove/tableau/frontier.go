package tableau

// A frontier is what remains to be searched from one tableau: some of the alternatives for its next goal.
type frontier struct {
	rest []*branch // the first of them, in order

	// untried counts the others, which are the last that pushMoves gives. A goal may have a million,
	// so they are listed again when their turn comes, and take no memory until then.
	untried int

	leaves int // the moves not yet tried, here and below; zero once nothing remains
}

// share hands out a quota of leaves from the left, and returns the branches that got some. t is the frontier's tableau.
func (f *frontier) share(quota int, t *tableau) []*branch {
	if listed := f.leaves - f.untried; quota > listed {
		f.sprout(min(quota-listed, f.untried), t)
	}
	n := 0
	for ; quota > 0 && n < len(f.rest); n++ {
		f.rest[n].quota = min(quota, f.rest[n].leaves)
		quota -= f.rest[n].quota
	}
	return f.rest[:n]
}

// sprout makes leaves of the next n untried moves.
func (f *frontier) sprout(n int, t *tableau) {
	t.pushMoves()
	for _, m := range t.moves[len(t.moves)-f.untried:][:n] {
		f.rest = append(f.rest, &branch{move: m, frontier: frontier{leaves: 1}})
	}
	f.untried -= n
	t.moves = t.moves[:0]
}

func countLeaves(branches []*branch) int {
	n := 0
	for _, b := range branches {
		n += b.leaves
	}
	return n
}
