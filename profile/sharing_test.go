package profile_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tarai/tarai/examples/dpll/sat"
	"github.com/tarai/tarai/par"
	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/profile"
)

func sharingIn(t *testing.T, fn subject, opts ...profile.Option) (strongest profile.Sharing) {
	t.Helper()
	for _, site := range record(t, func(ctx context.Context) { must(fn(ctx)) }, opts...).Sites {
		strongest = max(strongest, site.Sharing)
	}
	return strongest
}

var globalMemo sync.Map

func memoFib(ctx context.Context, n int) (int, error) {
	if known, ok := globalMemo.Load(n); ok {
		return known.(int), nil
	}
	if n < 2 {
		return n, nil
	}
	a, b, err := plet.Args2(ctx, memoFib, n-1, n-2)
	globalMemo.Store(n, a+b)
	return a + b, err
}

type lockedSet struct {
	mu   sync.Mutex
	seen map[int]bool
}

func visitOnce(ctx context.Context, s *lockedSet, n int) (int, error) {
	s.mu.Lock()
	seen := s.seen[n]
	s.seen[n] = true
	s.mu.Unlock()
	if seen || n < 3 {
		return 0, nil
	}
	return plet.Fold(ctx, s, []int{n - 1, n - 2, n - 3}, visitOnce, sum)
}

func TestSharedBoundsAndTablesAreNoticed(t *testing.T) {
	defer globalMemo.Clear()
	assert.Equal(t, profile.SharedResults, sharingIn(t, on(memoFib, 20)), "a global memo table")
	assert.Equal(t, profile.SharedVariable, sharingIn(t, newSalesman(7, 1)), "a bound in the environment")
	assert.Equal(t, profile.SharedVariable, sharingIn(t, func(ctx context.Context) (int, error) {
		return visitOnce(ctx, &lockedSet{seen: map[int]bool{}}, 30)
	}), "a map under a lock")
	assert.Equal(t, profile.SharedVariable, sharingIn(t, func(ctx context.Context) (int, error) {
		return plet.Fold(ctx, make([]atomic.Uint64, 1000), []int{1, 2}, func(context.Context, []atomic.Uint64, int) (int, error) { return 0, nil }, sum)
	}), "a lock-free table")
	assert.Equal(t, profile.NoSharing, sharingIn(t, newSalesman(7, 1), profile.WithoutHeap()))
	assert.Equal(t, profile.SharedVariable, sharingIn(t, alphaBetaOf(1, 4, true)(nil)), "a bound in a closure")
	assert.Equal(t, profile.SharedVariable, sharingIn(t, func(ctx context.Context) (int, error) {
		solver := &struct {
			costs []int
			_     [20]int
			best  atomic.Int64
		}{costs: []int{1, 5, 2, 3, 8, 4, 6, 7}}
		return 0, par.For(ctx, len(solver.costs), func(_ context.Context, i int) error {
			solver.best.Store(max(solver.best.Load(), int64(solver.costs[i])))
			return nil
		})
	}), "a bound in a struct that a closure has captured")
}

// A smallSolver is so small that the allocator may pack unrelated numbers into the same 16-byte block.
type smallSolver struct {
	width int
	best  atomic.Int64
}

func (s *smallSolver) search(ctx context.Context, depth, value int) error {
	if depth == 0 {
		s.best.Store(max(s.best.Load(), int64(value%1009)))
		return nil
	}
	return par.For(ctx, s.width, func(ctx context.Context, i int) error { return s.search(ctx, depth-1, 31*value+i) })
}

// throughAClosure is a search whose operands reach visit's variables only through the recursive closure that they call.
func throughAClosure(ctx context.Context, visit func(depth, value int)) (int, error) {
	var search func(ctx context.Context, depth, value int) error
	search = func(ctx context.Context, depth, value int) error {
		if visit(depth, value); depth == 0 {
			return nil
		}
		return par.For(ctx, 5, func(ctx context.Context, i int) error {
			if (value+i)%3 == 0 {
				return nil
			}
			return search(ctx, depth-1, 31*value+i)
		})
	}
	return 0, search(ctx, 5, 1)
}

func TestSharingIsNoticedInClosures(t *testing.T) {
	for name, fn := range map[string]subject{
		"a receiver of two words": func(ctx context.Context) (int, error) { return 0, (&smallSolver{width: 4}).search(ctx, 4, 1) },
		"a bound in a function that the operand calls": func(ctx context.Context) (int, error) {
			var best atomic.Int64
			return throughAClosure(ctx, func(_, value int) { best.Store(max(best.Load(), int64(value%1009))) })
		},
		"a sync.Map": func(ctx context.Context) (int, error) {
			var memo sync.Map
			return throughAClosure(ctx, func(depth, value int) { memo.LoadOrStore(value, depth) })
		},
	} {
		assert.Equal(t, profile.SharedVariable, sharingIn(t, fn), name)
	}
}

func TestIndependentOperandsAreNotReportedAsSharing(t *testing.T) {
	var nodes atomic.Int64
	counting := visitor(func() { nodes.Add(1) })
	for name, fn := range map[string]subject{
		"fib":                 on(plainFib, 12),
		"fib, counting nodes": counting.fib(12),
		"first queens":        firstQueensOf(8)(counting),
		"DPLL":                solving(sat.Satisfiable(50, 1, 0)[0])(counting),
		"a fixed bound":       alphaBetaOf(1, 4, false)(nil),
		"a count of the nodes that are not skipped": func(ctx context.Context) (int, error) {
			var visited atomic.Int64
			return throughAClosure(ctx, func(int, int) { visited.Add(1) })
		},
		"a sum and results by index": func(ctx context.Context) (int, error) {
			var total atomic.Int64
			var array [8]int
			slice := make([]int, 8)
			return 0, par.For(ctx, 8, func(_ context.Context, i int) error {
				total.Add(1)
				array[i], slice[i] = i+1, i+1
				return ctx.Err() //tarai:ignore a captured context is no shared table
			})
		},
	} {
		assert.Equal(t, profile.NoSharing, sharingIn(t, fn), name)
	}
}
