package tableau

import (
	"iter"
	"math"
	"slices"

	"github.com/tarai/tarai/examples/logic/unify"
	"github.com/tarai/tarai/examples/prove/proof"
)

// These limits keep memory small and every move short. A search that reaches one is not complete.
const (
	maxSteps      = 1 << 15
	maxVariables  = 1 << 20
	maxMoveEffort = 1 << 18
)

// pushMoves chooses the next goal, and pushes the moves for it on t.moves, most promising first. The same
// tableau always gives the same list.
func (t *tableau) pushMoves() {
	if len(t.steps) == 0 {
		t.moves = append(t.moves, t.level.starts()...)
		return
	}
	if len(t.steps) >= maxSteps || t.bindings.Len() >= maxVariables {
		t.spent.truncated = true
		return
	}
	t.bindings.Allow(maxMoveEffort)
	a := t.agenda()
	width := uint8(min(window, t.steps[a.owner].via.goals-a.first))
	var samples [window]fingerprint
	for which := range width {
		if a.isDone(which) {
			continue
		}
		g := t.goalAt(a.owner, a.first+int32(which))
		if which == 0 || t.level.failFirst { // a goal that cannot be chosen is not worth sampling
			samples[which] = fingerprintOf(t.bindings, g.atom)
		}
		if t.repeatsAncestor(g, samples[which], a.owner) {
			return
		}
	}
	if !t.level.failFirst {
		t.pushMovesFor(a, 0, samples[0], math.MaxInt)
		return
	}
	start, fewest := len(t.moves), math.MaxInt
	for which := uint8(0); which < width && fewest > 0; which++ {
		if a.isDone(which) {
			continue
		}
		end := len(t.moves)
		t.pushMovesFor(a, which, samples[which], fewest)
		if n := len(t.moves) - end; n < fewest {
			t.moves, fewest = append(t.moves[:start], t.moves[end:]...), n
		} else {
			t.moves = t.moves[:end]
		}
	}
}

// repeatsAncestor reports whether g is already assumed, at or above step i. The zero sample is correct, but
// slower. Such a goal can be pruned by the regularity condition: if any tableau closes, then one closes in which
// no goal repeats an ancestor.
func (t *tableau) repeatsAncestor(g goal, sample fingerprint, i int32) bool {
	for _, above := range t.assumed(g.key, sample, i) {
		if t.bindings.Identical(g.atom, above) {
			return true
		}
	}
	return false
}

// assumed yields the index and the atom of each step at or above step i whose goal has key k and does not clash
// with sample. The nearest step comes first.
func (t *tableau) assumed(k key, sample fingerprint, i int32) iter.Seq2[int32, unify.Ref] {
	return func(yield func(int32, unify.Ref) bool) {
		if t.byKey[k].goals == 0 {
			return
		}
		t.spent.effort += ancestorEffort * int64(t.steps[i].depth)
		for at := i; at > 0; at = t.steps[at].parent {
			if s := &t.steps[at]; s.goal.key == k && !s.fingerprint.clashes(sample) && !yield(at, s.goal.atom) {
				return
			}
		}
	}
}

// pushMovesFor pushes the moves for one goal of a. It may stop once it has pushed enough of them.
func (t *tableau) pushMovesFor(a agenda, which uint8, sample fingerprint, enough int) {
	t.bindings.Allow(maxMoveEffort)
	g := t.goalAt(a.owner, a.first+int32(which))
	if index, ok := t.findLemma(g, sample, a.owner); ok {
		t.moves = append(t.moves, move{fingerprint: sample, rule: proof.Lemma, which: which, target: index})
		return
	}
	start := len(t.moves)
	for i, above := range t.assumed(g.key.not(), sample, a.owner) {
		reduction := move{fingerprint: sample, rule: proof.Reduction, which: which, target: i}
		if t.bindings.Identical(g.atom, above) {
			t.moves = append(t.moves[:start], reduction) // it binds nothing, so no other move can do better
			return
		}
		t.moves = append(t.moves, reduction)
	}
	t.pushExtensions(g, which, sample, enough-(len(t.moves)-start))
}

func (t *tableau) pushExtensions(g goal, which uint8, sample fingerprint, enough int) {
	room := t.level.bound - t.load()
	connections := t.level.matrix.byKey[g.key.not()]
	t.moves = slices.Grow(t.moves, len(connections))
	i := 0
	for ; i < len(connections) && enough > 0; i++ {
		switch via := &connections[i]; {
		case via.fingerprint.clashes(sample):
		case t.level.cost(via) <= room:
			t.moves = append(t.moves, move{fingerprint: sample, rule: proof.Extension, which: which, via: via})
			enough--
		case !t.spent.bounded:
			// A deeper search is worthwhile only if the bound excluded a move that would have unified.
			before := t.bindings.Mark()
			_, fits := t.connect(g, via)
			t.spent.bounded = fits || t.bindings.Exhausted()
			t.bindings.Undo(before)
		}
	}
	t.spent.effort += goalEffort + int64(i/4)
}

// load returns how much of the level's bound is used up at the next goal.
func (t *tableau) load() int32 {
	last := &t.steps[len(t.steps)-1]
	if t.level.measure == bySize {
		return last.load
	}
	return t.steps[last.next.owner].load
}
