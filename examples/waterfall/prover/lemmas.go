package prover

import (
	"slices"

	"github.com/tarai/tarai/examples/waterfall/term"
)

// addLinearLemma indexes an inequality under its triggers: the largest calls in it that contain all its
// variables.
func (w *World) addLinearLemma(spec *Rule, hyps []*term.Term, inequality *term.Term) {
	atom, _ := inequality.Atom()
	var triggers term.Set
	for _, side := range atom.Args {
		for _, t := range summands(side) {
			if t.Fn != nil && len(term.Vars(t)) == len(term.Vars(atom)) {
				triggers = triggers.With(t)
			}
		}
	}
	for _, t := range triggers {
		if !slices.ContainsFunc(triggers, func(other *term.Term) bool { return other.Size() > t.Size() }) {
			e := w.edit(t.Fn)
			e.linear = extended(e.linear, w.newRule(spec, hyps, t, inequality))
		}
	}
}
