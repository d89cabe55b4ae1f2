package main

import (
	"context"

	"github.com/tarai/tarai/plet"
)

// treeLoad sums a full binary tree. The size is the tree's depth.
var treeLoad = &workload{
	name: "tree", title: "tree sum", unit: "fork", full: 21, small: 14, tiny: 6, natives: allNatives,
	units: func(depth int) int { return 1<<depth - 1 },
	variants: withJoins(
		func(name string, j join) variant {
			return slow(treeVariant(name, func(_ context.Context, t *node) (int, error) { return sumJoin(j, t), nil }))
		},
		treeVariant(plain, func(_ context.Context, t *node) (int, error) { return sumPlain(t), nil }),
		treeVariant(tarai, sumTarai),
	),
}

type node struct {
	left, right *node
	value       int
}

// grow builds a tree. It allocates the nodes in the order of the walk, so that cache misses do not hide the
// cost of the forks.
func grow(depth int, id uint64) *node {
	if depth == 0 {
		return nil
	}
	t := &node{value: int(hash(id) >> 54)}
	t.left, t.right = grow(depth-1, 2*id), grow(depth-1, 2*id+1)
	return t
}

func treeVariant(name string, sum func(context.Context, *node) (int, error)) variant {
	return variant{name: name, setUp: func(depth, _ int) job {
		root := grow(depth, 1)
		return func(ctx context.Context, _ *meter) (int, error) { return sum(ctx, root) }
	}}
}

func sumPlain(t *node) int {
	if t == nil {
		return 0
	}
	return t.value + sumPlain(t.left) + sumPlain(t.right)
}

func sumTarai(ctx context.Context, t *node) (int, error) {
	if t == nil {
		return 0, nil
	}
	a, b, err := plet.Args2(ctx, sumTarai, t.left, t.right)
	return t.value + a + b, err
}

func sumJoin(j join, t *node) int {
	if t == nil {
		return 0
	}
	return t.value + j(func() int { return sumJoin(j, t.left) }, func() int { return sumJoin(j, t.right) })
}
