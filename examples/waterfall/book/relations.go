package book

import (
	"context"
	"slices"

	"github.com/tarai/tarai/examples/waterfall/lisp"
)

// relationEvents has the events that stand for a theorem about equivalence relations. Each function returns that
// theorem's rule class, the parts of its name, and its formula, and also the options that follow the event's arguments.
var relationEvents = map[string]func(*scope, lisp.Form) relationEvent{
	"defequiv": (*scope).equivalence, "defcong": (*scope).congruence, "defrefinement": (*scope).refinement,
}

type relationEvent struct {
	class   string
	name    []lisp.Form
	formula lisp.Form
	options []lisp.Form
}

func init() {
	for head := range relationEvents {
		handlers[head] = func(r *runner, ctx context.Context, event lisp.Form, rep *Report) error {
			return r.theorem(ctx, r.relationTheorem(event), rep)
		}
	}
}

// relationTheorem returns the defthm that one of the relationEvents stands for.
func (s *scope) relationTheorem(event lisp.Form) lisp.Form {
	e := relationEvents[event.Head()](s, event)
	opts := optionMap(e.options, ":event-name", ":package", ":rule-classes", ":hints", ":instructions", ":otf-flg")
	pkg := s.currentPackage
	if choice, ok := opts[":package"]; ok && choice.Name() != ":current" {
		pkg = event.Items[1].Atom.PackageName()
	}
	name := s.joinedSymbol(pkg, e.name...)
	if isTrue(opts, ":event-name") {
		name = opts[":event-name"]
	}
	var classes []lisp.Form
	if isTrue(opts, ":rule-classes") {
		classes = oneOrMore(opts[":rule-classes"])
	}
	if !slices.ContainsFunc(classes, func(c lisp.Form) bool { return c.Name() == e.class || c.Head() == e.class }) {
		classes = append([]lisp.Form{{Line: event.Line, Atom: lisp.Symbol(e.class)}}, classes...)
	}
	theorem := listForm(
		event.Line,
		symbolForm("defthm"),
		name,
		e.formula,
		symbolForm(":rule-classes"),
		listForm(event.Line, classes...),
	)
	for _, key := range []string{":hints", ":instructions"} {
		if isTrue(opts, key) {
			theorem.Items = append(theorem.Items, lisp.Form{Line: opts[key].Line, Atom: lisp.Symbol(key)}, opts[key])
		}
	}
	return theorem
}

// relations returns the first n arguments of an event, which name relations.
func relations(event lisp.Form, n int) []lisp.Form {
	names := arguments(event, n, many)[:n]
	for _, name := range names {
		if !isPlainSymbol(name.Name()) {
			refuse(name, "%s is not the name of a relation", describe(name))
		}
	}
	return names
}

func (s *scope) inCurrentPackage(name string) lisp.Form {
	return s.joinedSymbol(s.currentPackage, symbolForm(name))
}

func (s *scope) equivalence(event lisp.Form) relationEvent {
	const formula = "(and (booleanp ($1 $2 $3)) ($1 $2 $2) (implies ($1 $2 $3) ($1 $3 $2))" +
		"(implies (and ($1 $2 $3) ($1 $3 $4)) ($1 $2 $4)))"
	relation := relations(event, 1)[0]
	return relationEvent{
		":equivalence", []lisp.Form{relation, symbolForm("-is-an-equivalence")},
		template(
			event.Line,
			formula,
			relation,
			s.inCurrentPackage("x"),
			s.inCurrentPackage("y"),
			s.inCurrentPackage("z"),
		),
		event.Items[2:],
	}
}

func (s *scope) refinement(event lisp.Form) relationEvent {
	names := relations(event, 2)
	return relationEvent{
		":refinement", []lisp.Form{names[0], symbolForm("-refines-"), names[1]},
		template(
			event.Line,
			"(implies ($1 $3 $4) ($2 $3 $4))",
			names[0],
			names[1],
			s.inCurrentPackage("x"),
			s.inCurrentPackage("y"),
		),
		event.Items[3:],
	}
}

func (s *scope) congruence(event lisp.Form) relationEvent {
	names, args := relations(event, 2), arguments(event, 4, many)
	call, position := args[2], args[3]
	k, isSmall := position.Atom.Small()
	if call.Head() == "" || position.Kind != lisp.Atom || !isSmall || k < 1 || int(k) >= len(call.Items) {
		refuse(event, "a defcong needs a call, and the position of one of its arguments")
	}
	variable(call.Items[k])
	other := listForm(call.Line, slices.Clone(call.Items)...)
	other.Items[k] = s.joinedSymbol(s.currentPackage, call.Items[k], symbolForm("-equiv"))
	dash := symbolForm("-")
	return relationEvent{
		":congruence", []lisp.Form{names[0], symbolForm("-implies-"), names[1], dash, call.Items[0], dash, position},
		template(
			event.Line,
			"(implies ($1 $3 $4) ($2 $5 $6))",
			names[0],
			names[1],
			call.Items[k],
			other.Items[k],
			call,
			other,
		),
		args[4:],
	}
}
