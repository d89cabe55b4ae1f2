package main

import (
	"context"
	"fmt"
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

// rows is the state of n-queens, changed in place: the board after each queen so far.
type (
	rows struct {
		boards []board
		*tally          // nil unless solutions are counted by hand
		_      [64]byte // keeps the states of two workers out of one cache line
	}
	rowsMark struct {
		boards []board
		*tally
	}
)

func newRows(boards []board, t *tally) *rows {
	return &rows{boards: append(make([]board, 0, 32), boards...), tally: t}
}

func (r *rows) Mark() rowsMark  { return rowsMark{r.boards, r.tally} }
func (r *rows) Undo(m rowsMark) { r.boards = r.boards[:len(m.boards)] }
func (m rowsMark) Clone() *rows { return newRows(m.boards, m.another()) }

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

// squares appends the untried ones.
func (b board) squares(to []uint32) []uint32 {
	for ; b.untried != 0; b = b.skip() {
		to = append(to, b.square())
	}
	return to
}

// These count the solutions of n-queens with a fork at every row.
var allQueensLoad = &workload{
	name: "search-all-queens", unit: "node", full: 12, tiny: 6, units: queensLoad.units,
	forms: append([]form{
		simple(plain, func(n, _ int) int { return countPlain(newRows([]board{emptyBoard(n)}, nil)) }),
		sized(tarai, func(ctx context.Context, n int) (int, error) {
			return specmv.BacktrackFold(ctx, newRows([]board{emptyBoard(n)}, nil), emptyBoard(n).squares(nil), countInPlace, plus)
		}),
		sized(foldOnCopies, func(ctx context.Context, n int) (int, error) {
			return plet.Fold(ctx, emptyBoard(n), emptyBoard(n).squares(nil), countOnCopies, plus)
		}),
		sized(foldInPlace, func(ctx context.Context, n int) (int, error) {
			return sched.Run(ctx, func(ctx context.Context) (int, error) {
				return plet.Fold(ctx, newRows([]board{emptyBoard(n)}, nil), emptyBoard(n).squares(nil), countUnshared, plus)
			}, sched.Workers(1))
		}),
		sized(withRegistry, countByRegistry),
	}, countErrgroupForms()...),
}

func plus(a, b int) int { return a + b }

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
	return specmv.BacktrackFold(ctx, r, b.squares(buf[:0]), countInPlace, plus)
}

func countOnCopies(ctx context.Context, b board, square uint32) (int, error) {
	if b = b.takeSquare(square); b.untried == 0 {
		return b.solved(), nil
	}
	var buf [16]uint32
	return plet.Fold(ctx, b, b.squares(buf[:0]), countOnCopies, plus)
}

// countUnshared is right only if nothing is stolen. It shows what the state itself costs.
func countUnshared(ctx context.Context, r *rows, square uint32) (n int, err error) {
	mark := r.Mark()
	b := r.place(square)
	if n = b.solved(); b.untried != 0 {
		var buf [16]uint32
		n, err = plet.Fold(ctx, r, b.squares(buf[:0]), countUnshared, plus)
	}
	r.Undo(mark)
	return n, err
}

// A tally counts the solutions that were found on one state. Each clone adds its own to a registry.
type (
	tally struct {
		solutions int
		registry  *tallies
		_         [64]byte
	}
	tallies struct {
		sync.Mutex
		all []*tally
	}
)

func (t *tally) another() *tally {
	if t == nil {
		return nil
	}
	t.registry.Lock()
	defer t.registry.Unlock()
	other := &tally{registry: t.registry}
	t.registry.all = append(t.registry.all, other)
	return other
}

// countByRegistry is the best that can be done with Backtrack: a search that never finds.
func countByRegistry(ctx context.Context, n int) (total int, err error) {
	first := (&tally{registry: new(tallies)}).another()
	_, err = sched.Run(ctx, func(ctx context.Context) (bool, error) {
		_, found, err := specmv.Backtrack(ctx, newRows([]board{emptyBoard(n)}, first), emptyBoard(n).squares(nil), countIntoTally)
		return found, err
	}, sched.WithSchedule(sched.WorkStealing))
	for _, t := range first.registry.all {
		total += t.solutions
	}
	return total, err
}

