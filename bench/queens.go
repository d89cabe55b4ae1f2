package main

import (
	"context"
	"math/bits"
	"runtime"

	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/specmv"
)

// queensLoad counts the solutions of n-queens. The parallel variants fork at every queen: one operand takes the
// square, and the other tries the rest of the row.
var queensLoad = &workload{
	name: "queens", title: "n-queens, all", unit: "fork", full: 13, small: 9, tiny: 6, natives: allNatives,
	units: func(n int) int { return placements(emptyBoard(n), false) },
	variants: withJoins(
		func(name string, j join) variant {
			return slow(plainVariant(name, func(n, _ int) int { return queensJoin(j, emptyBoard(n)) }))
		},
		plainVariant(plain, func(n, _ int) int { return queensPlain(emptyBoard(n)) }),
		contextVariant(tarai, func(ctx context.Context, n, _ int) (int, error) { return queensTarai(ctx, emptyBoard(n)) }),
	),
}

// firstQueensLoad finds the leftmost solution of n-queens. The answer is a checksum of that solution, and is 0
// only if there is none.
var firstQueensLoad = &workload{
	name: "first-queens", title: "n-queens, first", unit: "serial node", full: 20, tiny: 8, natives: []string{rayon},
	units: func(n int) int { return placements(emptyBoard(n), true) },
	variants: []variant{
		firstPlainVariant, firstTaraiVariant,
		sizeVariant(withClosures, func(ctx context.Context, n int) (int, error) { return firstClosures(ctx, emptyBoard(n)) }),
	},
}

var (
	firstPlainVariant = plainVariant(plain, func(n, _ int) int { return firstPlain(emptyBoard(n)) })
	firstTaraiVariant = sizeVariant(tarai, func(ctx context.Context, n int) (int, error) { return firstTarai(ctx, emptyBoard(n)) })
)

// leftmostQueens is the same search, with variants for other ways to schedule it.
var leftmostQueens = &workload{
	name: "leftmost-queens", tiny: 19,
	variants: append([]variant{firstPlainVariant, firstTaraiVariant, withWorkStealing(firstTaraiVariant)}, firstErrgroupVariants()...),
}

// queensCuts are the cuts at which errgroup is tried. Each is the number of rows that are left below the cut.
var queensCuts = []int{17, 18, 19}

func firstErrgroupVariants() (variants []variant) {
	for _, rows := range queensCuts {
		variants = append(variants, plainVariant(cutAt(rows), func(n, _ int) int {
			return firstInOrder(runtime.GOMAXPROCS(0), func(yield func(subproblem) bool) {
				cutBoard(emptyBoard(n), rows, func(rest int) int { return rest }, yield)
			})
		}))
	}
	return variants
}

// board has a bit for each column: those with no queen, those that a diagonal attacks
// in this row, and the safe squares of this row that are still to be tried.
type board struct{ open, left, right, untried uint32 }

func emptyBoard(n int) board { return board{open: 1<<n - 1, untried: 1<<n - 1} }

func (b board) square() uint32 { return b.untried & -b.untried }

func (b board) take() board {
	q := b.square()
	open, left, right := b.open&^q, (b.left|q)<<1, (b.right|q)>>1
	return board{open, left, right, open &^ (left | right)}
}

func (b board) skip() board {
	b.untried &= b.untried - 1
	return b
}

// solved returns 1 if every column has a queen, and otherwise 0.
func (b board) solved() int {
	if b.open == 0 {
		return 1
	}
	return 0
}

// extend adds this row's square to the checksum of the rows below.
func (b board) extend(rest int) int { return int(fold(uint64(rest), uint64(b.square()))>>34) + 1 }

// placements counts the queens that the serial search places.
func placements(b board, firstOnly bool) (n int) {
	var search func(board) bool
	search = func(b board) bool {
		for ; b.untried != 0; b = b.skip() {
			if n++; search(b.take()) {
				return true
			}
		}
		return firstOnly && b.open == 0
	}
	search(b)
	return n
}

func queensPlain(b board) int {
	n := b.solved()
	for ; b.untried != 0; b = b.skip() {
		n += queensPlain(b.take())
	}
	return n
}

func queensTarai(ctx context.Context, b board) (int, error) {
	if b.untried == 0 {
		return b.solved(), nil
	}
	x, y, err := plet.Args2(ctx, queensTarai, b.take(), b.skip())
	return x + y, err
}

func queensJoin(j join, b board) int {
	if b.untried == 0 {
		return b.solved()
	}
	return j(func() int { return queensJoin(j, b.take()) }, func() int { return queensJoin(j, b.skip()) })
}

func firstPlain(b board) int {
	for ; b.untried != 0; b = b.skip() {
		if rest := firstPlain(b.take()); rest != 0 {
			return b.extend(rest)
		}
	}
	return b.solved()
}

func firstTarai(ctx context.Context, b board) (int, error) {
	if b.untried == 0 {
		return b.solved(), nil
	}
	rest, other, failed, err := specmv.LetOn(ctx, b,
		func(ctx context.Context, b board) (int, error) { return firstTarai(ctx, b.take()) },
		func(rest int) bool { return rest == 0 },
		func(ctx context.Context, b board) (int, error) { return firstTarai(ctx, b.skip()) })
	if failed || err != nil {
		return other, err
	}
	return b.extend(rest), nil
}

func firstClosures(ctx context.Context, b board) (int, error) {
	if b.untried == 0 {
		return b.solved(), nil
	}
	rest, other, failed, err := specmv.Let(ctx,
		func(ctx context.Context) (int, error) { return firstClosures(ctx, b.take()) },
		func(rest int) bool { return rest == 0 },
		func(ctx context.Context) (int, error) { return firstClosures(ctx, b.skip()) })
	if failed || err != nil {
		return other, err
	}
	return b.extend(rest), nil
}

// cutBoard yields a subproblem for each way to fill all but the last rows of b. extend adds the
// rows above b to a checksum.
func cutBoard(b board, rows int, extend func(rest int) int, yield func(subproblem) bool) bool {
	if bits.OnesCount32(b.open) <= rows {
		return yield(func(r rank) int {
			if rest := firstUntilBeaten(b, r); rest != 0 {
				return extend(rest)
			}
			return 0
		})
	}
	for b := b; b.untried != 0; b = b.skip() {
		if !cutBoard(b.take(), rows, func(rest int) int { return extend(b.extend(rest)) }, yield) {
			return false
		}
	}
	return true
}

func firstUntilBeaten(b board, r rank) int {
	for ; b.untried != 0 && !r.beaten(); b = b.skip() {
		if rest := firstUntilBeaten(b.take(), r); rest != 0 {
			return b.extend(rest)
		}
	}
	return b.solved()
}
