package derivation

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tarai/tarai/examples/logic/term"
)

var (
	errNoSuchPlace = errors.New("it names a step, literal or subterm that is not there")
	errMisapplied  = errors.New("its rule does not apply there")
)

// Check returns nil if d is a valid refutation of the clauses, with "=" as equality. If ctx ends first, Check
// returns the context's cause.
func Check(ctx context.Context, d Derivation, clauses []*term.Clause) error {
	inputs := map[*term.Clause]bool{}
	for _, step := range d {
		inputs[step.Input] = false
	}
	for _, c := range clauses {
		if _, used := inputs[c]; used {
			inputs[c] = true
		}
	}
	for i, step := range d {
		r := replay{earlier: d[:i], substitution: newSubstitution(ctx)}
		err := r.check(step, inputs)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			return fmt.Errorf("step %d: %w", i+1, err)
		}
	}
	if len(d) == 0 || len(d[len(d)-1].Clause.Literals) > 0 {
		return errors.New("it does not end in the empty clause")
	}
	return nil
}

// A replay recomputes the conclusion of one step from its premises.
type replay struct {
	earlier Derivation
	*substitution
}

func (r replay) check(s Step, inputs map[*term.Clause]bool) error {
	switch {
	case s.Clause == nil:
		return errors.New("it has no clause")
	case s.Rule == Input && !inputs[s.Input]:
		return errors.New("its clause is not of the problem")
	case s.Rule == Input:
		return r.covers(s.Clause, s.Input.Literals)
	case len(s.Links) == 0, len(s.Links) > 1 && s.Rule != Resolution:
		return errMisapplied
	}
	main := r.premise(s.Main)
	dropped := make([]bool, len(main))
	var added []term.Literal
	for _, l := range s.Links {
		side := main
		if s.Rule.HasSidePremises() {
			side = r.premise(l.Premise)
		}
		if !within(main, l.Target) || !within(side, l.Literal) {
			return errNoSuchPlace
		}
		var ok bool
		if dropped[l.Target], ok = r.apply(s.Rule, l, &main[l.Target], side[l.Literal]); !ok {
			return errMisapplied
		}
		if s.Rule.HasSidePremises() {
			added = append(added, slices.Delete(side, l.Literal, l.Literal+1)...)
		}
	}
	var conclusion []term.Literal
	for i, l := range append(main, added...) {
		if i >= len(main) || !dropped[i] {
			conclusion = append(conclusion, term.Literal{Atom: r.instance(l.Atom), Negated: l.Negated})
		}
	}
	return r.covers(s.Clause, conclusion)
}

func within[T any](list []T, i int) bool { return 0 <= i && i < len(list) }

// premise returns the literals of an earlier step, renamed to new variables. It returns nil if there is no such
// step.
func (r replay) premise(step int) []term.Literal {
	if !within(r.earlier, step) {
		return nil
	}
	return r.renameApart(r.earlier[step].Clause.Literals)
}

// apply performs the unification of one link. It either modifies the target literal, or reports that the target
// must be dropped.
func (r replay) apply(rule Rule, l Link, target *term.Literal, other term.Literal) (drop, ok bool) {
	if l.Flipped {
		if !other.Atom.Symbol.IsEquality() {
			return false, false
		}
		other.Atom = flip(other.Atom)
	}
	switch rule {
	case Resolution, UnitDeletion:
		return true, target.Negated != other.Negated && r.unify(target.Atom, other.Atom)
	case Factoring:
		return false, r.unify(target.Atom, other.Atom)
	case Paramodulation, Demodulation:
		if !equates(other) || l.At < 1 {
			return false, false
		}
		at := l.At
		target.Atom = replace(target.Atom, &at, func(old *term.Term) *term.Term {
			ok = r.unify(old, other.Atom.Args[0])
			return other.Atom.Args[1]
		})
		return false, ok
	case EqualityResolution:
		return true, equates(target.Not()) && r.unify(target.Atom.Args[0], target.Atom.Args[1])
	case EqualityFactoring:
		if !equates(*target) || !equates(other) || l.Target == l.Literal {
			return false, false
		}
		equation := target.Atom
		if l.At != 1 {
			equation = flip(equation)
		}
		*target = term.Literal{Atom: term.New(equation.Symbol, equation.Args[1], other.Atom.Args[1]), Negated: true}
		return false, r.unify(equation.Args[0], other.Atom.Args[0])
	}
	return false, false
}

func equates(l term.Literal) bool { return !l.Negated && l.Atom.Symbol.IsEquality() }

func flip(equation *term.Term) *term.Term {
	return term.New(equation.Symbol, equation.Args[1], equation.Args[0])
}

// replace applies change to the subterm of t that has *before subterms before it in written order. It decrements
// *before for each subterm that it visits.
func replace(t *term.Term, before *int, change func(*term.Term) *term.Term) *term.Term {
	if *before--; *before == -1 {
		return change(t)
	} else if *before < 0 || t.IsVar() {
		return t
	}
	args := make([]*term.Term, len(t.Args))
	for i, arg := range t.Args {
		args[i] = replace(arg, before, change)
	}
	return term.New(t.Symbol, args...)
}

// covers checks that the claimed clause has every literal of the conclusion, and so follows from it.
func (r replay) covers(claimed *term.Clause, conclusion []term.Literal) error {
	for _, l := range conclusion {
		same := func(m term.Literal) bool {
			return r.alive() && l.Negated == m.Negated &&
				(l.Atom.Equal(m.Atom) || l.Atom.Symbol.IsEquality() && flip(l.Atom).Equal(m.Atom))
		}
		if !slices.ContainsFunc(claimed.Literals, same) {
			return fmt.Errorf("its clause lacks %v", l)
		}
	}
	return nil
}
