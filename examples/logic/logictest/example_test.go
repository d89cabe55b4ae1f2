package logictest_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tarai/tarai/examples/logic/logictest"
	"github.com/tarai/tarai/examples/logic/tptp"
)

func ExampleHasModel() {
	p, err := tptp.Parse(context.Background(),
		"fof(everyone_has_a_partner, axiom, ![X]: (partner(X) != X & partner(partner(X)) = X)).")
	if err != nil {
		log.Fatal(err)
	}
	for size := 1; size <= 4; size++ {
		fmt.Println(size, logictest.HasModel(p.Statements[0].Formula, size))
	}
	// Output:
	// 1 false
	// 2 true
	// 3 false
	// 4 true
}
