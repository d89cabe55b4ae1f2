package profile_test

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/par"
	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/specmv"
)

// These programs fork at every call. Tests and benchmarks share them.

// A visitor is the work of one node of a program. It may be nil.
type visitor func()

func (v visitor) node() {
	if v != nil {
		v()
	}
}

func sleeper(d time.Duration) visitor { return func() { time.Sleep(d) } }

func plainFib(ctx context.Context, n int) (int, error) {
	if n < 2 {
		return n, nil
	}
	a, b, err := plet.Args2(ctx, plainFib, n-1, n-2)
	return a + b, err
}

// fib must not be inlined, so that its callers all fork the same function, on every release of Go.
//
//go:noinline
func (v visitor) fib(n int) subject {
	var fib func(context.Context, int) (int, error)
	fib = func(ctx context.Context, n int) (int, error) {
		if v.node(); n < 2 {
			return n, nil
		}
		a, b, err := plet.Args2(ctx, fib, n-1, n-2)
		return a + b, err
	}
	return func(ctx context.Context) (int, error) { return fib(ctx, n) }
}

// A board is a state of the queens problem. Its masks have a bit for each column that has no queen, that a left
// or a right diagonal attacks, and that is still to be tried in this row.
type board struct {
	open, left, right, untried uint32
	visit                      visitor
}

func (v visitor) board(n int) board { return board{open: 1<<n - 1, untried: 1<<n - 1, visit: v} }

func (b board) take() board {
	b.visit.node()
	q := b.untried & -b.untried
	open, left, right := b.open&^q, (b.left|q)<<1, (b.right|q)>>1
	return board{open, left, right, open &^ (left | right), b.visit}
}

func (b board) skip() board {
	b.untried &= b.untried - 1
	return b
}

func (b board) solutions() int {
	if b.open == 0 {
		return 1
	}
	return 0
}

func allQueens(ctx context.Context, b board) (int, error) {
	if b.untried == 0 {
		return b.solutions(), nil
	}
	x, y, err := plet.Args2(ctx, allQueens, b.take(), b.skip())
	return x + y, err
}

func firstQueens(ctx context.Context, b board) (int, error) {
	if b.untried == 0 {
		return b.solutions(), nil
	}
	here, later, _, err := specmv.LetOn(ctx, b,
		func(ctx context.Context, b board) (int, error) { return firstQueens(ctx, b.take()) },
		func(found int) bool { return found == 0 },
		func(ctx context.Context, b board) (int, error) { return firstQueens(ctx, b.skip()) })
	return here + later, err
}

func on[X any](fn func(context.Context, X) (int, error), x X) subject {
	return func(ctx context.Context) (int, error) { return fn(ctx, x) }
}

// A salesman finds the shortest path through its cities by branch and bound.
type salesman struct {
	distance [16][16]int32
	best     atomic.Int32
}

type tour struct {
	unvisited uint16
	last      uint8
	length    int32
}

func newSalesman(cities int, seed uint64) subject {
	random, s := rand.New(rand.NewPCG(seed, 0)), new(salesman)
	for a := range cities {
		for b := range a {
			s.distance[a][b] = 100 + random.Int32N(900)
			s.distance[b][a] = s.distance[a][b]
		}
	}
	return func(ctx context.Context) (int, error) {
		s.best.Store(math.MaxInt32)
		return shortest(ctx, s, tour{unvisited: 1<<cities - 2})
	}
}

func shortest(ctx context.Context, s *salesman, t tour) (int, error) {
	if t.length >= s.best.Load() {
		return math.MaxInt32, nil
	}
	if t.unvisited == 0 {
		s.best.Store(t.length)
		return int(t.length), nil
	}
	var room [16]tour
	next := room[:0]
	for city := range uint8(16) {
		if t.unvisited&(1<<city) != 0 {
			next = append(next, tour{t.unvisited &^ (1 << city), city, t.length + s.distance[t.last][city]})
		}
	}
	return plet.Fold(ctx, s, next, shortest, func(a, b int) int { return min(a, b) })
}

// A position is a node of a seeded game tree with eight moves a turn.
type position struct {
	seed  uint64
	depth int
}

func (p position) play(move uint64) position {
	h := (p.seed + move) * 0x9e3779b97f4a7c15
	h = (h ^ h>>31) * 0xbf58476d1ce4e5b9
	return position{h ^ h>>29, p.depth - 1}
}

var laterMoves = []uint64{1, 2, 3, 4, 5, 6, 7}

