package book

import (
	"context"
	"math"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/prover"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// do processes an event that contains no other events. It returns an error only if ctx ends.
//
// There are no theories, so a rule is never enabled later. Therefore defthmd makes no rule, defund is the same
// as defun, and in-theory is only advice.
func (r *runner) do(ctx context.Context, event lisp.Form, rep *Report) error {
	switch head := event.Head(); {
	case head == "defthm" || head == "defthmd" || head == "thm":
		return r.theorem(ctx, event, rep)
	case head == "defequiv":
		return r.equivalence(ctx, event, rep)
	case head == "defun" || head == "defund":
		return r.function(ctx, event, rep)
	case head == "defconst":
		return r.constant(ctx, event)
	case head == "defabbrev" && r.inPrelude:
		f, tr := r.header(ctx, event)
		f.Body = tr.term(event.Items[3])
		r.abbreviations[f.Name] = f
	case head == "in-theory":
		r.checkAdvice(event, head, func() { r.translator(ctx).checkTheory(arguments(event, 1, 1)[0]) })
	case head == "in-package":
		if name := arguments(event, 1, 1)[0]; name.Kind != lisp.String || name.Text != "ACL2" {
			unsupported(event, "a package other than \"ACL2\"")
		}
	default:
		r.skip(event, "it is in a "+describe(event))
		unsupported(event, describe(event))
	}
	return nil
}

// maxConstantsSize limits the total size of a book's constants. The time-out cannot, because it starts again
// with each event.
const maxConstantsSize = 4 * lisp.MaxSize

// constant processes a defconst.
func (r *runner) constant(ctx context.Context, event lisp.Form) error {
	args := arguments(event, 2, 3)
	name := args[0].Name()
	if !isConstantName(name) {
		refuse(args[0], "the name of a constant starts and ends with *")
	}
	if len(args) == 3 && args[2].Kind != lisp.String {
		refuse(args[2], "a constant takes one value")
	}
	old := r.constants[name]
	if old == nil {
		r.checkNewDefinition(event, name)
	}
	var f term.Function
	f.Define(r.translator(ctx).term(args[1]))
	v, ok := f.Call(ctx, math.MaxInt64)
	switch {
	case !ok && abort.Requested(ctx):
		return abort.Check(ctx)
	case !ok:
		refuse(event, "the value of %s is too large, or takes too deep a recursion", name)
	case old != nil && !old.Value.Equal(v):
		refuse(event, "%s is already defined", name)
	case r.constantsSize+v.Size() > maxConstantsSize:
		refuse(event, "with %s, the constants have more than %d conses or bits", name, maxConstantsSize)
	}
	r.constantsSize += v.Size()
	r.commit(export{event.Line, nil, term.Nil, func(s *scope) { prover.Set(&s.trail, s.constants, name, term.Const(v)) }})
	return nil
}
