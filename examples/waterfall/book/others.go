package book

import (
	"context"
	"slices"
	"strings"

	"github.com/tarai/tarai/examples/waterfall/lisp"
)

// This file has the events that only hold other events, that compute a value, or that have no logical meaning.

func init() {
	containers["progn"] = func(r *runner, ctx context.Context, event lisp.Form, _ *Report) error {
		return r.runAll(ctx, event.Items[1:])
	}
	for _, head := range []string{"with-output", "with-prover-step-limit", "with-prover-time-limit"} {
		containers[head] = func(r *runner, ctx context.Context, event lisp.Form, _ *Report) error {
			return r.run(ctx, event.Items[len(arguments(event, 1, many))])
		}
	}
	for _, head := range []string{"skip-proofs", "defaxiom", "defttag"} {
		containers[head] = (*runner).assumption
	}
	containers["make-event"] = (*runner).makeEvent
	containers["defsection"], containers["defsection-progn"] = (*runner).section, (*runner).section
	handlers["assert-event"], handlers["value-triple"] = (*runner).check, (*runner).check
	handlers["table"] = (*runner).table
	handlers["memoize"], handlers["unmemoize"] = (*runner).memoize, (*runner).memoize
	for head := range strings.FieldsSeq(ignoredEvents) {
		handlers[head] = func(*runner, context.Context, lisp.Form, *Report) error { return nil }
	}
}

// ignoredEvents claim nothing. They document a book, or change what ACL2 prints, how it searches or runs code, or
// which harmless things it rejects.
const ignoredEvents = `
	defdoc defxdoc defxdoc+ comp theory-invariant in-arithmetic-theory regenerate-tau-database
	add-default-hints add-default-hints! remove-default-hints remove-default-hints! set-default-hints set-default-hints!
	add-override-hints add-override-hints! remove-override-hints remove-override-hints! set-override-hints
	add-invisible-fns remove-invisible-fns set-invisible-fns-table remove-binop add-nth-alias remove-nth-alias
	add-match-free-override set-match-free-default set-match-free-error push-untouchable set-body
	set-backchain-limit set-default-backchain-limit set-case-split-limitations set-rewrite-stack-limit
	set-prover-step-limit set-non-linearp set-non-linear set-tau-auto-mode set-rw-cache-state set-rw-cache-state!
	set-induction-depth-limit set-induction-depth-limit! set-let*-abstractionp set-let*-abstraction
	set-ignore-ok set-irrelevant-formals-ok set-state-ok set-bogus-mutual-recursion-ok set-bogus-defun-hints-ok
	set-bogus-measure-ok set-enforce-redundancy set-compile-fns set-inhibit-warnings set-inhibit-warnings!
	toggle-inhibit-warning set-inhibit-output-lst set-inhibited-summary-types set-gag-mode set-waterfall-parallelism
	set-parallel-execution set-check-invariant-risk set-register-invariant-risk set-ignore-doc-string-error
	set-default-parents set-splitter-output tau-status add-ld-keyword-alias! add-custom-keyword-hint`

// documentationEvents come with the library XDOC, not with ACL2 itself, so a book may define its own macros of these
// names.
var documentationEvents = []string{
	"defsection",
	"defsection-progn",
	"defxdoc",
	"defxdoc+",
	"defdoc",
	"set-default-parents",
}

// isRedefined reports whether the book has given its own meaning to the head of an event.
func (s *scope) isRedefined(head string) bool {
	return s.macros.Get(head) != nil && (!s.packages.Has("XDOC") || !slices.Contains(documentationEvents, head))
}

// assumption refuses an event that asks for something to be believed without proof.
func (r *runner) assumption(ctx context.Context, event lisp.Form, rep *Report) error {
	args := arguments(event, 1, many)
	switch head := event.Head(); {
	case head == "defttag" && args[0].Name() == "nil":
		return nil
	case head == "skip-proofs" && (!r.skipProofs || r.firstPass != nil):
		r.report(Report{Line: event.Line, Failed: true, Message: "unsupported: skip-proofs", isGrave: true})
		return r.run(ctx, arguments(event, 1, 1)[0]) // with its proofs, so that later events can use it
	case head != "defttag":
		r.reserveNames(event)
	}
	rep.isGrave = true
	unsupported(event, event.Head())
	return nil
}

// section processes a defsection, which is an encapsulate with a name and documentation.
func (r *runner) section(ctx context.Context, event lisp.Form, _ *Report) error {
	inner := template(event.Line, "(encapsulate ())")
	if event.Head() == "defsection-progn" {
		inner = template(event.Line, "(progn)")
	}
	for rest := arguments(event, 1, many)[1:]; len(rest) > 0; rest = rest[1:] {
		if strings.HasPrefix(rest[0].Name(), ":") && len(rest) > 1 {
			rest = rest[1:]
		} else if rest[0].Kind != lisp.String {
			inner.Items = append(inner.Items, rest[0])
		}
	}
	return r.run(ctx, inner)
}

