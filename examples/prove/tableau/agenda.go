package tableau

import "math/bits"

// window is how many of a clause's goals are considered when the next goal is chosen. It keeps the cost of a
// step independent of the length of the clause.
const window = 8

// An agenda is the goals of one step's clause that remain to be refuted.
type agenda struct {
	owner int32     // the index of that step
	first int32     // the first goal not yet refuted
	done  uint8     // bit i is set if goal first+i has been refuted out of order
	needs ancestors // the ancestors that the refutations so far rely on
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
