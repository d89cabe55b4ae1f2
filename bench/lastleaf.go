package main

import (
	"context"

	"github.com/tarai/tarai/specmv"
)

// The speculative loops that take their data as arguments, and so need no closure.
const (
	firstOn   = "specmv.FirstOn"
	untilOn   = "specmv.UntilOn"
	backtrack = "specmv.Backtrack"
)

// lastLeafLoad searches a full binary tree for its last leaf with each speculative loop. Every fork has a slice
// literal, which would show in the count of allocations if it escaped. The size is the depth.
//
// Node i has the children 2i and 2i+1, so the number of the first leaf is the number of leaves.
var lastLeafLoad = &workload{
	name: "last-leaf", unit: "fork", full: 19, tiny: 4, units: func(depth int) int { return 1<<depth - 1 },
	variants: []variant{
		plainVariant(plain, func(depth, _ int) int { return 2<<depth - 1 }),
		sizeVariant(firstOn, func(ctx context.Context, depth int) (int, error) {
			leaf, _, err := lastByFirst(ctx, 1<<depth, 1)
			return leaf, err
		}),
		sizeVariant(untilOn, func(ctx context.Context, depth int) (int, error) { return lastByUntil(ctx, 1<<depth, 1) }),
		sizeVariant(backtrack, func(ctx context.Context, depth int) (int, error) {
			leaf, _, err := lastByBacktrack(ctx, &cursor{leaves: 1 << depth}, 1)
			return leaf, err
		}),
	},
}

func lastByFirst(ctx context.Context, leaves, node int) (int, bool, error) {
	if node >= leaves {
		return node, node == 2*leaves-1, nil
	}
	return specmv.FirstOn(ctx, leaves, []int{2 * node, 2*node + 1}, lastByFirst)
}

func lastByUntil(ctx context.Context, leaves, node int) (int, error) {
	if node >= leaves {
		return node, nil
	}
	found, err := specmv.UntilOn(ctx, leaves, []int{2 * node, 2*node + 1}, lastByUntil, func(leaf int) bool { return leaf&(leaf+1) == 0 })
	if err != nil {
		return 0, err
	}
	return found[len(found)-1], nil
}

// cursor is a search state, and its mark is a copy of it.
type (
	cursor     struct{ leaves, node int }
	cursorMark cursor
)

func (c *cursor) Mark() cursorMark { return cursorMark(*c) }

func (c *cursor) Undo(m cursorMark) { *c = cursor(m) }

func (m cursorMark) Clone() *cursor { return (*cursor)(&m) }

func lastByBacktrack(ctx context.Context, c *cursor, turn int) (int, bool, error) {
	if c.node = 2*c.node + turn; c.node >= c.leaves {
		return c.node, c.node == 2*c.leaves-1, nil
	}
	return specmv.Backtrack(ctx, c, []int{0, 1}, lastByBacktrack)
}
