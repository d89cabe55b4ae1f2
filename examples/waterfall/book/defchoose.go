package book

import (
	"context"
	"slices"
	"strconv"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

func init() {
	handlers["defchoose"] = (*runner).defchoose
	containers["defun-sk"] = (*runner).defunSk
}

// A choice is the content of a defchoose: if any values of the bound variables make body true, fn returns such values.
type choice struct {
	fn, mvNth      *term.Function
	bound, formals []*term.Term
	body           *term.Term
}

// defchoose adds a function with no definition. Its axiom is a theorem of the same name, which makes no rule.
func (r *runner) defchoose(ctx context.Context, event lisp.Form, _ *Report) error {
	args, tr := arguments(event, 4, 6), r.translator(ctx)
	old := r.functionNamed(args[0].Name())
	f := old
	if f == nil || r.theorems.Get(f.fn.Name) == nil {
		f, old = newInfo(r.newFunction(args[0], items(args[2]))), nil
		r.checkNewDefinition(event, f.fn.Name)
		r.refused = r.refused.With(f.fn.Name, true) // ignored once it has been admitted
	}
	c := tr.readChoice(f.fn, args[1], args[2], args[3])
	axiom := term.Implies(c.body, c.holds(c.formals, c.formals))
	if len(c.bound) > 1 {
		axiom = term.And(tr.callee(event, "true-listp").fn.Of(f.fn.Of(c.formals...)), axiom)
	}
	if isTrue(optionMap(args[4:], ":strengthen"), ":strengthen") {
		axiom = term.And(axiom, tr.strengthening(c))
	}
	checkSize(event, axiom)
	if r.firstPass != nil && !r.firstPass.states(f.fn.Name, axiom) {
		refuse(event, "without the local events, %s has another definition", f.fn.Name)
	}
	if old != nil {
		if !r.states(f.fn.Name, axiom) {
			refuse(event, "%s is already defined", f.fn.Name)
		}
		return nil
	}
	f.values = len(c.bound)
	r.declare(f)
	r.world, r.constraints = r.world.Constrain(f.fn), r.constraints.With(f.fn, []*term.Term{axiom})
	r.theorems = r.theorems.With(f.fn.Name, &theorem{formula: axiom})
	return nil
}

// states reports whether s has the given formula under the given name.
func (s *scope) states(name string, formula *term.Term) bool {
	t := s.theorems.Get(name)
	return t != nil && sameText(t.formula, formula)
}

func (tr translator) readChoice(fn *term.Function, bound, formals, body lisp.Form) choice {
	names := []lisp.Form{bound}
	if bound.Kind == lisp.List {
		names = bound.Items
	}
	if len(items(formals)) != len(fn.Formals) {
		refuse(formals, "%s cannot take %d arguments", fn.Name, len(formals.Items))
	}
	tr.bound, tr.free = variables(slices.Concat(names, formals.Items)), nil
	return choice{fn, tr.callee(body, "mv-nth").fn, tr.bound[:len(names)], tr.bound[len(names):], tr.term(body)}
}

// holds returns the body for args, with the values that the function chooses for chosenFor.
func (c choice) holds(chosenFor, args []*term.Term) *term.Term {
	call, s := c.fn.Of(chosenFor...), term.Pairs(c.formals, args)
	for i, v := range c.bound {
		value := call
		if len(c.bound) > 1 {
			value = c.mvNth.Of(term.Int(int64(i)), call)
		}
		s = append(s, term.Pair{Old: v, New: value})
	}
	return s.Apply(c.body)
}

// strengthening returns the axiom that :strengthen adds: the function makes the same choice for two lists of
// arguments, unless its choice for one of them would not do for the other.
func (tr translator) strengthening(c choice) *term.Term {
	taken := term.Set(slices.Concat(c.bound, c.formals))
	for _, formal := range c.formals {
		other := formal
		for i := 1; taken.Has(other); i++ {
			other = term.Var(tr.affixed(lisp.FormOf(formal.Value, 1), "", strconv.Itoa(i)).Name())
		}
		taken = append(taken, other)
	}
	these, others := c.formals, taken[len(c.bound)+len(c.formals):]
	onlyFor := func(a, b []*term.Term) *term.Term { return term.And(c.holds(a, a), term.Not.Of(c.holds(a, b))) }
	return or(term.Equal.Of(c.fn.Of(these...), c.fn.Of(others...)), or(onlyFor(these, others), onlyFor(others, these)))
}

// strengtheningForm translates (%strengthening function bound formals body), which defun-sk states as a theorem.
func (tr translator) strengtheningForm(f lisp.Form) *expr {
	args := arguments(f, 4, 4)
	if tr.free == nil || len(tr.bound) > 0 || args[0].Name() == "" {
		refuse(f, "%s can only be the formula of a theorem", f.Head())
	}
	c := tr.readChoice(tr.callee(f, args[0].Name()).fn, args[1], args[2], args[3])
	return leaf(f, checkSize(f, tr.strengthening(c)))
}

// affixed returns the symbol in the package of symbol whose name has a prefix and a suffix added.
func (tr translator) affixed(symbol lisp.Form, prefix, suffix string) lisp.Form {
	home := symbol.Atom.PackageName()
	if home == "COMMON-LISP" {
		home = "ACL2"
	}
	v, _ := tr.packages.Intern(prefix+symbolName(symbol)+suffix, home)
	return lisp.FormOf(v, symbol.Line)
}

// defunSk runs the expansion of the prelude's macro %defun-sk. It reports only the first failure.
func (r *runner) defunSk(ctx context.Context, event lisp.Form, _ *Report) error {
	inner, failed := *r, false
	inner.inDefunSk = true
	inner.report = func(part Report) {
		if part.Failed && !failed {
			failed = true
			r.report(part)
		}
	}
	err := inner.run(ctx, readDefunSk(event))
	r.scope = inner.scope
	return err
}

// restates reports whether a claim is a part of one of the theorems, or its contrapositive, once the definitions among
// the theorems are written out. That is how the claims of a defun-sk follow from its defchoose. The prover would split
// a large body into very many cases.
func restates(claim *term.Term, theorems []*term.Term) bool {
	var definitions term.Substitution
	for _, t := range theorems {
		if claim.Equal(t) {
			return true
		} else if t.Fn == term.Equal {
			definitions = append(definitions, term.Pair{Old: t.Args[0], New: t.Args[1]})
		}
	}
	wanted := term.Set{definitions.Apply(claim)}
	if c := wanted[0]; c.Fn == term.If && c.Args[1].Fn == term.If {
		if p, q := c.Args[0], c.Args[1].Args[0]; c.Equal(term.Implies(p, q)) {
			wanted = append(wanted, term.Implies(term.Not.Of(q), term.Not.Of(p)))
		}
	}
	var hasPart func(*term.Term) bool
	hasPart = func(t *term.Term) bool {
		return wanted.Has(t) || t.Fn == term.If && t.Args[2] == term.Nil && slices.ContainsFunc(t.Args[:2], hasPart)
	}
	return slices.ContainsFunc(theorems, hasPart)
}

// readDefunSk returns the call of %defun-sk that an event stands for.
func readDefunSk(event lisp.Form) lisp.Form {
	args := arguments(event, 3, many)
	var declarations, bodies, settings []lisp.Form
	for i := 2; i < len(args); i++ {
		switch form := args[i]; {
		case form.Atom.IsKeyword():
			settings = append(settings, args[i:min(i+2, len(args))]...)
			i++
		case form.Head() == "declare":
			declarations = append(declarations, form)
		case form.Kind != lisp.String:
			bodies = append(bodies, form)
		}
	}
	quantifiers := []string{"forall", "exists"}
	if len(bodies) != 1 || len(bodies[0].Items) != 3 || !slices.Contains(quantifiers, bodies[0].Head()) {
		refuse(event, "a defun-sk takes one body, which is a forall or an exists")
	}
	quantifier, bound, body := bodies[0].Items[0], bodies[0].Items[1], bodies[0].Items[2]
	if bound.Kind != lisp.List {
		bound = listForm(bound.Line, bound)
	}
	for key, value := range options(settings) {
		if key.Name() == ":rewrite" && value.Name() != "nil" {
			if quantifier.Name() == "exists" {
				refuse(key, "only a forall takes :rewrite")
			}
			if value.Atom.IsKeyword() && value.Name() != ":default" && value.Name() != ":direct" {
				refuse(value, ":rewrite takes :default, :direct or a formula")
			}
		}
	}
	parts := []lisp.Form{args[0], args[1], listForm(event.Line, declarations...), quantifier, bound, body}
	return withHead("%defun-sk", event, append(parts, settings...)...)
}
