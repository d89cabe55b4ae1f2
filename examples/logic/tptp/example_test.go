package tptp_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tarai/tarai/examples/logic/tptp"
)

func Example() {
	problem, err := tptp.Parse(context.Background(), `
		fof(owls_fly, axiom, ![Bird]: (owl(Bird) => flies(Bird))).
		cnf(hedwig, hypothesis, owl('Hedwig')).`)
	if err != nil {
		log.Fatal(err)
	}
	for _, s := range problem.Statements {
		fmt.Println(s.Role, s.Name, s.Formula)
	}

	_, err = tptp.Parse(context.Background(), "fof(a, axiom, p & q | r).")
	fmt.Println(err)
	// Output:
	// axiom owls_fly ![X]: (~owl(X) | flies(X))
	// hypothesis hedwig owl('Hedwig')
	// input:1:21: syntax error: "|" after "&" needs brackets to show which binds first
}
