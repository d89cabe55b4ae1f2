package main

import (
	"context"

	"github.com/tarai/tarai/plet"
)

// unbalancedLoad searches a lopsided random tree. The size is the number of leaves.
var unbalancedLoad = &workload{
	name: "unbalanced", title: "unbalanced search", unit: "fork", full: 600_000, small: 15_000, tiny: 200,
	units: func(n int) int { return n - 1 }, natives: allNatives,
	variants: withJoins(
		func(name string, j join) variant {
			return slow(plainVariant(name, func(n, _ int) int { return searchJoin(j, subtree{1, uint64(n)}) }))
		},
		plainVariant(plain, func(n, _ int) int { return searchPlain(subtree{1, uint64(n)}) }),
		contextVariant(tarai, func(ctx context.Context, n, _ int) (int, error) { return searchTarai(ctx, subtree{1, uint64(n)}) }),
	),
}

// subtree is a tree that is made as it is searched.
type subtree struct{ seed, leaves uint64 }

// split divides the leaves so that one side, chosen at random, has at most about an eighth of them.
func (t subtree) split() (left, right subtree) {
	h := hash(t.seed)
	n := 1 + (h>>32)*(t.leaves/8)>>32
	if h&1 == 1 {
		n = t.leaves - n
	}
	return subtree{h, n}, subtree{h + 1, t.leaves - n}
}

func (t subtree) score() int { return int(t.seed & 1023) }

func searchPlain(t subtree) int {
	if t.leaves == 1 {
		return t.score()
	}
	l, r := t.split()
	return searchPlain(l) + searchPlain(r)
}

func searchTarai(ctx context.Context, t subtree) (int, error) {
	if t.leaves == 1 {
		return t.score(), nil
	}
	l, r := t.split()
	a, b, err := plet.Args2(ctx, searchTarai, l, r)
	return a + b, err
}

func searchJoin(j join, t subtree) int {
	if t.leaves == 1 {
		return t.score()
	}
	l, r := t.split()
	return j(func() int { return searchJoin(j, l) }, func() int { return searchJoin(j, r) })
}
