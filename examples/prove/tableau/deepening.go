package tableau

import "context"

// A level is one strategy under one bound. Workers only read it; it changes between passes.
type level struct {
	strategy
	grain
	matrix  *Matrix
	bound   int32
	bounded bool // an earlier pass has met the bound
}

func (l *level) starts() []move { return l.matrix.starts[l.start] }

// A deepening is one strategy's search under ever larger bounds, which can be paused and resumed.
type deepening struct {
	level     *level
	tableau   *tableau // empty between passes
	root      branch   // what remains of this level; it has no move
	truncated bool     // this level has met a fixed limit
	spent     tally    // on all levels
	ended     bool
}

func newDeepening(m *Matrix, s strategy, g grain) *deepening {
	d := &deepening{level: &level{strategy: s, grain: g, matrix: m}}
	d.tableau = newTableau(d.level)
	d.deepen()
	return d
}

func (d *deepening) deepen() {
	d.level.bound++
	d.level.bounded, d.truncated = false, false
	starts := len(d.level.starts())
	d.root = branch{frontier: frontier{untried: starts, leaves: starts}}
}

// runUntil searches until its effort in all reaches target. It reports true if it has settled the problem,
// by a proof or by a complete search that found none.
func (d *deepening) runUntil(ctx context.Context, target int64) (settled bool, err error) {
	for !d.ended && d.spent.effort < target {
		d.root.quota = d.level.passWidth
		d.tableau.resetTally()
		if err := d.root.advanceRest(ctx, d.tableau); err != nil {
			return false, err
		}
		d.spent.add(d.root.spent)
		d.level.bounded = d.level.bounded || d.root.spent.bounded
		d.truncated = d.truncated || d.root.spent.truncated
		switch {
		case d.root.proof != nil:
			return true, nil
		case d.root.leaves > 0:
		case d.level.bounded:
			d.deepen()
		default:
			d.ended = true
			return d.level.complete() && !d.truncated, nil
		}
	}
	return false, nil
}