// makeEvent evaluates a form, and processes its value as an event. The form cannot use ACL2's state.
func (r *runner) makeEvent(ctx context.Context, event lisp.Form, _ *Report) error {
	args := arguments(event, 1, many)
	opts := optionMap(args[1:], ":check-expansion", ":on-behalf-of", ":expansion?", ":save-event-data")
	check := opts[":check-expansion"]
	limited, cancel := r.limitTime(ctx)
	defer cancel()
	expansion := r.translator(limited).evaluate(withoutState(args[0]))
	if expected, _ := check.Value(); check.Kind == lisp.List && !expected.Equal(expansion) {
		refuse(check, "the expansion is not the one that is expected")
	}
	return r.run(ctx, lisp.FormOf(expansion, event.Line))
}

// withoutState returns a form like f, with x wherever f would return (value x), which is x with no error and with the
// state unchanged.
func withoutState(f lisp.Form) lisp.Form {
	last := len(f.Items) - 1
	switch head := f.Head(); {
	case head == "value" && last == 1:
		return f.Items[1]
	case head == "mv" && last == 3 && f.Items[1].Name() == "nil" && f.Items[3].Name() == "state":
		return f.Items[2]
	case head == "if" && last == 3:
		return listForm(f.Line, f.Items[0], f.Items[1], withoutState(f.Items[2]), withoutState(f.Items[3]))
	case (head == "let" || head == "let*" || head == "prog2$") && last > 1:
		return listForm(f.Line, append(slices.Clone(f.Items[:last]), withoutState(f.Items[last]))...)
	}
	return f
}

// check processes an assert-event, whose form must not evaluate to nil, or a value-triple.
func (r *runner) check(ctx context.Context, event lisp.Form, _ *Report) error {
	args := arguments(event, 1, many)
	opts := optionMap(args[1:], ":check", ":msg", ":on-skip-proofs", ":safe-mode", ":ctx")
	if r.skipProofs {
		return nil
	}
	if r.translator(ctx).evaluate(args[0]) == lisp.Nil && (event.Head() == "assert-event" || isTrue(opts, ":check")) {
		refuse(event, "the assertion is false")
	}
	return nil
}

// tableEvents has the events that set the entries of acl2-defaults-table that affect what a book claims.
var tableEvents = map[string]string{
	":verify-guards-eagerness": "(set-verify-guards-eagerness $1)",
	":well-founded-relation":   "(set-well-founded-relation $1)",
	":ruler-extenders":         "(set-ruler-extenders '$1)",
	":ttag":                    "(defttag $1)",
}

// table processes a table event. Nothing here can read a table, so only those that ACL2 itself consults matter.
func (r *runner) table(ctx context.Context, event lisp.Form, _ *Report) error {
	args := arguments(event, 1, 5)
	name := args[0].Name()
	if name == "" {
		refuse(event, "a table needs a name")
	}
	if name != "acl2-defaults-table" && name != "macro-aliases-table" || len(args) < 3 {
		return nil
	}
	if len(args) > 3 && args[3].Name() != ":put" {
		unsupported(event, "this operation on "+name)
	}
	tr := r.translator(ctx)
	key, value := lisp.FormOf(tr.evaluate(args[1]), event.Line), lisp.FormOf(tr.evaluate(args[2]), event.Line)
	switch {
	case name == "macro-aliases-table":
		return r.run(ctx, template(event.Line, "(add-macro-alias $1 $2)", key, value))
	case key.Name() == ":defun-mode" && (value.Name() == ":logic" || value.Name() == ":program"):
		return r.run(ctx, listForm(event.Line, symbolForm(value.Name()[1:])))
	case key.Name() == ":defun-mode":
		refuse(event, "the mode is :logic or :program")
	case tableEvents[key.Name()] != "":
		return r.run(ctx, template(event.Line, tableEvents[key.Name()], value))
	}
	return nil
}

// memoize processes a memoize or an unmemoize, without the options that make claims.
func (r *runner) memoize(ctx context.Context, event lisp.Form, _ *Report) error {
	args := arguments(event, 1, many)
	optionMap(
		args[1:],
		":condition",
		":inline",
		":recursive",
		":forget",
		":memo-table-init-size",
		":aokp",
		":stats",
		":ideal-okp",
		":verbose",
	)
	if name := lisp.FormOf(r.translator(ctx).evaluate(args[0]), event.Line); !r.isDefined(name.Name()) {
		refuse(name, "%s is not defined", describe(name))
	}
	return nil
}
