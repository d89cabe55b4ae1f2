package main

import (
	"context"
	"math/big"
	"math/bits"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/tarai/tarai/examples/dpll/sat"
	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/sched"
	"github.com/tarai/tarai/specmv"
)

const (
	foldOnCopies = "plet.Fold, on copies of the state"
	foldInPlace  = "plet.Fold, on one worker and one state"
	withRegistry = "a registry of clones"
)

// rows is the state of n-queens, which the search changes in place. It holds the board after each queen so far.
type (
	rows struct {
		boards   []board
		*counter          // nil unless solutions are counted by hand
		_        [64]byte // keeps the states of two workers out of one cache line
	}
	rowsMark struct {
		boards []board
		*counter
	}
)

func newRows(boards []board, t *counter) *rows {
	return &rows{boards: append(make([]board, 0, 32), boards...), counter: t}
}

func (r *rows) Mark() rowsMark  { return rowsMark{r.boards, r.counter} }
func (r *rows) Undo(m rowsMark) { r.boards = r.boards[:len(m.boards)] }
func (m rowsMark) Clone() *rows { return newRows(m.boards, m.newSibling()) }

func (r *rows) top() board { return r.boards[len(r.boards)-1] }

// place puts a queen on a square of the next row, and returns the board.
func (r *rows) place(square uint32) board {
	b := r.top().takeSquare(square)
	r.boards = append(r.boards, b)
	return b
}

func (b board) takeSquare(square uint32) board {
	b.untried = square
	return b.take()
}

// squares appends the untried squares of the current row to a slice.
func (b board) squares(to []uint32) []uint32 {
	for ; b.untried != 0; b = b.skip() {
		to = append(to, b.square())
	}
	return to
}

// allQueensLoad counts the solutions of n-queens, with a fork at every row.
var allQueensLoad = &workload{
	name: "search-all-queens", unit: "node", full: 12, tiny: 6, units: queensLoad.units,
	variants: append([]variant{
		plainVariant(plain, func(n, _ int) int { return countPlain(newRows([]board{emptyBoard(n)}, nil)) }),
		sizeVariant(tarai, func(ctx context.Context, n int) (int, error) {
			return specmv.BacktrackFold(ctx, newRows([]board{emptyBoard(n)}, nil), emptyBoard(n).squares(nil), countInPlace, add)
		}),
		sizeVariant(foldOnCopies, func(ctx context.Context, n int) (int, error) {
			return plet.Fold(ctx, emptyBoard(n), emptyBoard(n).squares(nil), countOnCopies, add)
		}),
		sizeVariant(foldInPlace, func(ctx context.Context, n int) (int, error) {
			return sched.Run(ctx, func(ctx context.Context) (int, error) {
				return plet.Fold(ctx, newRows([]board{emptyBoard(n)}, nil), emptyBoard(n).squares(nil), countUnshared, add)
			}, sched.Workers(1))
		}),
		sizeVariant(withRegistry, countByRegistry),
	}, countErrgroupVariants()...),
}

func countPlain(r *rows) int {
	b, mark := r.top(), r.Mark()
	n := b.solved()
	for ; b.untried != 0; b = b.skip() {
		r.place(b.square())
		n += countPlain(r)
		r.Undo(mark)
	}
	return n
}

func countInPlace(ctx context.Context, r *rows, square uint32) (int, error) {
	b := r.place(square)
	if b.untried == 0 {
		return b.solved(), nil
	}
	var buf [16]uint32
	return specmv.BacktrackFold(ctx, r, b.squares(buf[:0]), countInPlace, add)
}

func countOnCopies(ctx context.Context, b board, square uint32) (int, error) {
	if b = b.takeSquare(square); b.untried == 0 {
		return b.solved(), nil
	}
	var buf [16]uint32
	return plet.Fold(ctx, b, b.squares(buf[:0]), countOnCopies, add)
}

// countUnshared changes one state in place under plet.Fold, which is correct only if nothing is stolen. It
// shows what the state itself costs.
func countUnshared(ctx context.Context, r *rows, square uint32) (n int, err error) {
	mark := r.Mark()
	b := r.place(square)
	if n = b.solved(); b.untried != 0 {
		var buf [16]uint32
		n, err = plet.Fold(ctx, r, b.squares(buf[:0]), countUnshared, add)
	}
	r.Undo(mark)
	return n, err
}

// A counter counts the solutions that were found on one state. Each clone of the state adds a counter of its
// own to the registry.
type (
	counter struct {
		solutions int
		registry  *counterRegistry
		_         [64]byte
	}
	counterRegistry struct {
		sync.Mutex
		all []*counter
	}
)

// newSibling adds a counter to t's registry. It returns nil if t is nil.
func (t *counter) newSibling() *counter {
	if t == nil {
		return nil
	}
	t.registry.Lock()
	defer t.registry.Unlock()
	other := &counter{registry: t.registry}
	t.registry.all = append(t.registry.all, other)
	return other
}

// countByRegistry is the fastest way to count with Backtrack alone. The search counts each solution, but never
// reports one, so it visits the whole tree.
func countByRegistry(ctx context.Context, n int) (total int, err error) {
	first := (&counter{registry: new(counterRegistry)}).newSibling()
	_, err = sched.Run(ctx, func(ctx context.Context) (bool, error) {
		_, found, err := specmv.Backtrack(ctx, newRows([]board{emptyBoard(n)}, first), emptyBoard(n).squares(nil), countIntoCounter)
		return found, err
	}, sched.WithSchedule(sched.WorkStealing))
	for _, t := range first.registry.all {
		total += t.solutions
	}
	return total, err
}

func countIntoCounter(ctx context.Context, r *rows, square uint32) (_ struct{}, found bool, _ error) {
	b := r.place(square)
	if b.untried == 0 {
		r.solutions += b.solved()
		return struct{}{}, false, nil
	}
	var buf [16]uint32
	return specmv.Backtrack(ctx, r, b.squares(buf[:0]), countIntoCounter)
}

// countCuts are the numbers of rows that are filled before errgroup is given the rest of the board.
var countCuts = []int{1, 2, 3}

func countErrgroupVariants() (variants []variant) {
	for _, cut := range countCuts {
		variants = append(variants, plainVariant(cutAt(cut), func(n, _ int) int {
			var total atomic.Int64
			var g errgroup.Group
			g.SetLimit(runtime.GOMAXPROCS(0))
			var split func(boards []board)
			split = func(boards []board) {
				b := boards[len(boards)-1]
				if bits.OnesCount32(b.open) == n-cut {
					g.Go(func() error { total.Add(int64(countPlain(newRows(boards, nil)))); return nil })
					return
				}
				for ; b.untried != 0; b = b.skip() {
					split(append(slices.Clip(boards), b.take()))
				}
			}
			split([]board{emptyBoard(n)})
			_ = g.Wait() // nothing fails
			return int(total.Load())
		}))
	}
	return variants
}

// countByErrgroup counts the models of a formula, with a goroutine for each subproblem at the given depth.
func countByErrgroup(s *sat.Solver, depth, workers int) *big.Int {
	var g errgroup.Group
	var mu sync.Mutex
	total := new(big.Int)
	g.SetLimit(workers)
	cutFormula(s, depth, func(own *sat.Solver) bool {
		g.Go(func() error {
			models := own.CountSerial()
			mu.Lock()
			defer mu.Unlock()
			total.Add(total, models)
			return nil
		})
		return true
	})
	_ = g.Wait() // nothing fails
	return total
}
