package tableau

import "math/bits"

// A lemma is a refuted goal. It may be reused wherever the goals that its refutation relied on are still
// assumed, which is often far above the step that refuted it. The literature calls this folding up.
type lemma struct {
	step  int32
	older int32 // one more than the index of the previous lemma with the same key
	needs ancestors
}

// ancestors is a set of steps on one path, with a bit for each depth. The last bit stands for that depth and all
// greater depths.
type ancestors uint64

const lastBit = 63

func ancestorAt(depth int32) ancestors { return 1 << min(depth, lastBit) }

// above returns the members that may lie above depth.
func (a ancestors) above(depth int32) ancestors {
	if depth > lastBit {
		return a
	}
	return a & (ancestorAt(depth) - 1)
}

func (t *tableau) addLemma(step int32, needs ancestors) {
	k := t.steps[step].goal.key
	t.lemmas = append(t.lemmas, lemma{step: step, older: t.byKey[k].lemma, needs: needs})
	t.byKey[k].lemma = int32(len(t.lemmas))
}

// dropLemmas forgets all but the first n lemmas.
func (t *tableau) dropLemmas(n int32) {
	for i := int32(len(t.lemmas)) - 1; i >= n; i-- {
		t.byKey[t.steps[t.lemmas[i].step].goal.key].lemma = t.lemmas[i].older
	}
	t.lemmas = t.lemmas[:n]
}

// findLemma returns the index of a lemma that refutes g, a goal of step owner, without binding any variable.
func (t *tableau) findLemma(g goal, sample fingerprint, owner int32) (index int32, ok bool) {
	for i := t.byKey[g.key].lemma - 1; i >= 0; i = t.lemmas[i].older - 1 {
		t.spent.effort++
		l := t.lemmas[i]
		if s := &t.steps[l.step]; !s.fingerprint.clashes(sample) && t.bindings.Identical(g.atom, s.goal.atom) && t.holdsBelow(l, owner) {
			return i, true
		}
	}
	return 0, false
}

// holdsBelow reports whether every goal that l relies on is at or above step owner, which must still be open.
func (t *tableau) holdsBelow(l lemma, owner int32) bool {
	if l.needs == 0 {
		return true
	}
	deepest := int32(bits.Len64(uint64(l.needs))) - 1
	if deepest == lastBit {
		deepest = t.steps[l.step].depth - 1
	}
	// The open steps that are older than the lemma are the ones that the two paths share.
	for owner > l.step {
		owner = t.steps[owner].parent
	}
	return t.steps[owner].depth >= deepest
}
