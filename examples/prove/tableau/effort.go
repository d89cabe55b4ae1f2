package tableau

// Effort is a substitute for time that is the same on every run. One unit of effort is one subterm visited by
// unification. These constants charge the other work of an inference at about its cost in those units.
const (
	moveEffort     = 8
	goalEffort     = 8
	ancestorEffort = 2  // for each step of a path that is searched; on a long path, each misses the cache
	resumeEffort   = 96 // for each step of a paused path, which is saved in a bookmark and later replayed
)

// counters record what a part of the search cost, and whether it omitted any moves.
type counters struct {
	inferences int64
	effort     int64
	bounded    bool // a move was left out because of the level's bound, so the next level has more to try
	truncated  bool // a move was left out because of a fixed limit
}

func (t *counters) add(u *counters) {
	t.inferences += u.inferences
	t.effort += u.effort
	t.bounded = t.bounded || u.bounded
	t.truncated = t.truncated || u.truncated
}

// set copies u field by field. Copying the whole struct would stall the processor, by reading in one load what
// was just written in several stores.
func (t *counters) set(u *counters) {
	t.inferences, t.effort, t.bounded, t.truncated = u.inferences, u.effort, u.bounded, u.truncated
}

// startCounting makes t continue counting from spent. The count must not depend on what t did before, because
// that varies with stealing.
func (t *tableau) startCounting(spent *counters) {
	t.spent.set(spent)
	t.spent.effort -= t.bindings.Steps()
}

// stopCounting stores the count in spent.
func (t *tableau) stopCounting(spent *counters) {
	spent.set(&t.spent)
	spent.effort += t.bindings.Steps()
}
