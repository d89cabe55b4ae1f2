package main

import (
	"context"
	"slices"

	"github.com/tarai/tarai/examples/prove/given"
)

// search returns three wires that negate the three inputs and use at most nots NOT gates. It returns nil if
// there is no such circuit in which each NOT depends on the one before.
func search(ctx context.Context, nots int) ([]*wire, given.Counts, error) {
	none := new(inversions) // the empty list, which is the root of the tree of inversions
	o, err := given.Run(ctx, func(desk *given.Desk[*wire]) given.Calculus[*wire] {
		return &wiring{desk: desk, none: none, nots: nots}
	}, given.Options{})
	if !o.Solved {
		return nil, o.Counts, err
	}
	return o.Solution.after.outputs(), o.Counts, nil
}

// outputs returns the wires that negate the three inputs and can be used under l. It returns nil if any of the
// three is missing.
func (l *inversions) outputs() []*wire {
	var outputs []*wire
	for _, t := range inputs {
		w := l.find(^t)
		if w == nil {
			return nil
		}
		outputs = append(outputs, w)
	}
	return outputs
}

// A wiring is the puzzle's [given.Calculus]. Its inference rules are the gates. One wire subsumes another if
// both have the same table, and the first wire's inversions are a prefix of the second's.
type wiring struct {
	desk *given.Desk[*wire]
	none *inversions
	nots int // how many NOT gates are allowed
}

// The approximate sizes of a wire and of an inversions, for the limit on memory.
const wireBytes, inversionsBytes = 80, 2100

// Seed offers the three inputs.
func (s *wiring) Seed() {
	for _, t := range inputs {
		s.desk.Offer(&wire{table: t, after: s.none}, 0, wireBytes)
	}
}

// Infer negates w, if a NOT gate is left, and joins w with every compatible wire that was given earlier.
func (s *wiring) Infer(w *wire) {
	if w.after.length < s.nots {
		s.conclude(^w.table, w.after, not, w, nil)
	}
	for l := w.after; l != nil; l = l.shorter {
		s.combine(w, l, w.after)
	}
	w.after.eachExtension(func(l *inversions) { s.combine(w, l, l) })
}

// combine joins w, by AND and by OR, with each wire of partners that was given before w. The new wires depend on
// the inversions in after.
func (s *wiring) combine(w *wire, partners, after *inversions) {
	for _, other := range partners.active.All() {
		if other.Turn() >= w.Turn() || !s.desk.Spend(8) {
			return
		}
		if !other.Deleted() {
			s.conclude(w.table&other.table, after, and, other, w)
			s.conclude(w.table|other.table, after, or, other, w)
		}
	}
}

// conclude offers the wire that gate g makes of a and b, unless a kept wire subsumes it.
func (s *wiring) conclude(t table, after *inversions, g gate, a, b *wire) {
	if s.desk.Generated(); after.find(t) != nil {
		s.desk.Subsumed()
		return
	}
	w := &wire{table: t, after: after, gate: g, operands: [2]*wire{a, b}, gates: 1 + a.gates}
	if g == not {
		w.after = &inversions{shorter: after, length: after.length + 1}
		s.desk.Charge(inversionsBytes)
	} else {
		w.gates += b.gates
	}
	s.desk.Offer(w, w.gates, wireBytes)
}

// Recheck repeats the whole subsumption test, because that costs only a few loads.
func (s *wiring) Recheck(w *wire, _ int) bool {
	if w.after.find(w.table) != nil {
		s.desk.Subsumed()
		return false
	}
	return true
}

// Keep adds w to the index of kept wires, and ends the search if w is the last output that was missing.
func (s *wiring) Keep(w *wire) (rewrites bool) {
	w.after.kept[w.table].Store(w)
	if w.gate == not {
		w.after.shorter.longer.Append(w.after)
	}
	solveIfComplete := func(l *inversions) {
		if l.outputs() != nil {
			s.desk.Solve(&wire{after: l})
		}
	}
	if slices.Contains(inputs[:], ^w.table) {
		solveIfComplete(w.after)
		w.after.eachExtension(solveIfComplete)
	}
	return false
}

// Activate makes w available as an operand for the wires that are given later.
func (s *wiring) Activate(w *wire) { w.after.active.Append(w) }

// BackSubsume deletes the older wires that have the table of w and need more inversions.
func (s *wiring) BackSubsume(w *wire) {
	w.after.eachExtension(func(l *inversions) {
		if old := l.kept[w.table].Load(); old != nil && w.Follows(&old.Entry) {
			s.desk.Delete(old)
		}
	})
}

// BackRewrite does nothing, because one wire never simplifies another.
func (s *wiring) BackRewrite(*wire) {}
