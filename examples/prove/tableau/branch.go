package tableau

import (
	"context"
	"math"
	"slices"

	"github.com/tarai/tarai/examples/prove/proof"
	"github.com/tarai/tarai/specmv"
)

// This file is the parallel search. It is depth first, with a call of specmv.Backtrack at every goal.
//
// Strategies take turns, so the search must be able to pause, and at the same point on every run. A counter
// shared by all workers would depend on their timing. So each branch counts its own effort, and the search
// pauses at the leftmost branch that has spent its allowance. A pause stops Backtrack in the same way as a proof
// does.

// noCut is the cut that prunes no alternatives; see [tableau.apply].
const noCut = math.MaxInt32

// A branch is a move, and the result of the search after that move. It belongs to the worker that explores it.
type branch struct {
	move      move
	allowance int64     // the effort after which the search pauses
	paused    *bookmark // where to resume, if the search after the move has begun and not ended
	spent     counters
	cut       int32 // the alternatives to this step and all later steps need not be tried
	proof     proof.Proof
}

// explore makes the move of b and continues the search. It reports true if Backtrack must not go on to the next
// branch, because b has a proof, makes the other branches unnecessary, or ends the strategy's turn.
func explore(ctx context.Context, t *tableau, b *branch) (_ *branch, stop bool, err error) {
	choice := int32(len(t.steps))
	t.startCounting(&b.spent)
	t.spent.effort += moveEffort
	cut, ok := t.apply(&b.move)
	if b.cut = cut; ok && b.paused == nil {
		t.spent.inferences++
	}
	switch t.stopCounting(&b.spent); {
	case !ok:
	case t.closed():
		b.cut, b.proof = 0, t.proof()
	case b.paused == nil && b.isSpent():
		b.paused = &bookmark{unlisted: allMoves}
	default:
		err = b.exploreMoves(ctx, t)
	}
	return b, b.cut <= choice || b.paused != nil || b.isSpent(), err
}

func (b *branch) isSpent() bool { return b.spent.effort >= b.allowance }

// exploreMoves tries the moves that follow the move of b, which t must have made.
func (b *branch) exploreMoves(ctx context.Context, t *tableau) error {
	rest := bookmark{unlisted: allMoves}
	if b.paused != nil {
		rest, b.paused = *b.paused, nil
		b.spent.effort += resumeEffort
	}
	for size := firstGroup; ; size *= 2 {
		branches := t.pushBranches(b, &rest, size)
		if len(branches) == 0 {
			return nil
		}
		last, stopped, err := specmv.Backtrack(ctx, t, branches, explore)
		t.popBranches(len(branches))
		tried := len(branches)
		if stopped {
			tried = slices.Index(branches, last) + 1 // branches further right may or may not have run, so they do not count
		}
		for _, child := range branches[:tried] {
			b.spent.add(&child.spent)
		}
		switch {
		case err != nil:
		case stopped && last.paused != nil:
			b.paused = newBookmark(branches[tried-1:], last.paused, rest.unlisted)
		case stopped && last.cut <= int32(len(t.steps)):
			b.cut, b.proof = min(b.cut, last.cut), last.proof
		case tried == len(branches) && rest.unlisted == 0:
		case stopped || b.isSpent():
			b.paused = newBookmark(branches[tried:], nil, rest.unlisted)
		default:
			continue
		}
		return err
	}
}
