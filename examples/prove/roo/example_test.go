package roo_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tarai/tarai/examples/logic/clausify"
	"github.com/tarai/tarai/examples/logic/tptp"
	"github.com/tarai/tarai/examples/prove/roo"
)

func ExampleSearch() {
	ctx := context.Background()
	problem, err := tptp.Parse(ctx, "fof(twice, axiom, ![X]: f(f(X)) = X). fof(fourfold, conjecture, f(f(f(f(a)))) = a).")
	if err != nil {
		log.Fatal(err)
	}
	set, err := clausify.Problem(ctx, problem)
	if err != nil {
		log.Fatal(err)
	}
	result, err := roo.Search(ctx, set.Clauses, roo.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(result.Proof)
	// Output:
	//   1  f(f(f(f(a)))) != a    [negation of conjecture fourfold]
	//   2  f(f(X)) = X    [axiom twice]
	//   3  f(f(a)) != a    [demodulation 1, 2]
	//   4  a != a    [demodulation 3, 2]
	//   5  $false    [equality resolution 4]
}
