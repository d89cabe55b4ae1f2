package term_test

import (
	"context"
	"fmt"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

func Example() {
	x := term.Var("x")
	size := &term.Function{Name: "size", Formals: []*term.Term{x}}
	size.Define(term.If.Of(term.Consp.Of(x), term.Plus.Of(term.Int(1), size.Of(term.Cdr.Of(x))), term.Zero))
	fmt.Println(size.Body)
	fmt.Println(size.Call(context.Background(), 100, lisp.Cons(lisp.T, lisp.Cons(lisp.T, lisp.Nil))))
	// Output:
	// (if (consp x) (+ 1 (size (cdr x))) 0)
	// 2 true
}