// alphaBeta searches the first move alone, and then the other moves in parallel until one cuts off. If shared
// is set, each move starts from the best value so far, and otherwise from the value of the first move.
func (v visitor) alphaBeta(seed uint64, depth int, shared bool) subject {
	var search func(ctx context.Context, p position, alpha, beta int64) (int64, error)
	search = func(ctx context.Context, p position, alpha, beta int64) (int64, error) {
		if p.depth == 0 {
			v.node()
			return int64(p.seed >> 48), nil
		}
		first, err := search(ctx, p.play(0), -beta, -alpha)
		floor := max(alpha, -first)
		if floor >= beta || err != nil {
			return floor, err
		}
		best := new(atomic.Int64)
		best.Store(floor)
		try := func(ctx context.Context, move uint64) (int64, error) { return search(ctx, p.play(move), -beta, -floor) }
		if shared {
			try = func(ctx context.Context, move uint64) (int64, error) {
				return search(ctx, p.play(move), -beta, -best.Load())
			}
		}
		_, err = specmv.Until(ctx, laterMoves, try, func(value int64) bool {
			best.Store(max(best.Load(), -value))
			return best.Load() >= beta
		})
		return best.Load(), err
	}
	return func(ctx context.Context) (int, error) {
		value, err := search(ctx, position{seed, depth}, -1<<20, 1<<20)
		return int(value), err
	}
}

// even and odd are a recursion through two sites.
func even(ctx context.Context, n int) (int, error) {
	if n < 2 {
		return n, nil
	}
	a, b, err := plet.Args2(ctx, odd, n-1, n-2)
	return a + b, err
}

func odd(ctx context.Context, n int) (int, error) {
	if n < 2 {
		return n, nil
	}
	a, b, err := plet.Let2(ctx,
		func(ctx context.Context) (int, error) { return even(ctx, n-1) },
		func(ctx context.Context) (int, error) { return even(ctx, n-2) })
	return a + b, err
}

func wrappedFib(ctx context.Context, n int) (int, error) {
	if n < 2 {
		return n, nil
	}
	a, b, err := plet.Args2(context.WithValue(ctx, valueKey{}, 0), wrappedFib, n-1, n-2)
	return a + b, err
}

func tinyFutures(ctx context.Context, n int) (int, error) {
	if n < 2 {
		return n, nil
	}
	f := future.New(ctx, func(ctx context.Context) (int, error) { return tinyFutures(ctx, n-2) })
	return must(tinyFutures(ctx, n-1)) + must(f.Read(ctx)), nil
}

func tinyItems(ctx context.Context, xs []int) (int, error) {
	squares, err := par.Map(ctx, xs, func(_ context.Context, x int) (int, error) { return x * x % 1021, nil })
	return squares[len(xs)/2], err
}

func tinyLeaves(ctx context.Context, xs []int) (int, error) {
	return par.Reduce(ctx, xs, func(_ context.Context, part []int) (int, error) { return slices.Max(part), nil }, sum)
}

func tinySearch(ctx context.Context, xs []int) (int, error) {
	found, _, err := specmv.FirstOn(ctx, xs[len(xs)*3/4], xs, func(_ context.Context, wanted, x int) (int, bool, error) { return x, x == wanted, nil })
	return found, err
}

func tinyForks(ctx context.Context, times int) (total int, _ error) {
	for i := range times {
		total += must(plainFib(ctx, 3+i%3))
	}
	return total, nil
}

type namedSubject struct {
	name string
	fn   subject
}

// fineGrainedPrograms returns programs whose forks have almost no work between them. size is 0, 1 or 2.
func fineGrainedPrograms(size int) []namedSubject {
	var none visitor
	xs := shuffled(100_000 << (2 * size))
	return []namedSubject{
		{"fib", on(plainFib, 24+4*size)},
		{"queens", on(allQueens, none.board(10+size))},
		{"first queens", on(firstQueens, none.board([]int{18, 20, 22}[size]))},
		{"salesman", newSalesman(11+size, uint64(size))},
		{"alpha-beta", none.alphaBeta(1, 7+size, true)},
		{"two sites", on(even, 23+3*size)},
		{"wrapped contexts", on(wrappedFib, 21+3*size)},
		{"Map", on(tinyItems, xs)},
		{"Reduce", on(tinyLeaves, xs)},
		{"First", on(tinySearch, xs)},
		{"a series", on(tinyForks, len(xs)/4)},
	}
}
