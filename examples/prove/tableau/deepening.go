package tableau

import "context"

// A level is one strategy under one bound. Workers only read it; it changes between turns.
type level struct {
	strategy
	matrix *Matrix
	bound  int32
}

func (l *level) starts() []move { return l.matrix.starts[l.start] }

// A deepening is one strategy's search under ever larger bounds, which can be paused and resumed.
type deepening struct {
	level   *level
	tableau *tableau // empty between turns
	root    branch   // of this level; it has no move
	spent   tally    // on all levels, but with only the limits that this one has met
	ended   bool
}

func newDeepening(m *Matrix, s strategy) *deepening {
	l := &level{strategy: s, matrix: m, bound: 1}
	return &deepening{level: l, tableau: newTableau(l, 0)}
}

// runUntil searches, in turns of the given effort, until its effort in all reaches target. It reports true if it has
// settled the problem, by a proof or by a complete search that found none.
func (d *deepening) runUntil(ctx context.Context, target, turn int64) (settled bool, err error) {
	for !d.ended && d.spent.effort < target {
		d.root.allowance, d.root.spent = turn, tally{bounded: d.spent.bounded}
		if err := d.root.exploreMoves(ctx, d.tableau); err != nil {
			return false, err
		}
		d.spent.add(&d.root.spent)
		switch {
		case d.root.proof != nil:
			return true, nil
		case d.root.paused != nil:
		case d.spent.bounded:
			d.level.bound++
			d.spent.bounded, d.spent.truncated = false, false
		default:
			d.ended = true
			return d.level.complete() && !d.spent.truncated, nil
		}
	}
	return false, nil
}
