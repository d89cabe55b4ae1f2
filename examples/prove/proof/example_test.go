package proof_test

import (
	"fmt"

	"github.com/tarai/tarai/examples/logic/term"
	"github.com/tarai/tarai/examples/prove/proof"
)

func ExampleCheck() {
	var sig term.Signature
	mortal := func(t *term.Term) term.Literal {
		return term.Literal{Atom: term.New(sig.Symbol("mortal", 1, term.Predicate), t)}
	}
	socrates := term.New(sig.Symbol("socrates", 0, term.Function))
	all := &term.Clause{Literals: []term.Literal{mortal(term.Var(0))}, Vars: 1, Source: "axiom"}
	denial := &term.Clause{Literals: []term.Literal{mortal(socrates).Not()}, Source: "denial"}

	p := proof.Proof{
		{Rule: proof.Start, Clause: denial},
		{Rule: proof.Extension, Goal: mortal(socrates).Not(), Clause: all, Values: []*term.Term{socrates}},
	}
	fmt.Println(proof.Check(p[:1], []*term.Clause{all, denial}))
	fmt.Println(proof.Check(p, []*term.Clause{all, denial}))
	fmt.Print(p)
	// Output:
	// step 0 leaves the case ~mortal(socrates) open
	// <nil>
	// Clauses:
	//   c1  ~mortal(socrates)    [denial]
	//   c2  mortal(X)    [axiom]
	// Every case is impossible:
	//   0  c1 gives:
	//   1    ~mortal(socrates)    contradicts c2
}
