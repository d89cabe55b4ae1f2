package tableau

import "context"

// A level is one strategy with one bound. It changes only between turns, so workers can read it freely.
type level struct {
	strategy
	matrix *Matrix
	bound  int32
}

func (l *level) starts() []move { return l.matrix.starts[l.start] }

// A deepening is one strategy's iterative deepening: a search under ever larger bounds. It can be paused and
// resumed.
type deepening struct {
	level   *level
	tableau *tableau // empty between turns
	root    branch   // the root of the current level; it has no move
	spent   counters // the totals over all levels, but bounded and truncated are for the current level only
	ended   bool
}

func newDeepening(m *Matrix, s strategy) *deepening {
	l := &level{strategy: s, matrix: m, bound: 1}
	return &deepening{level: l, tableau: newTableau(l, 0)}
}

// runUntil searches until the strategy's total effort reaches target, in turns that are each allowed an effort
// of turn. It reports true if it has settled the problem, by a proof or by a complete search that found none.
func (d *deepening) runUntil(ctx context.Context, target, turn int64) (settled bool, err error) {
	for !d.ended && d.spent.effort < target {
		d.root.allowance, d.root.spent = turn, counters{bounded: d.spent.bounded}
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
