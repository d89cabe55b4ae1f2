package main

import (
	"context"

	"github.com/tarai/tarai/plet"
)

// These workloads are chains. The size is the number of links. The grain is the steps of spin in a leaf, at
// about 2 ns each.
var (
	leftFine    = chainLoad("left-20us", "left-deep chain, 20 µs leaves", true, 1000, 10_000)
	leftCoarse  = chainLoad("left-200us", "left-deep chain, 200 µs leaves", true, 250, 100_000)
	rightFine   = chainLoad("right-20us", "right-deep chain, 20 µs leaves", false, 1000, 10_000)
	rightCoarse = chainLoad("right-200us", "right-deep chain, 200 µs leaves", false, 250, 100_000)
)

func chainLoad(name, title string, leftDeep bool, links, grain int) *workload {
	c := chain{leftDeep, grain}
	return &workload{
		name: name, title: title, unit: "fork", full: links, tiny: 5, grain: grain, natives: allNatives,
		variants: withJoins(
			func(name string, j join) variant {
				return plainVariant(name, func(n, _ int) int { return c.join(j, n) })
			},
			plainVariant(plain, func(n, _ int) int { return c.plain(n) }),
			contextVariant(tarai, func(ctx context.Context, n, _ int) (int, error) { return c.tarai(ctx, n) }),
		),
	}
}

// chain is a recursion in which one operand of every fork is a leaf.
type chain struct {
	leftDeep bool
	grain    int
}

func (c chain) plain(n int) int {
	if n == 0 {
		return 0
	}
	return spin(uint64(n), c.grain) + c.plain(n-1)
}

func (c chain) tarai(ctx context.Context, n int) (int, error) {
	if n == 0 {
		return 0, nil
	}
	left := func(context.Context) (int, error) { return spin(uint64(n), c.grain), nil }
	right := func(ctx context.Context) (int, error) { return c.tarai(ctx, n-1) }
	if c.leftDeep {
		left, right = right, left
	}
	a, b, err := plet.Let2(ctx, left, right)
	return a + b, err
}

func (c chain) join(j join, n int) int {
	if n == 0 {
		return 0
	}
	leaf := func() int { return spin(uint64(n), c.grain) }
	rest := func() int { return c.join(j, n-1) }
	if c.leftDeep {
		return j(rest, leaf)
	}
	return j(leaf, rest)
}
