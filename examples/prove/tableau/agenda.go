package tableau

import "math/bits"

// window is how many of a clause's goals are looked at when choosing the next. It keeps the cost of a step
// independent of the length of the clause.
const window = 8

// An agenda is what remains to be refuted of one step's clause.
type agenda struct {
	owner int32     // the step
	first int32     // the first goal not yet refuted
	done  uint8     // bit i: goal first+i has been refuted out of turn
	needs ancestors // what the refuted goals relied on
}

func (a agenda) isDone(which uint8) bool { return a.done>>which&1 != 0 }

// without returns a with one more goal refuted.
func (a agenda) without(which uint8, needs ancestors) agenda {
	a.done |= 1 << which
	passed := bits.TrailingZeros8(^a.done)
	a.first += int32(passed)
	a.done >>= passed
	a.needs |= needs
	return a
}
