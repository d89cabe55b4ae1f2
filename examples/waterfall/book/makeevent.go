package book

import (
	"context"
	"fmt"
	"slices"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// This file has the events that evaluate a form.

func init() {
	containers["make-event"] = (*runner).makeEvent
	handlers["assert-event"], handlers["value-triple"] = (*runner).check, (*runner).check
}

// An expansion is the form of a make-event, and the event that it computed.
type expansion struct{ form, event lisp.Value }

// makeEvent evaluates a form, and processes its value as an event.
func (r *runner) makeEvent(ctx context.Context, event lisp.Form, _ *Report) error {
	args := arguments(event, 1, many)
	opts := optionMap(args[1:], ":check-expansion", ":on-behalf-of", ":expansion?", ":save-event-data")
	check := opts[":check-expansion"]
	if check.Kind == lisp.List && r.isTrusted() {
		return r.run(ctx, check)
	}
	made := expansion{quoted(args[0]), r.expand(ctx, args[0])}
	if check.Kind == lisp.List && !quoted(check).Equal(made.event) {
		refuse(check, "the expansion is not the one that is expected")
	}
	r.expansions = append(slices.Clip(r.expansions), made)
	result := lisp.FormOf(made.event, event.Line)
	if result.Head() == ":do-proofs" {
		result = arguments(result, 1, 1)[0]
	}
	if result.Head() == ":or" && (!r.skipProofs || r.firstPass != nil) { // a later one is only for when this one fails
		result = arguments(result, 1, many)[0]
	}
	return r.run(ctx, result)
}

// expand returns the event that the form of a make-event computes. As in ACL2, that is what it computed when the book
// was proved, since the form may read the world, which then had the local events and no other books.
func (r *runner) expand(ctx context.Context, form lisp.Form) lisp.Value {
	if n := len(r.expansions); r.firstPass != nil && n < len(r.firstPass.expansions) {
		if first := r.firstPass.expansions[n]; first.form.Equal(quoted(form)) {
			return first.event
		}
	}
	limited, cancel := r.limitTime(ctx)
	defer cancel()
	tr := r.translator(limited)
	event := tr.evaluateEvent(form)
	if tr.evaluation.readWorld && r.skipLocals {
		return r.originalExpansion(ctx, form)
	}
	return event
}

// originalExpansion returns what a form of the current included book computes when that book is processed by itself.
func (r *runner) originalExpansion(ctx context.Context, form lisp.Form) lisp.Value {
	var events []lisp.Value
	if wanted := quoted(form); r.isTrusted() {
		for _, e := range r.expansionsOf(ctx, form) {
			if e.form.Equal(wanted) && !slices.ContainsFunc(events, e.event.Equal) {
				events = append(events, e.event)
			}
		}
	}
	if len(events) != 1 {
		unsupported(form, "this make-event, whose expansion depends on the world in which its book was proved")
	}
	return events[0]
}

// expansionsOf processes the current book by itself, with its local events but without proofs, and returns its
// expansions. It refuses the form at if anything fails.
func (r *runner) expansionsOf(ctx context.Context, at lisp.Form) []expansion {
	type result struct {
		expansions []expansion
		failure    string
	}
	path := r.open[len(r.open)-1]
	known, ok := r.expandedBooks.Load(path)
	if !ok {
		var failure string
		alone := runner{scope: r.start, Options: r.Options, library: r.library, open: r.open, skipProofs: true}
		alone.report = func(rep Report) {
			if rep.Failed && failure == "" {
				failure = fmt.Sprintf("line %d: %s", rep.Line, rep.Message)
			}
		}
		if err := alone.runBook(ctx, path); ctx.Err() != nil {
			panic(interruption{context.Cause(ctx)})
		} else if err != nil {
			failure = err.Error()
		}
		known, _ = r.expandedBooks.LoadOrStore(path, result{alone.expansions, failure})
	}
	if failure := known.(result).failure; failure != "" {
		refuse(at, "this make-event needs the book's local events, and those fail at %s", failure)
	}
	return known.(result).expansions
}

// evaluateEvent returns the value of a form that may use the state, and may return an error triple.
func (tr translator) evaluateEvent(f lisp.Form) lisp.Value {
	tr.allowsProgram, tr.bound = true, []*term.Term{stateVariable}
	e := tr.expr(f)
	values, v := tr.countValues(e), tr.valueOf(f, e)
	if parts := v.Elements(); values != 1 && len(parts) == 3 && parts[2] == term.Opaque {
		if v = parts[1]; parts[0] != lisp.Nil {
			refuse(f, "the evaluation of %s signals an error", describe(f))
		}
	} else if values > 1 {
		refuse(f, "one value or an error triple is wanted, not %d values", values)
	}
	if hasOpaque(v) {
		v = withoutOpaqueResults(v)
	}
	return checkPlain(f, v)
}

// withoutOpaqueResults removes from an event each (make-event (list 'value-triple x)) that has an opaque value in x.
// Such an event only chooses what ACL2 prints at the end, as the library's define does with the number of an event.
func withoutOpaqueResults(event lisp.Value) lisp.Value {
	if !event.IsCons() || !event.IsList() {
		return event
	}
	parts := event.Elements()
	if len(parts) == 2 && parts[0] == lisp.Symbol("make-event") && parts[1].Car() == lisp.Symbol("list") &&
		parts[1].Cdr().Car().Equal(lisp.ListOf(lisp.Symbol("quote"), lisp.Symbol("value-triple"))) &&
		parts[1].Len() == 3 {
		if !hasOpaque(event) {
			return event
		}
		return lisp.ListOf(lisp.Symbol("value-triple"), lisp.Nil)
	}
	for i, part := range parts {
		parts[i] = withoutOpaqueResults(part)
	}
	return lisp.ListOf(parts...)
}

// check processes an assert-event, whose form must not evaluate to nil, or a value-triple.
func (r *runner) check(ctx context.Context, event lisp.Form, _ *Report) error {
	if r.skipProofs {
		return nil
	}
	args := arguments(event, 1, many)
	opts := optionMap(args[1:], ":check", ":msg", ":on-skip-proofs", ":safe-mode", ":ctx", ":stobjs-out")
	if shape := opts[":stobjs-out"]; isGiven(shape) && shape.Name() != ":auto" && shape.Name() != "nil" {
		unsupported(shape, "this :stobjs-out")
	}
	v := r.translator(ctx).evaluateIn(args[0], stateVariable)
	if v == lisp.Nil && (event.Head() == "assert-event" || isTrue(opts, ":check")) {
		refuse(event, "the assertion is false")
	}
	return nil
}
