package profile_test

import (
	"context"
	"flag"
	"math/rand/v2"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/par"
	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/profile"
	"github.com/tarai/tarai/sched"
	"github.com/tarai/tarai/specmv"
)

var full = flag.Bool("full", false, "record a hundred million forks")

func shuffled(n int) []int { return rand.New(rand.NewPCG(1, 1)).Perm(n) }

func slowFib(ctx context.Context, n int) (int, error) {
	if work(1); n < 2 {
		return n, nil
	}
	a, b, err := plet.Args2(ctx, slowFib, n-1, n-2)
	return a + b, err
}

func futureFib(ctx context.Context, n int) (int, error) {
	if work(1); n < 2 {
		return n, nil
	}
	f := future.New(ctx, func(ctx context.Context) (int, error) { return futureFib(ctx, n-2) })
	return must(futureFib(ctx, n-1)) + must(f.Read(ctx)), nil
}

func leftDeep(ctx context.Context, n int) (int, error) {
	if n <= 0 {
		return leafOf(ctx, 5)
	}
	_, _, err := plet.Args2(ctx, leftDeep, n-1, 0)
	return 0, err
}

type stream struct{ rest *future.Future[stream] }

func endless(ctx context.Context) (stream, error) {
	work(1)
	return stream{future.New(ctx, endless)}, nil
}

// onOneWorker keeps queued futures from starting while a strand sleeps, which the scheduler would take for
// blocking.
func onOneWorker(fn func(ctx context.Context)) func(context.Context) {
	return func(ctx context.Context) {
		must(sched.Run(ctx, func(ctx context.Context) (int, error) { fn(ctx); return 0, nil }, sched.Workers(1)))
	}
}

// length is the number of items or links in each of the large programs that is not a tree.
func length() int { return sized(2000, 400) }

var large = map[string]func(context.Context){
	"a tree":        func(ctx context.Context) { must(slowFib(ctx, sized(16, 12))) },
	"future tree":   onOneWorker(func(ctx context.Context) { must(futureFib(ctx, sized(16, 12))) }),
	"a deep chain":  func(ctx context.Context) { must(leftDeep(ctx, length())) },
	"a flat loop":   func(ctx context.Context) { must(par.Map(ctx, shuffled(length()), leafOf)) },
	"a search loop": func(ctx context.Context) { must2(specmv.First(ctx, append(shuffled(length()), 7), findNothing)) },
	"half serial": func(ctx context.Context) {
		for range sized(300, 60) {
			work(8)
			must(par.Map(ctx, []int{1, 1, 1, 1, 1, 1, 1, 1}, leafOf))
		}
	},
	"futures read later": onOneWorker(func(ctx context.Context) {
		var all []*future.Future[int]
		for range length() {
			all = append(all, future.New(ctx, leaf(5)))
		}
		for _, f := range all {
			must(f.Read(ctx))
		}
	}),
	"a stream": onOneWorker(func(ctx context.Context) {
		s := must(endless(ctx))
		for range length() {
			work(1)
			s = must(s.rest.Read(ctx))
		}
	}),
}

func findNothing(ctx context.Context, n int) (int, bool, error) {
	_, err := leafOf(ctx, n)
	return 0, false, err
}

func TestSummariesKeepWorkAndSpanAndRoughlyTheSpeedup(t *testing.T) {
	t.Parallel()
	limit := sized(512, 128)
	for name, program := range large {
		t.Run(name, func(t *testing.T) {
			whole, summarised := record(t, program), record(t, program, profile.Limit(limit))
			want, got := whole.Totals(), summarised.Totals()
			assert.LessOrEqual(t, len(summarised.Strands), limit)
			assert.Zero(t, want.Summarised)
			assert.Greater(t, got.Summarised, got.Strands/2)
			assert.Equal(t, want.Strands, got.Strands)
			assert.Equal(t, want.Times, got.Times)
			for i := range want.Sites {
				assert.Equal(t, want.Sites[i].Work, got.Sites[i].Work)
			}
			for _, workers := range []int{1, 2, 8} {
				assert.InEpsilon(t, simulate(t, whole, profile.WorkStealing, workers).Speedup, simulate(t, summarised, profile.WorkStealing, workers).Speedup, 0.15, "on %d", workers)
			}
			assert.Equal(t, shape(summarised), shape(record(t, program, profile.Limit(limit))))
		})
	}
}

func liveHeap() int64 {
	runtime.GC()
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return int64(m.HeapAlloc)
}

func TestManyForksAreRecordedInBoundedMemory(t *testing.T) {
	depth, limit, bound := sized(16, 13), 1<<10, int64(3<<20)
	if *full {
		depth, limit, bound = 27, profile.DefaultLimit, 400<<20
	}
	var most int64
	var leaves int
	var tree func(ctx context.Context, n int) (*[2]int, error)
	tree = func(ctx context.Context, n int) (*[2]int, error) {
		if n > 0 {
			_, _, err := plet.Args2(ctx, tree, n-1, n-1)
			return new([2]int), err
		}
		if leaves++; leaves%(1<<(depth-3)) == 0 {
			most = max(most, liveHeap())
		}
		return new([2]int), nil
	}
	before, began := liveHeap(), time.Now()
	_, p, err := profile.Record(t.Context(), func(ctx context.Context) (*[2]int, error) { return tree(ctx, depth) }, profile.Limit(limit), profile.WithoutElision())
	require.NoError(t, err)
	totals := p.Totals()
	t.Logf("%d forks in %v, with at most %d MiB live: work %v, span %v", leaves-1, time.Since(began), (most-before)>>20, totals.Work, totals.Span)
	assert.Equal(t, int64(3*leaves-2), totals.Strands)
	assert.Less(t, most-before, bound)
	assert.LessOrEqual(t, len(p.Heap), 2*limit)
}
