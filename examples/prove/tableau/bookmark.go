package tableau

import "math"

// A bookmark records where a paused search will resume: the moves for one goal that remain to be tried.
type bookmark struct {
	listed []move
	below  *bookmark // where to resume below the first listed move, if the search of that move has begun

	// unlisted counts the remaining moves that are not in listed. They are the last ones that pushMoves
	// generates. A goal may have a million moves, too many to store or to try in one turn. So the moves are
	// listed in groups, each twice as large as the one before.
	unlisted int
}

const (
	allMoves   = math.MaxInt // the value of bookmark.unlisted before any move has been listed
	firstGroup = 16
)

func newBookmark(branches []*branch, below *bookmark, unlisted int) *bookmark {
	listed := make([]move, len(branches))
	for i, b := range branches {
		listed[i] = b.move
	}
	return &bookmark{listed, below, unlisted}
}

// pushBranches removes the listed moves from rest or, if there are none, up to size of the unlisted moves. It
// returns them as branches of parent, whose move t must have made. After popBranches, the next push overwrites
// them.
func (t *tableau) pushBranches(parent *branch, rest *bookmark, size int) []*branch {
	moves, allowance := rest.listed, parent.allowance
	if len(moves) == 0 {
		t.startCounting(&parent.spent)
		t.moves = t.moves[:0]
		t.pushMoves()
		t.stopCounting(&parent.spent)
		moves = t.moves[max(len(t.moves)-rest.unlisted, 0):]
		rest.unlisted = max(len(moves)-size, 0)
		moves, allowance = moves[:len(moves)-rest.unlisted], allowance-parent.spent.effort
	}
	start := t.branchesInUse
	t.branchesInUse += len(moves)
	if len(t.branches) < t.branchesInUse {
		block := make([]branch, max(len(moves), firstGroup))
		for i := range block {
			t.branches = append(t.branches, &block[i])
		}
	}
	branches := t.branches[start:t.branchesInUse]
	for i, b := range branches {
		// Setting the fields one by one is much faster than copying a new branch.
		b.move, b.allowance, b.paused, b.proof = moves[i], allowance, nil, nil
		b.spent = counters{bounded: parent.spent.bounded}
	}
	if rest.below != nil {
		branches[0].paused = rest.below
	}
	rest.listed, rest.below = nil, nil
	return branches
}

func (t *tableau) popBranches(n int) { t.branchesInUse -= n }
