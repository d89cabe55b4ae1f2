//go:build unix

package recipe_test

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/tarai/tarai/flow/recipe"
)

func Example() {
	r, err := recipe.Read(strings.NewReader(`{"stages": {
		"greet": {"command": "echo Hello, {}.", "out": "greeted"},
		"leave": {"command": "echo 'Goodbye, {}.'", "in": "greeted"}
	}}`), "greet.json")
	if err != nil {
		panic(err)
	}
	journal, err := os.MkdirTemp("", "")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(journal) }()

	opts := recipe.Options{Dir: journal, Stdout: os.Stdout, Report: func(o recipe.Outcome) {
		fmt.Println("ran:", o.Ran, "skipped:", o.Skipped)
	}}
	for range 2 {
		if err := r.Run(context.Background(), []string{"O'Hara"}, opts); err != nil {
			panic(err)
		}
	}
	// Output:
	// Hello, O'Hara.
	// Goodbye, O'Hara.
	// ran: 2 skipped: false
	// ran: 0 skipped: true
}
