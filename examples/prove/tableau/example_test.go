package tableau_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tarai/tarai/examples/logic/clausify"
	"github.com/tarai/tarai/examples/logic/tptp"
	"github.com/tarai/tarai/examples/prove/tableau"
)

func ExampleSearch() {
	ctx := context.Background()
	problem, err := tptp.Parse(ctx, "fof(drinker, conjecture, ?[X]: (drinks(X) => ![Y]: drinks(Y))).")
	if err != nil {
		log.Fatal(err)
	}
	set, err := clausify.Problem(ctx, problem)
	if err != nil {
		log.Fatal(err)
	}
	matrix, err := tableau.NewMatrix(ctx, set.Clauses)
	if err != nil {
		log.Fatal(err)
	}
	result, err := tableau.Search(ctx, matrix, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(result.Proof)
	// Output:
	// Clauses:
	//   c1  ~drinks(sk1)    [negation of conjecture drinker]
	//   c2  drinks(X)    [negation of conjecture drinker]
	// Every case is impossible:
	//   0  c1 gives:
	//   1    ~drinks(sk1)    contradicts c2
}
