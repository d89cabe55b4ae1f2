package main

import (
	"context"
	"math/bits"

	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/sched"
)

// mixedLoads put a shape, which is a tree of long leaves, beside fine-grained forks, whose leaves are empty.
// Nearly all the time is in the shape. So if the scheduler wrongly predicts that the shape is fine-grained too,
// it gains nothing from a second processor. The size is the number of long leaves.
var mixedLoads = newMixedLoads()

// oneFunction is the variant in which one function forks both the shape and the fine-grained work. In the
// variant named tarai, each has a function of its own.
const oneFunction = "Tarai, one function"

// expr is a tree of work. A leaf has no operands.
type expr struct {
	left, right *expr
	steps       int  // of spin, in a leaf
	sequence    bool // the operands run one after the other, with no fork
	coarse      bool // this is the root of the shape
}

func forkOf(left, right *expr) *expr { return &expr{left: left, right: right} }

// mixedShapes are the trees of long leaves.
var mixedShapes = []struct {
	name, title string
	build       func(leaves, steps int) *expr
}{
	{"left", "left-deep chain", func(n, steps int) *expr { return splitBy(n, steps, func(n int) int { return n - 1 }) }},
	{"right", "right-deep chain", func(n, steps int) *expr { return splitBy(n, steps, func(int) int { return 1 }) }},
	{"lopsided", "lopsided tree", func(n, steps int) *expr { return splitBy(n, steps, lopsidedShare) }},
	{"two", "two long leaves", func(n, steps int) *expr { return forkOf(&expr{steps: n * steps / 2}, &expr{steps: n * steps / 2}) }},
}

// mixedPlacements put a shape after a fine-grained tree in the same task, between two such trees as an operand,
// or inside one in place of a leaf.
var mixedPlacements = []struct {
	name  string
	place func(shape *expr, depth int) *expr
}{
	{"after", func(shape *expr, depth int) *expr { return &expr{left: fineTree(depth), right: shape, sequence: true} }},
	{"between", func(shape *expr, depth int) *expr { return forkOf(forkOf(fineTree(depth), shape), fineTree(depth)) }},
	{"inside", insideFineTree},
}

// newMixedLoads returns a workload for each placement of the first shape, then of the second, and so on.
func newMixedLoads() (all []*workload) {
	for _, s := range mixedShapes {
		for _, p := range mixedPlacements {
			all = append(all, mixedLoad("mixed-"+s.name+"-"+p.name, func(n, grain int) *expr {
				shape := s.build(n, grain)
				shape.coarse = true
				return p.place(shape, 2*bits.Len(uint(n)))
			}))
		}
	}
	return all
}

func mixedLoad(name string, build func(n, grain int) *expr) *workload {
	with := func(name string, eval func(context.Context, *expr) (int, error)) variant {
		return variant{name: name, setUp: func(n, grain int) job {
			e := build(n, grain)
			return func(ctx context.Context, _ *meter) (int, error) {
				// Within one Run, the shape meets the workers as the fine-grained work left them.
				return sched.Run(ctx, func(ctx context.Context) (int, error) { return eval(ctx, e) })
			}
		}}
	}
	return &workload{
		name: name, unit: "leaf", full: 200, tiny: 6, grain: 50_000, longTurns: true,
		variants: []variant{
			with(plain, func(_ context.Context, e *expr) (int, error) { return e.plain(), nil }),
			with(tarai, evalFine), with(oneFunction, evalAny),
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

// fineTree is a full binary tree with empty leaves. Its subtrees are shared, so that it
// fits in the cache.
func fineTree(depth int) *expr {
	if depth == 0 {
		return &expr{}
	}
	half := fineTree(depth - 1)
	return forkOf(half, half)
}

// insideFineTree returns a fineTree with the shape in place of one leaf, a third of the way along.
func insideFineTree(shape *expr, depth int) *expr {
	if depth == 0 {
		return shape
	}
	left, right := insideFineTree(shape, depth-1), fineTree(depth-1)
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

// evalFine evaluates the fine-grained work, and passes the shape to evalAny, which then sees only long leaves.
func evalFine(ctx context.Context, e *expr) (int, error) {
	switch {
	case e.left == nil:
		return e.leaf(), nil
	case e.coarse:
		return evalAny(ctx, e)
	case e.sequence:
		return e.inSequence(ctx, evalFine)
	}
	a, b, err := plet.Args2(ctx, evalFine, e.left, e.right)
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
