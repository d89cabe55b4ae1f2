package tableau

import (
	"slices"

	"github.com/tarai/tarai/examples/logic/term"
	"github.com/tarai/tarai/examples/logic/unify"
	"github.com/tarai/tarai/examples/prove/proof"
)

// A tableau is a partial proof. [tableau.apply] extends it and [tableau.retract] shrinks it, both in place. It
// belongs to one goroutine at a time. It is a [specmv.State]: a worker that steals a branch builds its own
// tableau from a [mark].
type tableau struct {
	level    *level
	bindings *unify.Bindings
	steps    []step  // a step never changes while it is on this stack, so another worker may read the steps of a mark
	lemmas   []lemma // the goals refuted so far
	byKey    []keyUse
	moves    []move // the moves for the next goal, while they are being listed

	branches      []*branch // a stack of the branches that are being explored; its entries are reused
	branchesInUse int
	spent         counters // what the current branch has spent

	_ [128]byte // keeps the next worker's tableau off this one's cache lines
}

// A keyUse records where one key occurs in a tableau.
type keyUse struct {
	goals int32 // how many steps have a goal with this key; if none does, no path needs to be searched
	lemma int32 // one more than the index of the newest lemma with this key
}

// A move is one way to refute a goal, or to reduce it to other goals.
type move struct {
	fingerprint fingerprint // of the goal before the move; what clashes with it clashes with every instance
	via         *connection // for a start or an extension
	target      int32       // for a reduction, the index of the step above; for a lemma, the lemma's index
	which       uint8       // the goal, as an offset in the agenda's window
	rule        proof.Rule
}

// A step is a move that has been made.
type step struct {
	move
	goal   goal
	parent int32 // the step that made the goal
	depth  int32
	load   int32 // how much of the level's bound is used up here
	base   int   // where the clause's variables begin
	next   agenda

	bindingsBefore unify.Mark
	lemmasBefore   int32
}

// A goal is a literal of one use of a clause.
type goal struct {
	atom unify.Ref
	key  key
}

// noStep is the parent of the start step, and the owner of the agenda of a closed tableau.
const noStep = -1

// newTableau returns an empty tableau with capacity for the given number of steps, and a few more.
func newTableau(l *level, steps int) *tableau {
	const capacity = 16
	return &tableau{
		level:    l,
		bindings: unify.New(),
		steps:    make([]step, 0, steps+capacity),
		lemmas:   make([]lemma, 0, capacity),
		byKey:    make([]keyUse, len(l.matrix.byKey), max(4*capacity, len(l.matrix.byKey))),
		moves:    make([]move, 0, 2*capacity),
	}
}

// A mark records an earlier state of a tableau.
type mark struct {
	level *level
	steps []step
}

// Mark records the current state. It copies nothing, so a branch that is not stolen costs very little.
func (t *tableau) Mark() mark { return mark{t.level, t.steps} }

// Undo retracts the steps made since m.
func (t *tableau) Undo(m mark) {
	for len(t.steps) > len(m.steps) {
		t.retract()
	}
}

// Clone replays the marked moves on a new tableau. It cannot copy the original's bindings, because their owner
// is still changing them.
func (m mark) Clone() *tableau {
	t := newTableau(m.level, len(m.steps))
	for i := range m.steps {
		t.apply(&m.steps[i].move)
	}
	return t
}

// agenda returns the goals to refute next. The tableau must have at least one step.
func (t *tableau) agenda() agenda { return t.steps[len(t.steps)-1].next }

func (t *tableau) closed() bool { return t.agenda().owner == noStep }

// goalAt returns goal i of the clause of step owner.
func (t *tableau) goalAt(owner, i int32) goal {
	s := &t.steps[owner]
	if t.level.reversed {
		i = s.via.goals - 1 - i
	}
	if i >= s.via.entry {
		i++
	}
	l := s.via.literals[i]
	return goal{unify.Ref{Term: l.atom, Base: s.base}, l.key}
}

