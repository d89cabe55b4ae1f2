package book

import (
	"context"
	"slices"
	"strings"

	"github.com/tarai/tarai/examples/waterfall/lisp"
)

// This file has the events that only hold other events, or that have no logical meaning.

func init() {
	containers["progn"] = func(r *runner, ctx context.Context, event lisp.Form, _ *Report) error {
		return r.runAll(ctx, event.Items[1:])
	}
	for _, head := range []string{
		"with-output", "with-prover-step-limit", "with-prover-time-limit", "with-guard-checking-event",
	} {
		containers[head] = func(r *runner, ctx context.Context, event lisp.Form, _ *Report) error {
			last := len(arguments(event, 1, many))
			r.checkNoTheorems(event.Items[1:last])
			return r.run(ctx, event.Items[last])
		}
	}
	for _, head := range []string{"skip-proofs", "defaxiom", "defttag"} {
		containers[head] = (*runner).assumption
	}
	containers["defsection"], containers["defsection-progn"] = (*runner).section, (*runner).section
	for _, head := range []string{
		"defattach", "defattach-system", "define-pc-macro", "define-pc-atomic-macro", "define-pc-help",
	} {
		handlers[head] = (*runner).skipIfIncluded
	}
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
	set-default-parents defpointer xdoc-extend set-splitter-output
	extend-pe-table add-dive-into-macro set-guard-msg set-slow-alist-action tau-status add-ld-keyword-alias!
	add-custom-keyword-hint`

// documentationEvents come with the library XDOC, not with ACL2 itself, so a book may define its own macros of these
// names.
var documentationEvents = []string{
	"defsection",
	"defsection-progn",
	"defxdoc",
	"defxdoc+",
	"defdoc",
	"set-default-parents",
	"defpointer",
	"xdoc-extend",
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

// checkNoTheorems refuses a theorem among the options of an event, where it would be ignored.
func (s *scope) checkNoTheorems(options []lisp.Form) {
	for _, option := range options {
		if s.theoremName(option) != "" {
			refuse(option, "a %s cannot be here", option.Head())
		}
	}
}

// section processes a defsection, which is an encapsulate with a name and documentation.
func (r *runner) section(ctx context.Context, event lisp.Form, _ *Report) error {
	inner := template(event.Line, "(encapsulate ())")
	if event.Head() == "defsection-progn" {
		inner = template(event.Line, "(progn)")
	}
	r.checkNoTheorems(arguments(event, 1, many)[:1])
	for rest := event.Items[2:]; len(rest) > 0; rest = rest[1:] {
		if strings.HasPrefix(rest[0].Name(), ":") && len(rest) > 1 {
			rest = rest[1:]
		} else if rest[0].Kind != lisp.String {
			inner.Items = append(inner.Items, rest[0])
		}
	}
	return r.run(ctx, inner)
}

// skipIfIncluded processes an event that adds nothing to the logic, but that cannot be checked here.
func (r *runner) skipIfIncluded(_ context.Context, event lisp.Form, _ *Report) error {
	if !r.isIncluded {
		unsupported(event, event.Head())
	}
	return nil
}

// memoize processes a memoize or an unmemoize, without the options that make claims.
func (r *runner) memoize(ctx context.Context, event lisp.Form, _ *Report) error {
	if r.isIncluded {
		return nil
	}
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
