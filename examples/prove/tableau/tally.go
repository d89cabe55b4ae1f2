package tableau

// Effort stands in for time, but repeats exactly. Its unit is a subterm visited by unification,
// and the other work of an inference is charged at about what it costs by that measure.
const (
	moveEffort = 8
	goalEffort = 8
)

// A tally is what a piece of the search cost, and what it left out.
type tally struct {
	inferences int64
	effort     int64
	bounded    bool // a move was left out because of the level's bound, so the next level has more to try
	truncated  bool // a move was left out because of a fixed limit
}

func (t *tally) add(u tally) {
	t.inferences += u.inferences
	t.effort += u.effort
	t.bounded = t.bounded || u.bounded
	t.truncated = t.truncated || u.truncated
}

// startTally has t count on from spent. The count must not depend on what t did before, which varies with stealing.
func (t *tableau) startTally(spent tally) {
	t.spent = spent
	t.spent.effort -= t.bindings.Steps()
}

// tally returns the count since startTally.
func (t *tableau) tally() tally {
	spent := t.spent
	spent.effort += t.bindings.Steps()
	return spent
}
