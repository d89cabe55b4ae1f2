package tableau

import "math"

// A bookmark is the moves for a goal that remain to be tried.
type bookmark struct {
	listed []move
	below  *bookmark // what remains after the first of them, if that has begun

	// unlisted counts the others, which are the last that pushMoves gives. A goal may have a million, which should
	// neither all take memory nor all be tried in one turn. So they are listed in groups, each twice as large as the last.
	unlisted int
}

const (
	allMoves   = math.MaxInt // as bookmark.unlisted
	firstGroup = 16
)

func newBookmark(branches []*branch, below *bookmark, unlisted int) *bookmark {
	listed := make([]move, len(branches))
	for i, b := range branches {
		listed[i] = b.move
	}
	return &bookmark{listed, below, unlisted}
}

// pushBranches takes the listed moves from rest, or if there are none, up to size of the others. It returns them as
// branches of parent, whose move t has made. Once they are popped, the next push overwrites them.
func (t *tableau) pushBranches(parent *branch, rest *bookmark, size int) []*branch {
	moves, allowance := rest.listed, parent.allowance
	if len(moves) == 0 {
		t.startTally(&parent.spent)
		t.moves = t.moves[:0]
		t.pushMoves()
		t.endTally(&parent.spent)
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
		// Field by field, which is much faster than copying in a new branch.
		b.move, b.allowance, b.paused, b.proof = moves[i], allowance, nil, nil
		b.spent = tally{bounded: parent.spent.bounded}
	}
	if rest.below != nil {
		branches[0].paused = rest.below
	}
	rest.listed, rest.below = nil, nil
	return branches
}

func (t *tableau) popBranches(n int) { t.branchesInUse -= n }
