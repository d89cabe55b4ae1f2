package book

import (
	"context"
	"fmt"
	"slices"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/prover"
	"github.com/tarai/tarai/examples/waterfall/term"
)

func init() {
	containers["local"] = (*runner).local
	containers["encapsulate"] = (*runner).encapsulate
	handlers["defstub"] = (*runner).stub
}

func (r *runner) local(ctx context.Context, event lisp.Form, _ *Report) error {
	if inner := arguments(event, 1, 1)[0]; !r.skipLocals {
		defer func(exported []expansion) { r.expansions = exported }(r.expansions)
		r.hasLocals = true
		return r.run(ctx, inner)
	}
	return nil
}

// encapsulate processes its events twice, as ACL2 does. The first pass checks all of them, and must define the
// functions of the signatures, as witnesses that the theorems are consistent. The second starts again from the scope
// before the encapsulate, and repeats the events that are not local, without their proofs. There the functions of the
// signatures have no definitions, and the theorems about them become their constraints.
func (r *runner) encapsulate(ctx context.Context, event lisp.Form, _ *Report) error {
	args := arguments(event, 1, many)
	signatures, events := items(args[0]), args[1:]
	if r.repeatsConstraints(event) {
		r.reportTheorems(events, Report{})
		return nil
	}
	second, failed := *r, false
	second.skipProofs, second.skipLocals = true, true
	second.report = func(rep Report) {
		failed = failed || rep.Failed
		r.report(rep)
	}
	functions := second.declareAll(ctx, signatures)
	if !r.skipLocals {
		first := *r
		first.report = second.report
		if err := first.runAll(ctx, events); err != nil {
			return err
		}
		second.firstPass, second.packages = &first.scope, first.packages // a package cannot be local
		second.report = func(rep Report) {
			isWitness := func(f *term.Function) bool { return rep.Message == f.Name+" is already defined" }
			if slices.ContainsFunc(functions, isWitness) {
				rep.Message = "the definition of a function of the signatures must be local"
			}
			if rep.Failed && !failed { // after a failure in the first pass, more are to be expected
				failed, rep.Message = true, "this is dropped after its encapsulate: "+rep.Message
				r.report(Report{Line: rep.Line, Failed: true, Message: rep.Message})
			}
		}
	}
	for i, f := range functions {
		if !second.hasWitness(f) {
			r.checkPart(func() { refuse(signatures[i], "%s needs a local definition that fits its signature", f.Name) })
			return nil
		}
	}
	if err := second.constrain(functions, func() error { return second.runAll(ctx, events) }); err != nil {
		return err
	}
	second.defaults = r.defaults
	if r.scope = second.scope; !failed {
		r.recordConstraints(event, functions)
	}
	if failed && r.skipLocals || r.wasSkipped() { // later theorems may rest on a constraint that is missing
		r.markPartlyKnown(functions)
	}
	return nil
}

// declareAll adds the functions of some signatures to the scope, with no definitions.
func (r *runner) declareAll(ctx context.Context, signatures []lisp.Form) (functions []*term.Function) {
	for _, signature := range signatures {
		info := r.signature(ctx, signature)
		r.checkNewDefinition(signature, info.fn.Name)
		r.declare(info)
		r.world, functions = r.world.Constrain(info.fn), append(functions, info.fn)
	}
	return functions
}

