package prover

import (
	"context"
	"iter"
	"slices"

	"github.com/tarai/tarai/examples/waterfall/term"
)

// An Outcome is the result of trying to prove a conjecture.
type Outcome struct {
	Proof          *Goal
	Stuck          *Goal             // nil if it was proved
	Reason         string            // why the proof ended, at Stuck or below it
	Counterexample term.Substitution // to the conjecture, if one was found; empty if it has no variables
}

// Prove tries to prove a conjecture. It returns an error only if ctx ends.
//
// It tries the hints as they are, and some variations on them. If all fail, the outcome is that of the first.
func (w *World) Prove(ctx context.Context, conjecture *term.Term, hints Hints) (o Outcome, err error) {
	if conjecture.Size() >= term.MaxSize {
		g := &Goal{Clause: Clause{conjecture}, Reason: tooLarge}
		return Outcome{Proof: g, Stuck: g, Reason: tooLarge}, nil
	}
	c := clauseOf(w.unabbreviated(conjecture))
	h := w.prepared(hints, c)
	trials := 0 // how many random tests the conjecture has passed
	test := func(n int) {
		if trials < n && o.Counterexample == nil {
			trials, o.Counterexample = n, counterexample(ctx, conjecture, n)
		}
	}
	var reported start
	for s, g := range w.deepening(c, h) {
		stuck, failed, err := w.prove(ctx, g)
		if err != nil {
			return Outcome{}, err
		} else if !failed {
			return Outcome{Proof: g}, nil
		}
		if o.Proof == nil || trials == 0 && g.retried || s == reported {
			reported, o.Proof, o.Stuck, o.Reason = s, g, stuck.checkpoint(), stuck.Reason
		}
		if g.mayInduct || stuck.Reason == isFalseReason {
			test(manyTrials / 10)
		}
		if o.Counterexample != nil {
			break
		}
	}
	test(manyTrials)
	return o, context.Cause(ctx)
}

// proveBriefly is like Prove, but makes one small attempt.
func (w *World) proveBriefly(ctx context.Context, conjecture *term.Term) (Outcome, error) {
	if conjecture.Size() >= term.MaxSize {
		return w.Prove(ctx, conjecture, Hints{}) // it fails at once
	}
	g := start{hints: new(Hints), isVariation: true}.goal(clauseOf(w.unabbreviated(conjecture)), &efforts[0])
	g.mayInduct = true
	stuck, _, err := w.prove(ctx, g)
	return Outcome{Proof: g, Stuck: stuck}, err
}

// A start is one way to begin a proof.
type start struct {
	hints                 *Hints
	inducts, preprocesses bool
	isVariation           bool // the hints are not the book's own, or are not expected to work
}

func (s start) goal(c Clause, e *effort) *Goal {
	g := &Goal{Clause: c, retried: s.inducts}
	g.preprocesses = s.preprocesses
	if g.mayInduct, g.effort, g.allowed = s.inducts, e, e.hinted; s.isVariation {
		g.allowed, g.isBound = e.variation, true
	}
	return g.advise(s.hints)
}

// deepening yields a goal for each way to start a proof of c. The caller tries each before it asks for the next. The
// starts that reach a limit are then yielded again, with more effort.
func (w *World) deepening(c Clause, h *Hints) iter.Seq2[start, *Goal] {
	return func(yield func(start, *Goal) bool) {
		starts := w.starts(c, h)
		var unfinished []start
		for i := range efforts {
			unfinished = nil
			for s := range starts {
				if g := s.goal(c, &efforts[i]); !yield(s, g) {
					return
				} else if g.ranOut {
					unfinished = append(unfinished, s)
				}
			}
			starts = slices.Values(unfinished)
		}
		for i, s := range unfinished {
			if (i == 0 || s.inducts) && (!yield(s, s.goal(c, &lastEffort)) || i > 0) {
				return
			}
		}
	}
}

// starts yields the ways to start a proof of c, best first.
func (w *World) starts(c Clause, h *Hints) iter.Seq[start] {
	return func(yield func(start) bool) {
		isVariation := false
		try := func(h *Hints, mayInduct bool) bool {
			return yield(start{hints: h, isVariation: isVariation}) &&
				(!mayInduct || h.Induct != nil || yield(start{hints: h, inducts: true, isVariation: isVariation}))
		}
		theory := w.theory
		if h.Theory != nil {
			theory = *h.Theory
		}
		tryIn := func(t Theory, mayInduct bool) bool {
			other := *h
			other.Theory = &t
			return try(&other, mayInduct)
		}
		// A library of arithmetic is slow beside the built-in arithmetic, and has a different normal form. It also
		// disables expt, which the built-in arithmetic leaves to its definition. The smaller budget holds for the
		// attempt with the library too.
		const manyRules = 50
		if isVariation = theory.Intersection(w.algebra).Len() > manyRules; isVariation &&
			!tryIn(theory.Minus(w.algebra).Union(TheoryOf(w.Runes("expt")...)), true) {
			return
		}
		if !try(h, true) {
			return
		}
		isVariation = true
		// A rule may have rewritten away the theorem that was to be used, or its hypotheses.
		if len(h.Use) > 0 && h.Induct == nil &&
			(!tryIn(theory.Minus(w.rulesOf(h.Use)), false) || !tryIn(Theory{}, false)) {
			return
		}
		if h.Induct == nil && !yield(start{hints: h, preprocesses: true, isVariation: true}) {
			return
		}
		if i := slices.IndexFunc(h.Later, func(later Hints) bool { return later.Theory != nil }); i >= 0 {
			if !tryIn(*h.Later[i].Theory, true) {
				return
			}
		}
		if disabled := w.definitionsBelow(c).Minus(theory); disabled.Len() > 0 {
			tryIn(theory.Union(disabled), true)
		}
	}
}

// definitionsBelow returns the runes that open the functions of c, and the functions that those call. It leaves out
// the recognizers of types, which are of more use closed.
func (w *World) definitionsBelow(c Clause) (runes Theory) {
	for pending := slices.Clone(c); len(pending) > 0; pending = pending[1:] {
		for t := range pending[0].Subterms {
			if e := w.entryOf(t.Fn); e.body != nil && e.recognizers == nil && !runes.has(e.definitionID) {
				runes, pending = runes.with(e.definitionID), append(pending, e.body)
				if e.recursion != nil {
					runes = runes.with(e.inductionID)
				}
			}
		}
	}
	return runes
}

// rulesOf returns the runes of the rewrite rules of which the theorems are instances.
func (w *World) rulesOf(theorems []*term.Term) (runes Theory) {
	for _, theorem := range theorems {
		eachImplication(nil, theorem, func(_ []*term.Term, conclusion *term.Term) {
			atom, _ := conclusion.Atom()
			for _, t := range slices.Concat([]*term.Term{atom}, atom.Args[:min(len(atom.Args), 1)]) {
				for _, r := range w.entryOf(t.Fn).rewrites {
					if _, ok := match(nil, w.unabbreviated(r.spec.Formula), theorem); ok {
						runes = runes.with(r.id)
					}
				}
			}
		})
	}
	return runes
}
