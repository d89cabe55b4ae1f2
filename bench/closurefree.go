package main

import (
	"context"

	"github.com/tarai/tarai/specmv"
)

// The speculative loops that take their data as arguments.
const (
	firstOn   = "specmv.FirstOn"
	untilOn   = "specmv.UntilOn"
	backtrack = "specmv.Backtrack"
)

// This has each speculative loop search a full binary tree for its last leaf, with a slice
// literal at every fork, so that their allocations can be counted. The size is the depth.
var lastLeafProbe = &workload{
	name: "last-leaf", unit: "fork", full: 19, tiny: 4, units: func(depth int) int { return 1<<depth - 1 },
	forms: []form{
		simple(plain, func(depth, _ int) int { return 2<<depth - 1 }),
		sized(firstOn, func(ctx context.Context, depth int) (int, error) {
			leaf, _, err := lastByFirst(ctx, 1<<depth, 1)
			return leaf, err
		}),
		sized(untilOn, func(ctx context.Context, depth int) (int, error) { return lastByUntil(ctx, 1<<depth, 1) }),
		sized(backtrack, func(ctx context.Context, depth int) (int, error) {
			leaf, _, err := lastByBacktrack(ctx, &cursor{leaves: 1 << depth}, 1)
			return leaf, err
		}),
	},
}

// Node i has the children 2i and 2i+1, so the first leaf's number is the number of leaves.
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