// signature translates ((f * *) => *) or (f (x y) t). Either may have options after it, and (mv ...) as its result.
func (r *runner) signature(ctx context.Context, form lisp.Form) *functionInfo {
	parts := items(form)
	if len(parts) < 3 || parts[0].Kind == lisp.List && symbolName(parts[1]) != "=>" {
		refuse(form, "a signature is like ((f * *) => *) or (f (x y) t)")
	}
	opts := optionMap(parts[3:], ":guard", ":formals", ":stobjs", ":global-stobjs")
	name, formals, results := parts[0], []lisp.Form(nil), parts[2:3]
	if parts[2].Head() == "mv" {
		results = arguments(parts[2], 2, many)
	}
	var inputs, outputs []string
	if name.Kind != lisp.List {
		formals = items(parts[1])
		declared := oneOrMore(opts[":stobjs"])
		inputs, outputs = r.stobjsAmong(formals, declared), r.stobjsAmong(results, declared)
	} else {
		name, formals = name.Items[0], slices.Clone(name.Items[1:])
		inputs, outputs = r.stobjsAmong(formals, formals), r.stobjsAmong(results, formals)
		for _, f := range slices.Concat(formals, results) {
			if f.Name() != "*" && (f.Name() != "state" && r.stobjs.Get(f.Name()) == nil || !hasName(formals, f)) {
				refuse(f, "%s is neither * nor a single-threaded object that the function takes", describe(f))
			}
		}
		for i, formal := range formals {
			if formal.Name() == "*" {
				formals[i].Atom = lisp.Symbol(fmt.Sprint("x", i+1))
			}
		}
		if given, ok := opts[":formals"]; ok {
			if len(items(given)) != len(formals) {
				refuse(given, "%s takes %d arguments", describe(name), len(formals))
			}
			formals = given.Items
		}
	}
	info := newInfo(r.newFunction(name, formals))
	info.values, info.inputs, info.outputs = len(results), inputs, outputs
	if guard, ok := opts[":guard"]; ok {
		tr := r.translator(ctx)
		tr.bound = info.fn.Formals
		info.guard = tr.term(guard)
	}
	return info
}

func (r *runner) hasWitness(f *term.Function) bool {
	if r.firstPass == nil {
		return true
	}
	witness, wanted := r.firstPass.functionNamed(f.Name), r.functionNamed(f.Name)
	return witness != nil && !witness.isProgram && len(witness.fn.Formals) == len(f.Formals) &&
		witness.values == wanted.values && (!witness.isExecutable() ||
		slices.Equal(witness.inputs, wanted.inputs) && slices.Equal(witness.outputs, wanted.outputs))
}

// stub processes a defstub, which declares a function that has no constraints.
func (r *runner) stub(ctx context.Context, event lisp.Form, _ *Report) error {
	args := arguments(event, 3, many)
	signature := listForm(event.Line, args...)
	if len(args) > 3 && symbolName(args[2]) == "=>" {
		call := listForm(event.Line, append([]lisp.Form{args[0]}, items(args[1])...)...)
		signature.Items = append([]lisp.Form{call}, args[2:]...)
	}
	if r.repeatsConstraints(event) {
		return nil
	}
	functions := r.declareAll(ctx, []lisp.Form{signature})
	err := r.constrain(functions, func() error { return nil })
	r.recordConstraints(event, functions)
	return err
}

// recordConstraints records the event that constrained some functions, so that it may be repeated. In a second pass, it
// refuses the event if the first pass knew more about one of the functions.
func (r *runner) recordConstraints(event lisp.Form, functions []*term.Function) {
	if len(functions) == 0 {
		return
	}
	for _, f := range functions {
		if r.firstPass != nil && !r.keepsConstraints(f) {
			r.markPartlyKnown(functions)
			refuse(event, "without the local events, %s has other constraints", f.Name)
		}
	}
	if v, err := event.Value(); err == nil {
		r.constrainers = r.constrainers.With(v.Hash(), append(slices.Clip(r.constrainers.Get(v.Hash())), v))
	}
}

// keepsConstraints reports whether the constraints of f include all the axioms that it had in the first pass.
func (r *runner) keepsConstraints(f *term.Function) bool {
	old := r.firstPass.world.Function(f.Name)
	if old == nil {
		return false
	}
	axioms, ok := r.firstPass.axioms(old)
	return ok && !slices.ContainsFunc(axioms, func(axiom *term.Term) bool {
		return !slices.ContainsFunc(r.constraints.Get(f), func(c *term.Term) bool { return sameText(c, axiom) })
	})
}

func (s *scope) markPartlyKnown(functions []*term.Function) {
	for _, f := range functions {
		s.partlyKnown = s.partlyKnown.With(f, true)
	}
}

