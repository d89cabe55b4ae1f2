package main

import (
	"context"
	"slices"

	"github.com/tarai/tarai/examples/prove/given"
)

// search returns wires that negate the three inputs with at most so many NOT gates, or none if it finds that no chain
// of that many will do.
func search(ctx context.Context, nots int) ([]*wire, given.Counts, error) {
	none := new(inversions)
	o, err := given.Run(ctx, func(desk *given.Desk[*wire]) given.Calculus[*wire] {
		return &wiring{desk: desk, none: none, nots: nots}
	}, given.Options{})
	if !o.Solved {
		return nil, o.Counts, err
	}
	return o.Solution.after.outputs(), o.Counts, nil
}

// outputs returns the negations of the inputs under l, or nil unless it has all three.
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

// A wiring is the calculus. Its rules are the gates, and a wire subsumes another that has its table and needs the same
// inversions or more.
type wiring struct {
	desk *given.Desk[*wire]
	none *inversions
	nots int
}

// About what these take.
const wireBytes, inversionsBytes = 80, 2100

func (s *wiring) Seed() {
	for _, t := range inputs {
		s.desk.Offer(&wire{table: t, after: s.none}, 0, wireBytes)
	}
}

func (s *wiring) Infer(w *wire) {
	if w.after.length < s.nots {
		s.conclude(^w.table, w.after, not, w, nil)
	}
	for l := w.after; l != nil; l = l.shorter {
		s.combine(w, l, w.after)
	}
	w.after.eachExtension(func(l *inversions) { s.combine(w, l, l) })
}

// combine joins w with each wire of a list that was given before it.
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

// Recheck repeats the whole test, which is a few loads.
func (s *wiring) Recheck(w *wire, _ int) bool {
	if w.after.find(w.table) != nil {
		s.desk.Subsumed()
		return false
	}
	return true
}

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

func (s *wiring) Activate(w *wire) { w.after.active.Append(w) }

func (s *wiring) BackSubsume(w *wire) {
	w.after.eachExtension(func(l *inversions) {
		if old := l.kept[w.table].Load(); old != nil && w.Follows(&old.Entry) {
			s.desk.Delete(old)
		}
	})
}

func (s *wiring) BackRewrite(*wire) {}