// apply makes a move, or reports false and changes nothing. It also returns a cut, as in Prolog: the
// alternatives to step cut and to all later steps need not be tried. The cut is noCut if all alternatives must
// be tried.
func (t *tableau) apply(m *move) (cut int32, ok bool) {
	t.bindings.Allow(maxMoveEffort)
	index := int32(len(t.steps))
	t.steps = slices.Grow(t.steps, 1)
	s := &t.steps[:index+1][index] // filled in place, because a step is too large to copy
	s.move, s.bindingsBefore, s.lemmasBefore = *m, t.bindings.Mark(), int32(len(t.lemmas))
	if m.rule == proof.Start {
		s.goal, s.parent, s.depth, s.load = goal{}, noStep, 0, 0
	} else {
		from := &t.steps[index-1].next
		s.goal = t.goalAt(from.owner, from.first+int32(m.which))
		s.parent, s.depth, s.load = from.owner, t.steps[from.owner].depth+1, t.load()
	}
	var needs ancestors
	s.base = 0
	switch m.rule {
	case proof.Start:
		s.base, ok = t.bindings.Declare(m.via.clause.Vars), true
	case proof.Extension:
		s.base, ok = t.connect(s.goal, m.via)
		s.load += t.level.cost(m.via)
	case proof.Reduction:
		ok = t.bindings.Unify(s.goal.atom, t.steps[m.target].goal.atom)
		needs = ancestorAt(t.steps[m.target].depth)
	case proof.Lemma:
		ok, needs = true, t.lemmas[m.target].needs
	}
	if !ok {
		t.spent.truncated = t.spent.truncated || t.bindings.Exhausted()
		return noCut, false
	}
	s.next = agenda{owner: index}
	t.steps = t.steps[:index+1]
	if m.rule != proof.Start {
		t.byKey[s.goal.key].goals++
	}
	if m.via != nil && m.via.goals > 0 {
		return noCut, true
	}
	return t.finish(index, needs)
}

// connect unifies g with the entry literal of a new use of a clause.
func (t *tableau) connect(g goal, via *connection) (base int, ok bool) {
	return t.bindings.UnifyFresh(g.atom, via.literals[via.entry].atom, via.clause.Vars)
}

// finish closes the newest step, and each ancestor whose last open goal is thereby refuted, and advances the
// agenda. Its results are those of apply.
func (t *tableau) finish(newest int32, needs ancestors) (cut int32, ok bool) {
	cut = noCut
	next := agenda{owner: noStep}
	for i := newest; i > 0; i = next.owner {
		s := &t.steps[i]
		// A refutation that bound none of the goal's variables is most general, so no alternative can do better.
		if general := !t.bindings.Narrowed(s.bindingsBefore); general || t.level.greedy {
			cut = i
		} else if t.repeatsAncestor(s.goal, s.fingerprint, s.parent) {
			t.retract()
			return noCut, false
		}
		needs = needs.above(s.depth)
		if s.rule == proof.Extension && s.via.goals > 0 {
			t.addLemma(i, needs)
		}
		next = t.steps[i-1].next.without(s.which, needs)
		if next.first < t.steps[next.owner].via.goals {
			t.steps[newest].next = next
			return cut, true
		}
		needs = next.needs
	}
	t.steps[newest].next = agenda{owner: noStep}
	return cut, true
}

// retract takes back the newest step.
func (t *tableau) retract() {
	s := &t.steps[len(t.steps)-1]
	if s.rule != proof.Start {
		t.byKey[s.goal.key].goals--
	}
	t.dropLemmas(s.lemmasBefore)
	t.bindings.Undo(s.bindingsBefore)
	t.steps = t.steps[:len(t.steps)-1]
}

// proof converts a closed tableau to a proof that shares no mutable memory with the tableau.
func (t *tableau) proof() proof.Proof {
	values := t.bindings.Values()
	p := make(proof.Proof, len(t.steps))
	for i, s := range t.steps {
		p[i] = proof.Step{Rule: s.rule, Parent: int(s.parent), Target: int(s.target)}
		if s.rule == proof.Lemma {
			p[i].Target = int(t.lemmas[s.target].step)
		}
		if s.via != nil {
			p[i].Clause, p[i].Values = s.via.clause, values[s.base:s.base+s.via.clause.Vars]
		}
		if s.rule != proof.Start {
			atom := s.goal.atom.Term.Substitute(func(v int) *term.Term { return values[s.goal.atom.Base+v] })
			p[i].Goal = term.Literal{Atom: atom, Negated: s.goal.key.negated()}
		}
	}
	return p
}