func (s *scope) repeatsConstraints(event lisp.Form) bool {
	if event.Items[1].Name() == "nil" {
		return false
	}
	v, err := event.Value()
	return err == nil && slices.ContainsFunc(s.constrainers.Get(v.Hash()), v.Equal)
}

// constrain calls run, which adds theorems. Those that depend on the functions become the functions' constraints.
func (r *runner) constrain(functions []*term.Function, run func() error) error {
	if len(functions) == 0 {
		return run()
	}
	outer, stated := r.constraining, len(r.stated)
	r.constraining = slices.Concat(outer, functions)
	err := run()
	functions = r.constraining[len(outer):] // with those that run found to be subversive
	var constraints term.Set
	for _, formula := range r.stated[stated:] {
		if r.dependsOn(formula, functions) {
			constraints = constraints.With(formula)
		}
	}
	for _, f := range functions {
		r.constraints = r.constraints.With(f, slices.Concat(r.constraints.Get(f), constraints))
	}
	if r.constraining = outer; len(outer) == 0 {
		r.stated = nil
	}
	return err
}

// state records a new theorem or axiom, which an enclosing encapsulate may have to make a constraint.
func (s *scope) state(formula *term.Term) {
	if len(s.constraining) > 0 {
		s.stated = append(slices.Clip(s.stated), formula)
	}
}

// addDefinitions adds the functions of an admission to the world.
//
// If their termination depends on a function that is being constrained, it was proved only for that function's witness.
// ACL2 calls such a recursion subversive. Its definitions become constraints, and justify no induction.
func (r *runner) addDefinitions(event lisp.Form, c clique, admission prover.Admission) {
	var equations []*term.Term
	for _, f := range c {
		equations = append(equations, definingEquation(f.fn))
		r.checkExport(event, f.fn, equations[len(equations)-1])
	}
	termination := admission.Theorem
	recurs := func(f *functionInfo) bool { return f.source.body.marks&mayRecur != 0 }
	if termination == term.T && slices.ContainsFunc(c, recurs) {
		for _, f := range c { // the measure is not known, so any part of the bodies may matter
			termination = term.And(termination, r.translator(context.Background()).eager(f.source.body))
		}
	}
	if !r.dependsOn(termination, r.constraining) {
		for i, f := range c {
			r.world, f.termination = r.world.Add(admission.Definitions[i]), admission.Theorem
		}
		return
	}
	for _, f := range c {
		*f.fn = term.Function{
			Name:    f.fn.Name,
			Formals: f.fn.Formals,
			Rank:    f.fn.Rank,
			Result:  term.Result{Types: term.TypeAny},
		}
		r.world, r.constraining = r.world.Constrain(f.fn), append(slices.Clip(r.constraining), f.fn)
	}
	for i, f := range c {
		r.addAxiom(f.fn, equations[i])
		name := prover.Rune{Class: prover.ClassDefinition, Name: f.fn.Name}
		r.world, _ = r.world.AddRule(prover.Rule{Rune: name, Formula: equations[i]})
	}
}

// addAxiom gives an axiom to a function that has no definition. A hint can use the axiom by the function's name.
func (s *scope) addAxiom(f *term.Function, axiom *term.Term) {
	s.constraints = s.constraints.With(f, []*term.Term{axiom})
	s.theorems = s.theorems.With(f.Name, &theorem{formula: axiom})
	if slices.Contains(s.constraining, f) {
		s.state(axiom)
	}
}

// checkExport refuses the definition or axiom of f, in the second pass of an encapsulate, unless the first had it too.
func (r *runner) checkExport(event lisp.Form, f *term.Function, axiom *term.Term) {
	if r.firstPass == nil {
		return
	}
	if old := r.firstPass.axiomOf(f.Name); old == nil || !sameText(old, axiom) {
		refuse(event, "without the local events, %s has another definition", f.Name)
	}
}

// axiomOf returns the defining equation of the named function, or what addAxiom gave it, or nil.
func (s *scope) axiomOf(name string) *term.Term {
	f := s.world.Function(name)
	switch t := s.theorems.Get(name); {
	case f == nil:
	case f.Body != nil:
		return definingEquation(f)
	case t != nil:
		return t.formula
	}
	return nil
}
