package clausify_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tarai/tarai/examples/logic/clausify"
	"github.com/tarai/tarai/examples/logic/tptp"
)

func Example() {
	ctx := context.Background()
	problem, err := tptp.Parse(ctx, `
		fof(keys, axiom, ![Lock]: ?[Key]: opens(Key, Lock)).
		fof(master_key, conjecture, ?[Key]: ![Lock]: opens(Key, Lock)).`)
	if err != nil {
		log.Fatal(err)
	}
	set, err := clausify.Problem(ctx, problem)
	if err != nil {
		log.Fatal(err)
	}
	for _, clause := range set.Clauses {
		fmt.Printf("%v  from %s\n", clause, clause.Source)
	}
	// Output:
	// opens(sk1(X),X)  from axiom keys
	// ~opens(X,sk2(X))  from negation of conjecture master_key
}