func countIntoTally(ctx context.Context, r *rows, square uint32) (_ struct{}, found bool, _ error) {
	b := r.place(square)
	if b.untried == 0 {
		r.solutions += b.solved()
		return struct{}{}, false, nil
	}
	var buf [16]uint32
	return specmv.Backtrack(ctx, r, b.squares(buf[:0]), countIntoTally)
}

// countCuts are the rows that are filled before errgroup takes over.
var countCuts = []int{1, 2, 3}

func countErrgroupForms() (forms []form) {
	for _, cut := range countCuts {
		forms = append(forms, simple(cutAt(cut), func(n, _ int) int {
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
	return forms
}

func allQueensTarget() target {
	unshared, onCopies, registry := entrant{foldInPlace, 1}, entrant{foldOnCopies, 2}, entrant{withRegistry, 2}
	entrants := []entrant{ceiling, plain1, tarai1, tarai2, unshared, onCopies, registry}
	for _, cut := range countCuts {
		entrants = append(entrants, entrant{cutAt(cut), 2})
	}
	return target{name: "target/search-all-queens", load: allQueensLoad, entrants: entrants, lines: func(r results) []line {
		return []line{
			r.judge("Counting n-queens in place: the speed of `BacktrackFold` against plain Go", plain1, tarai2, goal{}, goal{}),
			r.judge("that of `Backtrack` with "+withRegistry, plain1, registry, goal{}, goal{}),
			r.judge("that of "+tunedErrgroup, plain1, series{{results: r}}.bestCut(countCuts, 2), goal{}, goal{}),
			r.judge("the cost of `BacktrackFold` against plain Go, on one processor", tarai1, plain1, goal{}, goal{}),
			r.judge("against `plet.Fold` with the same state, on one processor", tarai1, unshared, atMost(1.15), goal{}),
			r.judge("against `plet.Fold` with a small state that is passed by value, on two", tarai2, onCopies, goal{}, goal{}),
		}
	}}
}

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

func virtualCountTarget() target {
	const cores, variables, prime = 16, 150, 1_000_003
	cuts := []int{20, 22, 24, 26}
	digest := func(n *big.Int) int { return int(n.Mod(n, big.NewInt(prime)).Int64()) }
	counters := map[string]func(context.Context, *sat.Solver) (*big.Int, error){
		tarai: func(ctx context.Context, s *sat.Solver) (*big.Int, error) { return s.Count(ctx) },
	}
	for _, depth := range cuts {
		counters[cutAt(depth)] = func(_ context.Context, s *sat.Solver) (*big.Int, error) { return countByErrgroup(s, depth, cores), nil }
	}
	return target{name: "target/search-all-virtual", custom: func(b *bench) ([]line, error) {
		var s series
		for _, f := range b.formulas(variables, 3) {
			nodes := 0
			want := digest(sat.NewSolver(f.Formula, func() { nodes++ }).CountSerial())
			r := results{plain1: {float64(nodes) * float64(nodeTime)}}
			for name, count := range counters {
				run, err := simulate(onVirtualCores(func(ctx context.Context, visit func()) (int, error) {
					models, err := count(ctx, sat.NewSolver(f.Formula, visit))
					if err != nil {
						return 0, err
					}
					return digest(models), nil
				}), cores, want)
				if err != nil {
					return nil, fmt.Errorf("%s on %d virtual cores, seed %d: %w", name, cores, f.Seed, err)
				}
				r[entrant{name, cores}] = []float64{float64(run.elapsed)}
			}
			s = append(s, instance{results: r})
		}
		title := fmt.Sprintf("Counting models of %d variables, a simulation of %d cores: the speed of `BacktrackFold`", variables, cores)
		return []line{
			s.total().judge(title, plain1, entrant{tarai, cores}, atLeast(13), goal{}),
			s.total().judge("that of "+tunedErrgroup, plain1, s.bestCut(cuts, cores), goal{}, goal{}),
		}, nil
	}}
}
