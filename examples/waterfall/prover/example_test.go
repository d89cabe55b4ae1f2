package prover_test

import (
	"context"
	"fmt"

	"github.com/tarai/tarai/examples/waterfall/prover"
	"github.com/tarai/tarai/examples/waterfall/term"
)

func Example() {
	x, y := term.Var("x"), term.Var("y")
	for _, conjecture := range []*term.Term{
		term.Less.Of(x, term.Plus.Of(x, term.Int(1))),
		term.Equal.Of(term.Cons.Of(x, y), term.Cons.Of(y, x)),
	} {
		o, err := prover.NewWorld().Prove(context.Background(), conjecture, prover.Hints{})
		fmt.Println(conjecture, o.Stuck == nil, err)
	}
	// Output:
	// (< x (+ x 1)) true <nil>
	// (equal (cons x y) (cons y x)) false <nil>
}
