package sld_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tarai/tarai/examples/logic/tptp"
	"github.com/tarai/tarai/examples/prove/sld"
)

// Left recursion, on which plain Prolog loops.
func Example() {
	ctx := context.Background()
	problem, err := tptp.Parse(ctx, `
		fof(further, axiom, ![X,Y,Z]: ((ancestor(X,Y) & parent(Y,Z)) => ancestor(X,Z))).
		fof(nearest, axiom, ![X,Y]: (parent(X,Y) => ancestor(X,Y))).
		fof(family, axiom, parent(ann,bob) & parent(bob,cat)).
		fof(who, question, ?[X,Y]: ancestor(X,Y)).`)
	if err != nil {
		log.Fatal(err)
	}
	program, err := sld.New(ctx, problem)
	if err != nil {
		log.Fatal(err)
	}
	result, err := program.Solve(ctx, sld.Options{})
	fmt.Println(result.Answers, result.Verdict, result.Complete, err)
	// Output: [[ann,bob] [ann,cat] [bob,cat]] proved true <nil>
}
