package term_test

import (
	"fmt"

	"github.com/tarai/tarai/examples/logic/term"
)

func Example() {
	var sig term.Signature
	older := sig.Symbol("older", 2, term.Predicate)
	mother := sig.Symbol("mother", 1, term.Function)
	ada := term.New(sig.Symbol("ada", 0, term.Function))

	atom := term.New(older, term.New(mother, term.Var(0)), term.Var(0))
	fmt.Println(atom)
	fmt.Println(atom.Substitute(func(int) *term.Term { return ada }))
	// Output:
	// older(mother(X),X)
	// older(mother(ada),ada)
}
