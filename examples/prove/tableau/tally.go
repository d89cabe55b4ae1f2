package tableau

// Effort stands in for time, but repeats exactly. Its unit is a subterm visited by unification,
// and the other work of an inference is charged at about what it costs by that measure.
const (
	moveEffort     = 8
	goalEffort     = 8
	ancestorEffort = 2  // for each step of a path that is searched; on a long path, each misses the cache
	resumeEffort   = 96 // for each step of a paused path, which was noted in a bookmark and is now made again
)

// A tally is what a piece of the search cost, and what it left out.
type tally struct {
	inferences int64
	effort     int64
	bounded    bool // a move was left out because of the level's bound, so the next level has more to try
	truncated  bool // a move was left out because of a fixed limit
}

func (t *tally) add(u *tally) {
	t.inferences += u.inferences
	t.effort += u.effort
	t.bounded = t.bounded || u.bounded
	t.truncated = t.truncated || u.truncated
}

// set copies u field by field. A copy of the whole would stall, reading at once what was just written in parts.
func (t *tally) set(u *tally) {
	t.inferences, t.effort, t.bounded, t.truncated = u.inferences, u.effort, u.bounded, u.truncated
}

// startTally has t count on from spent. The count must not depend on what t did before, which varies with stealing.
func (t *tableau) startTally(spent *tally) {
	t.spent.set(spent)
	t.spent.effort -= t.bindings.Steps()
}

// endTally stores the count in spent.
func (t *tableau) endTally(spent *tally) {
	spent.set(&t.spent)
	spent.effort += t.bindings.Steps()
}
