package main

import (
	"context"
	"math/bits"

	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/sched"
)

// These put a sparse shape, whose leaves are long, next to dense forks, whose leaves are
// empty. Nearly all the time is in the shape, so a scheduler that takes it for more dense
// work gains nothing from a second processor. The size is the number of long leaves.
var mixedProbes = mixShapes()

const mixedMethod = "Beside dense forks, a shape has 200 leaves of 100 µs, or two of 10 ms, and the dense work is a tree of 65,536 empty " +
	"leaves. The shape comes after that tree in the same task, as an operand between two such trees, or in place of one of the tree's leaves."

// In the form named tarai, the shape and the dense work each have a function of their own.
const interpreted = "Tarai, one function"

// expr is a tree of work. A leaf has no operands.
type expr struct {
	left, right *expr
	steps       int  // of spin, in a leaf
	sequence    bool // the operands run one after the other, with no fork
	sparse      bool // this is the root of the shape
}

func forkOf(left, right *expr) *expr { return &expr{left: left, right: right} }

func mixShapes() (all []*workload) {
	shapes := []struct {
		name, title string
		build       func(leaves, steps int) *expr
	}{
		{"left", "left-deep chain", func(n, steps int) *expr { return splitBy(n, steps, func(n int) int { return n - 1 }) }},
		{"right", "right-deep chain", func(n, steps int) *expr { return splitBy(n, steps, func(int) int { return 1 }) }},
		{"lopsided", "lopsided tree", func(n, steps int) *expr { return splitBy(n, steps, lopsidedShare) }},
		{"two", "two long leaves", func(n, steps int) *expr { return forkOf(&expr{steps: n * steps / 2}, &expr{steps: n * steps / 2}) }},
	}
	placements := []struct {
		name  string
		place func(shape *expr, depth int) *expr
	}{
		{"after", func(shape *expr, depth int) *expr { return &expr{left: denseTree(depth), right: shape, sequence: true} }},
		{"between", func(shape *expr, depth int) *expr { return forkOf(forkOf(denseTree(depth), shape), denseTree(depth)) }},
		{"inside", insideDense},
	}
	for _, s := range shapes {
		for _, p := range placements {
			all = append(all, mixedProbe("mixed-"+s.name+"-"+p.name, s.title+" "+p.name+" dense forks", func(n, grain int) *expr {
				shape := s.build(n, grain)
				shape.sparse = true
				return p.place(shape, 2*bits.Len(uint(n)))
			}))
		}
	}
	return all
}

func mixedProbe(name, title string, build func(n, grain int) *expr) *workload {
	with := func(name string, eval func(context.Context, *expr) (int, error)) form {
		return form{name: name, setUp: func(n, grain int) job {
			e := build(n, grain)
			return func(ctx context.Context, _ *meter) (int, error) {
				// Within one Run, the shape meets the workers as the dense work left them.
				return sched.Run(ctx, func(ctx context.Context) (int, error) { return eval(ctx, e) })
			}
		}}
	}
	return &workload{
		name: name, title: title, unit: "leaf", full: 200, tiny: 6, grain: 50_000,
		forms: []form{
			with(plain, func(_ context.Context, e *expr) (int, error) { return e.plain(), nil }),
			with(tarai, evalDense), with(interpreted, evalAny),
		},
	}
}

// splitBy builds a tree in which a node with n leaves has leftShare(n) of them on its left.
func splitBy(n, steps int, leftShare func(n int) int) *expr {
	if n == 1 {
		return &expr{steps: steps}
	}
	k := leftShare(n)
	return forkOf(splitBy(k, steps, leftShare), splitBy(n-k, steps, leftShare))
}

func lopsidedShare(n int) int {
	left, _ := subtree{uint64(n), uint64(n)}.split()
	return int(left.leaves)
}

// denseTree is a full binary tree with empty leaves. Its subtrees are shared, so that it
// fits in the cache.
func denseTree(depth int) *expr {
	if depth == 0 {
		return &expr{}
	}
	half := denseTree(depth - 1)
	return forkOf(half, half)
}

// insideDense is a dense tree with the shape in place of one leaf, a third of the way along.
func insideDense(shape *expr, depth int) *expr {
	if depth == 0 {
		return shape
	}
	left, right := insideDense(shape, depth-1), denseTree(depth-1)
	if depth%2 == 1 {
		left, right = right, left
	}
	return forkOf(left, right)
}

func (e *expr) leaf() int { return 1 + spin(1, e.steps) }

func (e *expr) plain() int {
	if e.left == nil {
		return e.leaf()
	}
	return e.left.plain() + e.right.plain()
}

// evalAny interprets any tree.
func evalAny(ctx context.Context, e *expr) (int, error) {
	if e.left == nil {
		return e.leaf(), nil
	}
	if e.sequence {
		return e.inSequence(ctx, evalAny)
	}
	a, b, err := plet.Args2(ctx, evalAny, e.left, e.right)
	return a + b, err
}

// evalDense leaves the shape to evalAny, which then sees no dense work.
func evalDense(ctx context.Context, e *expr) (int, error) {
	switch {
	case e.left == nil:
		return e.leaf(), nil
	case e.sparse:
		return evalAny(ctx, e)
	case e.sequence:
		return e.inSequence(ctx, evalDense)
	}
	a, b, err := plet.Args2(ctx, evalDense, e.left, e.right)
	return a + b, err
}

func (e *expr) inSequence(ctx context.Context, eval func(context.Context, *expr) (int, error)) (int, error) {
	a, err := eval(ctx, e.left)
	if err != nil {
		return 0, err
	}
	b, err := eval(ctx, e.right)
	return a + b, err
}
