package book

import (
	"slices"
	"strconv"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// A theorem stays true when some of its functions are replaced, if the replacements satisfy every axiom that the
// theorem may rest on. Those are the axioms of its ancestors: the functions that it calls, the functions that their
// axioms call, and so on.

// axioms returns the formulas that say what f is. It reports false if they are not known.
func (s *scope) axioms(f *term.Function) (_ []*term.Term, ok bool) {
	if f.Body != nil {
		return []*term.Term{definingEquation(f)}, true
	}
	axioms, ok := s.constraints.Lookup(f)
	return axioms, ok && !s.partlyKnown.Get(f)
}

func (s *scope) isBuiltIn(f *term.Function) bool {
	ground := s.worlds.Get("ground-zero")
	return ground != nil && ground.Function(f.Name) == f
}

// ancestors returns the ancestors of a formula, apart from the built-in functions.
func (s *scope) ancestors(formula *term.Term) (all []*term.Function) {
	seen := map[*term.Function]bool{}
	for queue := []*term.Term{formula}; len(queue) > 0; queue = queue[1:] {
		for t := range queue[0].Subterms {
			if t.Fn == nil || seen[t.Fn] {
				continue
			}
			if seen[t.Fn] = true; !s.isBuiltIn(t.Fn) {
				axioms, _ := s.axioms(t.Fn)
				all, queue = append(all, t.Fn), append(queue, axioms...)
			}
		}
	}
	return all
}

// dependsOn reports whether one of the functions is an ancestor of the formula.
func (s *scope) dependsOn(formula *term.Term, functions []*term.Function) bool {
	return len(functions) > 0 &&
		slices.ContainsFunc(s.ancestors(formula), func(f *term.Function) bool { return slices.Contains(functions, f) })
}

// A replacement is the lambda expression that replaces a function.
type replacement struct {
	formals []*term.Term
	body    *term.Term
}

// A functionalSubstitution replaces functions.
type functionalSubstitution struct {
	of   map[*term.Function]replacement
	free term.Set // the variables of the bodies that are not formals
}

// functionalInstance returns l with its functions replaced as the pairs say. It reports false if that cannot be
// justified.
func (r *runner) functionalInstance(tr translator, f lisp.Form, l lemma, pairs []lisp.Form) (_ lemma, ok bool) {
	s := functionalSubstitution{of: map[*term.Function]replacement{}}
	for _, pair := range pairs {
		if len(items(pair)) != 2 {
			refuse(pair, "a function and its replacement are wanted")
		}
		old := r.world.Function(r.dealias(pair.Items[0].Name()))
		if _, isRepeated := s.of[old]; isRepeated {
			refuse(pair, "%s is replaced twice", old.Name)
		}
		if old == nil || r.isBuiltIn(old) {
			r.checkKnown(pair.Items[0])
			r.noteUnused(pair, "a functional instance that replaces "+describe(pair.Items[0]))
			return l, false
		}
		with := tr.replacement(old, pair.Items[1])
		s.of[old] = with
		s.free = s.free.With(slices.DeleteFunc(term.Vars(with.body), term.Set(with.formals).Has)...)
	}
	var seen term.Set
	for _, ancestor := range r.ancestors(l.formula) {
		axioms, ok := r.axioms(ancestor)
		if !ok && r.world.Function(ancestor.Name) == ancestor {
			r.noteUnused(f, "a functional instance of a theorem about "+ancestor.Name)
			return l, false
		}
		for _, axiom := range axioms {
			if !seen.Has(axiom) && s.changes(axiom) {
				seen = append(seen, axiom)
				l.obligations = append(slices.Clip(l.obligations), s.apply(tr, f, s.renamedApart(axiom)))
			}
		}
	}
	l.formula = s.apply(tr, f, l.formula)
	return l, true
}

// replacement translates the name or the lambda expression that replaces old.
func (tr translator) replacement(old *term.Function, f lisp.Form) (with replacement) {
	var formals []lisp.Form
	var body lisp.Form
	if f.Head() == "lambda" {
		args := arguments(f, 2, many)
		formals, body = items(args[0]), args[len(args)-1]
	} else {
		for _, formal := range old.Formals {
			formals = append(formals, lisp.Form{Line: f.Line, Atom: formal.Value})
		}
		body = listForm(f.Line, append([]lisp.Form{f}, formals...)...)
	}
	for _, formal := range formals {
		with.formals = term.Set(with.formals).With(variable(formal))
	}
	if len(with.formals) != len(formals) || len(formals) != len(old.Formals) {
		refuse(f, "what replaces %s must have %d different arguments", old.Name, len(old.Formals))
	}
	with.body = tr.term(body)
	return with
}

func (s functionalSubstitution) changes(t *term.Term) bool {
	return s.of[t.Fn].body != nil || slices.ContainsFunc(t.Args, s.changes)
}

// renamedApart renames the variables of an axiom that are free in the replacements. The axiom must hold for all
// values of its own variables, whatever the values of those.
func (s functionalSubstitution) renamedApart(axiom *term.Term) *term.Term {
	var renaming term.Substitution
	vars := term.Vars(axiom)
	taken := slices.Concat(vars, s.free)
	for _, v := range vars {
		if !s.free.Has(v) {
			continue
		}
		fresh := v
		for n := 1; taken.Has(fresh); n++ {
			fresh = term.Var("renamed-" + strconv.Itoa(n))
		}
		renaming, taken = append(renaming, term.Pair{Old: v, New: fresh}), append(taken, fresh)
	}
	return renaming.Apply(axiom)
}

func (s functionalSubstitution) apply(tr translator, f lisp.Form, t *term.Term) *term.Term {
	if t.Fn == nil {
		return t
	}
	args := make([]*term.Term, len(t.Args))
	for i, arg := range t.Args {
		args[i] = s.apply(tr, f, arg)
	}
	if with, ok := s.of[t.Fn]; ok {
		tr.spend(f, with.body.Size())
		return checkSize(f, term.Pairs(with.formals, args).Apply(with.body))
	}
	tr.spend(f, 1)
	return checkSize(f, t.With(args...))
}
