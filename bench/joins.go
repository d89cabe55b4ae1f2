package main

import (
	"sync"

	"github.com/sourcegraph/conc"
	"golang.org/x/sync/errgroup"
)

// A join returns a() + b(). The peers' joins start one goroutine, run the other operand themselves and pass no
// context down, which is the cheapest way to use those libraries.
type join func(a, b func() int) int

func joinWaitGroup(a, b func() int) int {
	var wg sync.WaitGroup
	var y int
	wg.Go(func() { y = b() })
	x := a()
	wg.Wait()
	return x + y
}

func joinErrgroup(a, b func() int) int {
	var g errgroup.Group
	var y int
	g.Go(func() error {
		y = b()
		return nil
	})
	x := a()
	_ = g.Wait() // nothing fails
	return x + y
}

func joinConc(a, b func() int) int {
	var wg conc.WaitGroup
	var y int
	wg.Go(func() { y = b() })
	x := a()
	wg.Wait()
	return x + y
}

// withJoins appends to variants one variant for each peer's join.
func withJoins(peer func(name string, j join) variant, variants ...variant) []variant {
	return append(variants, peer(waitGroup, joinWaitGroup), peer(errGroup, joinErrgroup), peer(concLib, joinConc))
}
