package book

import (
	"context"
	"slices"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

func init() {
	containers["local"] = (*runner).local
	containers["encapsulate"] = (*runner).encapsulate
}

func (r *runner) local(ctx context.Context, event lisp.Form, _ *Report) error {
	if inner := arguments(event, 1, 1)[0]; !r.skipLocals {
		return r.run(ctx, inner)
	}
	return nil
}

// encapsulate processes its events twice, as ACL2 does. The first pass checks all of them. The second starts again
// from the scope before the encapsulate, and repeats those that are not local, without their proofs.
func (r *runner) encapsulate(ctx context.Context, event lisp.Form, _ *Report) error {
	args := arguments(event, 1, many)
	if args[0].Name() != "nil" {
		r.skip(event, "it is in an encapsulate with signatures")
		unsupported(event, "an encapsulate with signatures")
	}
	second := *r
	second.skipProofs, second.skipLocals = true, true
	if !r.skipLocals {
		first, failed := *r, false
		first.report = func(rep Report) {
			failed = failed || rep.Failed
			r.report(rep)
		}
		if err := first.runAll(ctx, args[1:]); err != nil {
			return err
		}
		second.firstPass = &first.scope
		second.report = func(rep Report) {
			if rep.Failed && !failed { // after a failure in the first pass, more are to be expected
				r.report(Report{Line: rep.Line, Failed: true, Message: "this is dropped after its encapsulate: " + rep.Message})
			}
		}
	}
	err := second.runAll(ctx, args[1:])
	second.defaults = r.defaults
	r.scope = second.scope
	return err
}

// checkExport must be called for each function that an event defines, before the function is added to the scope.
// In the second pass of an encapsulate, it refuses a definition that the first pass did not admit.
func (r *runner) checkExport(event lisp.Form, f *term.Function, body *term.Term) {
	if r.firstPass == nil {
		return
	}
	old := r.firstPass.world.Function(f.Name)
	if old == nil || old.Body == nil || !slices.EqualFunc(old.Formals, f.Formals, sameByName) || !sameByName(old.Body, body) {
		refuse(event, "without the local events, %s has another definition", f.Name)
	}
}

// sameByName reports whether two terms are written alike. Each pass of an encapsulate creates its own functions.
func sameByName(t, u *term.Term) bool {
	if t == u || t.Fn == nil || u.Fn == nil {
		return t.Equal(u)
	}
	return t.Fn.Name == u.Fn.Name && slices.EqualFunc(t.Args, u.Args, sameByName)
}
