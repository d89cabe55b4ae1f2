package book

import (
	"context"
	"slices"

	"github.com/tarai/tarai/examples/waterfall/lisp"
)

func init() { containers["defexec"] = (*runner).defexec }

// defexec processes a defun whose body is an mbe. It also claims that the :exec part terminates wherever the guard
// holds, which a local definition checks.
func (r *runner) defexec(ctx context.Context, event lisp.Form, _ *Report) error {
	args := arguments(event, 3, many)
	body := args[len(args)-1]
	if body.Head() != "mbe" {
		refuse(body, "the body of a defexec is an mbe")
	}
	exec := optionMap(arguments(body, 4, 4), ":logic", ":exec")[":exec"]
	var declarations, execOptions []lisp.Form
	for _, form := range args[2 : len(args)-1] {
		if form.Head() == "declare" {
			form.Items = slices.DeleteFunc(slices.Clone(form.Items), func(d lisp.Form) bool {
				if d.Head() == "exec-xargs" {
					execOptions = append(execOptions, d.Items[1:]...)
				}
				return d.Head() == "exec-xargs"
			})
		}
		declarations = append(declarations, form)
	}
	x := r.readXargs(declarations)
	guard := withHead(
		"and",
		event,
		slices.DeleteFunc(slices.Clone(x.guards), func(g lisp.Form) bool { return g.Head() == "type" })...)
	opts := optionMap(execOptions, ":default-value", ":measure", ":hints", ":well-founded-relation", ":otf-flg")
	xargs := template(event.Line, "(xargs :verify-guards nil)")
	inherit := func(key string, value lisp.Form) {
		if isGiven(opts[key]) {
			value = opts[key]
		}
		if isGiven(value) {
			xargs.Items = append(xargs.Items, lisp.FormOf(lisp.Symbol(key), event.Line), value)
		}
	}
	inherit(":measure", x.measure)
	inherit(":hints", x.hints)
	inherit(":well-founded-relation", x.relation)
	const check = "(encapsulate () (local (defun-nx $1 $2 (declare $3) (if $4 $5 $6))))"
	return r.runAll(ctx, []lisp.Form{
		template(event.Line, check, args[0], args[1], xargs, guard, exec, opts[":default-value"]),
		withHead("defun", event, slices.Concat(args[:2], declarations, []lisp.Form{body})...),
	})
}
