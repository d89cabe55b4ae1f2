package unify_test

import (
	"fmt"

	"github.com/tarai/tarai/examples/logic/term"
	"github.com/tarai/tarai/examples/logic/unify"
)

func Example() {
	var sig term.Signature
	likes := sig.Symbol("likes", 2, term.Predicate)
	ada, logic := term.New(sig.Symbol("ada", 0, term.Function)), term.New(sig.Symbol("logic", 0, term.Function))

	b := unify.New()
	question := unify.Ref{Term: term.New(likes, ada, term.Var(0)), Base: b.Declare(1)}
	before := b.Mark()

	// The fact also calls its variable X, but this use of it gets one of its own.
	_, ok := b.UnifyFresh(question, term.New(likes, term.Var(0), logic), 1)
	fmt.Println(ok, b.Values())

	b.Undo(before)
	fmt.Println(b.Values())
	// Output:
	// true [logic ada]
	// [X]
}
