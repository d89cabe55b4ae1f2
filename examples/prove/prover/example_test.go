package prover_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/tarai/tarai/examples/prove/prover"
)

func ExampleProve() {
	opts := prover.Options{Engine: prover.Tableau, Timeout: time.Minute}
	outcome, err := prover.Prove(context.Background(), "../problems/drinker.p", opts)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(outcome.Status, "in", len(outcome.Search.Proof), "steps")
	// Output: Theorem in 2 steps
}
