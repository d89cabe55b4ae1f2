package tableau

import (
	"context"
	"math"
	"slices"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/examples/prove/proof"
	"github.com/tarai/tarai/specmv"
)

// This file is where the search runs in parallel.
//
// The plain way is one recursive specmv.Backtrack over the whole search tree. It has two faults. A thief takes the
// oldest alternative, far to the right of the owner, and all that it does there is wasted if the proof lies between
// them. And the search cannot be paused at a point that is the same on every run, which sharing out the work between
// strategies needs.
//
// So the part of the tree that remains is kept as data, and searched in passes. A pass descends to the leftmost
// passWidth leaves through specmv.Backtrack, and probes below each, depth first, for probeEffort. A probe that runs out
// of effort leaves behind the alternatives that it had not tried, as new leaves. What a pass does is thus fixed before
// it starts, whoever does it: thieves do only work that one worker would have done too, up to the last pass.

// A grain is how finely the search is divided. Another grain may find another proof.
type grain struct {
	passWidth   int
	probeEffort int64
}

// defaultGrain makes a probe a few hundred inferences: long against the cost of a steal, short against a round.
var defaultGrain = grain{passWidth: 256, probeEffort: 1 << 14}

// noCut is the cut that spares every step; see [tableau.apply].
const noCut = math.MaxInt32

// A branch is a move and what remains to be searched after it. During a pass it belongs to whoever runs it.
type branch struct {
	move  move
	begun bool // false in a leaf
	frontier
	quota int // how many leaves this pass is to probe

	// What this pass came to.
	spent tally
	cut   int32
	proof proof.Proof
}

// advance runs one pass over b. It reports true if the branches beside b are no longer needed.
func advance(ctx context.Context, t *tableau, b *branch) (*branch, bool, error) {
	err := abort.Check(ctx)
	if err != nil {
		return nil, false, err
	}
	choice := int32(len(t.steps))
	t.resetTally()
	if b.begun {
		b.cut, _ = t.apply(b.move)
		err = b.advanceRest(ctx, t)
	} else {
		b.frontier, b.cut = t.probe(b.move)
		b.begun, b.spent = true, t.tally()
		b.proof, t.found = t.found, nil
	}
	return b, b.cut <= choice, err
}

// advanceRest runs one pass over the branches that follow b, whose move t has made.
func (b *branch) advanceRest(ctx context.Context, t *tableau) error {
	due := b.share(b.quota, t)
	b.spent = t.tally()
	b.leaves -= countLeaves(due)

	decisive, decided, err := specmv.Backtrack(ctx, t, due, advance)
	if err != nil {
		return err
	}
	for _, child := range due {
		b.spent.add(child.spent)
		if decided && child == decisive {
			// Those to its right may or may not have run, so they must leave no trace.
			b.frontier = frontier{rest: []*branch{child}, leaves: child.leaves}
			b.cut, b.proof = min(b.cut, child.cut), child.proof
			return nil
		}
	}
	b.leaves += countLeaves(due)
	b.rest = slices.DeleteFunc(b.rest, func(child *branch) bool { return child.leaves == 0 })
	return nil
}

// probe makes move m and searches on, depth first, until the branch's effort is spent. It returns what remains to be
// searched after m, and allocates only for that. A proof, which it leaves in t.found, cuts every step.
func (t *tableau) probe(m move) (left frontier, cut int32) {
	t.spent.effort += moveEffort
	cut, ok := t.apply(m)
	if !ok {
		return left, noCut
	}
	t.spent.inferences++
	if t.closed() {
		t.found = t.proof()
		t.retract()
		return left, 0
	}
	choice, start := int32(len(t.steps)), len(t.moves)
	t.pushMoves()
	for i, end := start, len(t.moves); i < end; i++ {
		if t.tally().effort >= t.level.probeEffort {
			left.untried = end - i
			left.leaves += left.untried
			break
		}
		next := t.moves[i]
		after, laterCut := t.probe(next)
		if after.leaves > 0 {
			left = frontier{rest: []*branch{{move: next, begun: true, frontier: after}}, leaves: after.leaves}
		}
		if laterCut <= choice {
			cut = min(cut, laterCut)
			break
		}
	}
	t.moves = t.moves[:start]
	t.retract()
	return left, cut
}
