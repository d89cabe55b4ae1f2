package derivation_test

import (
	"context"
	"fmt"

	"github.com/tarai/tarai/examples/logic/term"
	"github.com/tarai/tarai/examples/prove/derivation"
)

func Example() {
	var sig term.Signature
	mortal, socrates := sig.Symbol("mortal", 1, term.Predicate), sig.Symbol("socrates", 0, term.Function)
	all := &term.Clause{Literals: []term.Literal{{Atom: term.New(mortal, term.Var(0))}}, Vars: 1, Source: "axiom"}
	denial := &term.Clause{Literals: []term.Literal{{Atom: term.New(mortal, term.New(socrates)), Negated: true}}, Source: "denial"}
	d := derivation.Derivation{
		{Clause: all, Input: all},
		{Clause: denial, Input: denial},
		{Clause: new(term.Clause), Rule: derivation.Resolution, Main: 1, Links: []derivation.Link{{Premise: 0}}},
	}
	fmt.Println(derivation.Check(context.Background(), d, []*term.Clause{all, denial}))
	fmt.Print(d)
	// Output:
	// <nil>
	//   1  mortal(X)    [axiom]
	//   2  ~mortal(socrates)    [denial]
	//   3  $false    [resolution 2, 1]
}
