package sld

import (
	"github.com/tarai/tarai/examples/logic/term"
	"github.com/tarai/tarai/examples/logic/unify"
)

// maxSteps bounds one resolution, whose bindings may describe terms of exponential size.
const maxSteps = 4 * maxSymbols

// A choicePoint is a branch with the alternatives that have yet to be tried on it. Exactly one of its three
// lists is not empty.
type choicePoint struct {
	branch
	clauses []*clause // program clauses to resolve with the branch's first goal
	answers []code    // answers from a table, to resolve with the branch's first goal
	waiting []branch  // if the branch is an answer, the branches whose first goal is to be resolved with it
}

// A resolver runs one unit of work. It tries the unit's choice points, and the new ones that they lead to, until
// it has spent unitEffort.
//
// Whether a resolution is cut depends only on its two parent clauses, never on earlier work. That is why the
// limits leave the same answers under every schedule.
type resolver struct {
	search   *search
	bindings *unify.Bindings
	encoder  encoder
	decoder  decoder
	atoms    []unify.Ref // the atoms of the latest resolvent
	queue    []choicePoint
	effort   int64 // the effort spent, not counting the steps of the bindings

	// These are added to the search when the unit ends.
	bytes, inferences int64
	cuts              limitSet
	contradicted      bool
}

func newResolver(s *search) *resolver {
	b := unify.New()
	b.IgnoreSharing = true // what the decoder shares depends on the schedule
	return &resolver{
		search:   s,
		bindings: b,
		encoder:  encoder{bindings: b, maxDepth: s.maxDepth, numbers: map[int]int{}},
		decoder:  decoder{program: s.program},
	}
}

// start begins to solve a call whose arguments are the variables 0, 1 and so on.
func (r *resolver) start(t *table, call *term.Term) {
	goal := unify.Ref{Term: call, Base: r.bindings.Declare(len(call.Args))}
	clauses := r.search.program.procedures[call.Symbol.ID].clauses
	if c, _, ok := r.encode([]unify.Ref{goal}); ok && len(clauses) > 0 {
		r.open(t, c, clauses)
	}
}

// open starts to fill a new table. The first branch is the clause "call if call".
func (r *resolver) open(t *table, call code, clauses []*clause) {
	r.queue = append(r.queue, choicePoint{branch: branch{t, call + call}, clauses: clauses})
}

// work tries the queued choice points in order, until none is left or the effort is spent.
func (r *resolver) work() {
	for len(r.queue) > 0 && !r.spent() {
		t := r.queue[0]
		r.queue = r.queue[1:]
		r.advance(t)
	}
}

func (r *resolver) spent() bool {
	return r.contradicted || r.effort+r.bindings.Steps() > unitEffort
}

// advance tries at least one alternative of t. If the effort runs out, it queues the remaining alternatives.
func (r *resolver) advance(t choicePoint) {
	own := r.decode(t.code)
	for {
		switch {
		case len(t.clauses) > 0:
			r.resolve(t.table, own, *t.clauses[0])
			t.clauses = t.clauses[1:]
		case len(t.answers) > 0:
			r.resolve(t.table, own, r.decode(t.answers[0]))
			t.answers = t.answers[1:]
		default:
			r.resolve(t.waiting[0].table, r.decode(t.waiting[0].code), own)
			t.waiting = t.waiting[1:]
		}
		if len(t.clauses)+len(t.answers)+len(t.waiting) == 0 {
			return
		}
		if r.spent() {
			r.queue = append(r.queue, t)
			return
		}
	}
}

// resolve replaces the first goal of parent, a branch of t, with the goals of rule, if that goal unifies with
// the head of rule.
func (r *resolver) resolve(t *table, parent, rule clause) {
	b := r.bindings
	defer b.Undo(b.Mark())
	b.Allow(maxSteps)
	r.effort += int64(1 + parent.vars + rule.vars)
	parentBase := b.Declare(parent.vars)
	ruleBase, ok := b.UnifyFresh(unify.Ref{Term: parent.goals[0], Base: parentBase}, rule.head, rule.vars)
	if !ok {
		if b.Exhausted() {
			r.cuts |= tooLarge
		}
		return
	}
	r.inferences++
	r.atoms = r.atoms[:0]
	for _, goal := range rule.goals {
		r.atoms = append(r.atoms, unify.Ref{Term: goal, Base: ruleBase})
	}
	for _, goal := range parent.goals[1:] {
		r.atoms = append(r.atoms, unify.Ref{Term: goal, Base: parentBase})
	}
	r.atoms = append(r.atoms, unify.Ref{Term: parent.head, Base: parentBase})
	r.effort += int64(len(r.atoms))
	if len(r.atoms) == 1 {
		r.conclude(t)
	} else {
		r.call(t)
	}
}

// call finds alternatives for the first goal of the resolvent, which is a branch of t.
func (r *resolver) call(t *table) {
	goal := r.atoms[0]
	procedure := &r.search.program.procedures[goal.Term.Symbol.ID]
	clauses := procedure.candidates(r.bindings, goal)
	if len(clauses) == 0 {
		return
	}
	c, first, ok := r.encode(r.atoms)
	if !ok {
		return
	}
	b := branch{t, c}
	if !procedure.tabled {
		r.queue = append(r.queue, choicePoint{branch: b, clauses: clauses})
		return
	}
	if !r.remember(b) {
		return
	}
	callee, made := r.search.store.table(c[:first])
	if made {
		r.search.tableCount.Add(1)
		r.bytes += tableBytes
		r.open(callee, c[:first], clauses)
	}
	if answers := callee.addWaiting(b); len(answers) > 0 {
		r.queue = append(r.queue, choicePoint{branch: b, answers: answers})
	}
}

// conclude adds the resolvent, which has no goals, to the answers of t.
func (r *resolver) conclude(t *table) {
	c, _, ok := r.encode(r.atoms)
	if !ok || !r.remember(branch{t, c}) {
		return
	}
	switch t {
	case &r.search.falsehood:
		r.contradicted = true
	case &r.search.question:
		r.report(c)
	default:
		if waiting := t.addAnswer(c); len(waiting) > 0 {
			r.queue = append(r.queue, choicePoint{branch: branch{t, c}, waiting: waiting})
		}
	}
}

// report adds an answer to the question to the search's list.
func (r *resolver) report(answer code) {
	text, ok := tuple(r.decode(answer).head, maxAnswerBytes)
	r.effort += int64(len(text))
	if !ok {
		r.cuts |= tooLarge
		return
	}
	r.bytes += answerBytes + 2*int64(len(text)) // the text was built in a buffer that doubles
	r.search.answers.add(text)
}

// remember records b, and reports whether b is new.
func (r *resolver) remember(b branch) bool {
	isNew := r.search.store.remember(b)
	if isNew {
		r.bytes += branchBytes + int64(len(b.code))
	}
	return isNew
}

func (r *resolver) encode(atoms []unify.Ref) (c code, first int, ok bool) {
	c, first, passed := r.encoder.encode(atoms)
	r.effort += int64(r.encoder.symbols)
	r.cuts |= passed
	return c, first, passed == 0
}

func (r *resolver) decode(c code) clause {
	r.effort += int64(len(c))
	return r.decoder.decode(c)
}
