package book

import (
	"context"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

func init() { handlers["defconst"] = (*runner).constant }

// maxConstantsSize limits the total size of a book's constants. The time-out cannot, because it starts again
// with each event.
const maxConstantsSize = 4 * lisp.MaxSize

// constant processes a defconst.
func (r *runner) constant(ctx context.Context, event lisp.Form, _ *Report) error {
	args := arguments(event, 2, 3)
	name := args[0].Name()
	if !isConstantName(name) {
		refuse(args[0], "the name of a constant starts and ends with *")
	}
	if len(args) == 3 && args[2].Kind != lisp.String {
		refuse(args[2], "a constant takes one value")
	}
	old := r.constants.Get(name)
	if old == nil {
		r.checkNewDefinition(event, name)
	}
	v := r.translator(ctx).evaluate(args[1])
	switch {
	case old != nil && !old.Value.Equal(v):
		refuse(event, "%s is already defined", name)
	case r.constantsSize+v.Size() > maxConstantsSize:
		refuse(event, "with %s, the constants have more than %d conses or bits", name, maxConstantsSize)
	}
	r.constantsSize += v.Size()
	r.constants = r.constants.With(name, term.Const(v))
	return nil
}
