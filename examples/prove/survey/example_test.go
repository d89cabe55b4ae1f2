package main

import (
	"context"
	"fmt"
	"log"
	"regexp"
	"strings"

	"github.com/tarai/tarai/examples/prove/prover"
)

// The last line of a survey of two of the shipped problems.
func Example() {
	var out strings.Builder
	s := survey{
		opts:  prover.Options{Library: "../problems"},
		match: regexp.MustCompile("drinker|wet_grass"),
		out:   log.New(&out, "", 0),
	}
	if err := s.run(context.Background()); err != nil {
		log.Fatal(err)
	}
	lines := strings.Split(strings.TrimSpace(out.String()), "\n")
	fmt.Println(lines[len(lines)-1])
	// Output: proved 1 of 1, found 1 of 1 satisfiable, 0 wrong
}
