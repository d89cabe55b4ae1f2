package main

import (
	"context"
	"fmt"
	"strings"
)

// The report up to its timings, which is the part that every run of the tableau engine repeats.
func Example() {
	_, stdout, _ := prove(context.Background(), "-engine", "tableau", "problems/drinker.p")
	answer, _, _ := strings.Cut(stdout, "% time:")
	fmt.Print(answer)
	// Output:
	// % SZS status Theorem for drinker
	// % SZS output start Proof for drinker
	// Clauses:
	//   c1  ~drinks(sk1)    [negation of conjecture drinker]
	//   c2  drinks(X)    [negation of conjecture drinker]
	// Every case is impossible:
	//   0  c1 gives:
	//   1    ~drinks(sk1)    contradicts c2
	// % SZS output end Proof for drinker
	// % Proof checked. Strategy "size" found it at bound 1.
}
