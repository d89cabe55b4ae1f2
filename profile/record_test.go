package profile_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/internal/testing/program"
	"github.com/tarai/tarai/par"
	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/profile"
	"github.com/tarai/tarai/sched"
	"github.com/tarai/tarai/specmv"
)

func answer(n int, b bool) func(context.Context) (bool, error) {
	return func(ctx context.Context) (bool, error) { _, err := leafOf(ctx, n); return b, err }
}

func findSeven(ctx context.Context, n int) (int, bool, error) {
	_, err := leafOf(ctx, n)
	return n, n == 7, err
}

type noState struct{}

func (noState) Mark() noState  { return noState{} }
func (noState) Undo(noState)   {}
func (noState) Clone() noState { return noState{} }

type valueKey struct{}

var errLeaf = errors.New("leaf")

// Each case has its work, span, kept, wasted and waiting, in milliseconds.
var handComputed = map[string]struct {
	want    [5]int
	program func(ctx context.Context)
}{
	"no fork": {[5]int{3, 3}, func(context.Context) { work(3) }},
	"Args2": {[5]int{15, 12}, func(ctx context.Context) {
		work(1)
		must2(plet.Args2(ctx, leafOf, 3, 9))
		work(2)
	}},
	"Let3": {[5]int{12, 5}, func(ctx context.Context) { _, _, _, _ = plet.Let3(ctx, leaf(3), leaf(5), leaf(4)) }},
	"a failure": {[5]int{4, 4, 0, 4}, func(ctx context.Context) {
		_, _, _ = plet.Let2(ctx, func(context.Context) (int, error) { work(4); return 0, errLeaf }, leaf(9))
	}},
	"a panic": {[5]int{7, 5}, func(ctx context.Context) {
		defer func() { _ = recover(); work(1) }()
		_ = par.For(ctx, 4, func(_ context.Context, i int) error {
			if work(2 + 2*i); i == 1 {
				panic(i)
			}
			return nil
		})
	}},
	"Let, kept": {[5]int{10, 6, 6}, func(ctx context.Context) {
		_, _, _, _ = specmv.Let(ctx, leaf(4), func(int) bool { return true }, leaf(6))
	}},
	"Let, wasted": {[5]int{10, 10, 0, 3}, func(ctx context.Context) {
		_, _, _, _ = specmv.Let(ctx, leaf(10), func(int) bool { return false }, leaf(3))
	}},
	"Let, wasted until it is aborted": {[5]int{10, 10, 0, 10}, func(ctx context.Context) {
		_, _, _, _ = specmv.Let(ctx, leaf(10), func(int) bool { return false }, leaf(1e9))
	}},
	"Let, with a Goexit discarded": {[5]int{10, 10, 0, 2}, func(ctx context.Context) {
		_, _, _, _ = specmv.Let(ctx, leaf(10), func(int) bool { return false }, func(context.Context) (int, error) {
			work(2)
			runtime.Goexit()
			return 0, nil
		})
	}},
	"First": {[5]int{20, 8, 15, 3}, func(ctx context.Context) { must2(specmv.First(ctx, []int{5, 8, 7, 1, 2}, findSeven)) }},
	"Backtrack": {[5]int{12, 7, 7, 1}, func(ctx context.Context) {
		must2(specmv.Backtrack(ctx, noState{}, []int{5, 7, 1}, func(ctx context.Context, _ noState, n int) (int, bool, error) { return findSeven(ctx, n) }))
	}},
	"Until, whose stop is serial": {[5]int{30, 10, 20}, func(ctx context.Context) {
		must(specmv.Until(ctx, []int{4, 4, 4, 4, 4, 4}, leafOf, func(int) bool { work(1); return false }))
	}},
	"Fold": {[5]int{12, 5}, func(ctx context.Context) { must(plet.Fold(ctx, 0, []int{3, 5, 4}, leafOn, sum)) }},
	"LetOn, kept": {[5]int{16, 10, 6}, func(ctx context.Context) {
		_, _, _, _ = specmv.LetOn(ctx, 6, leafOf10, func(int) bool { return true }, leafOf)
	}},
	"LetOn, wasted": {[5]int{10, 10, 0, 3}, func(ctx context.Context) {
		_, _, _, _ = specmv.LetOn(ctx, 3, leafOf10, func(int) bool { return false }, leafOf)
	}},
	"FirstOn": {[5]int{20, 8, 15, 3}, func(ctx context.Context) { must2(specmv.FirstOn(ctx, 7, []int{5, 8, 7, 1, 2}, findOn)) }},
	"UntilOn": {[5]int{30, 10, 20}, func(ctx context.Context) {
		must(specmv.UntilOn(ctx, 0, []int{4, 4, 4, 4, 4, 4}, leafOn, func(int) bool { work(1); return false }))
	}},
	"Or":  {[5]int{10, 6, 6, 2}, func(ctx context.Context) { must(plet.Or(ctx, answer(4, false), answer(6, true), answer(2, true))) }},
	"And": {[5]int{10, 6, 6}, func(ctx context.Context) { must(plet.And(ctx, answer(4, true), answer(6, true))) }},
	"Plus": {[5]int{9, 9, 8, 4}, onOneWorker(func(ctx context.Context) {
		must(plet.Plus(ctx, func(ctx context.Context, s *plet.Scope) (int, error) {
			got := plet.Bind(s, leaf(8))
			plet.Bind(s, leaf(4))
			must(got.Get(ctx))
			work(1)
			return 0, nil
		}))
	})},
	"Map": {[5]int{28, 7}, func(ctx context.Context) { must(par.Map(ctx, []int{1, 2, 3, 4, 5, 6, 7}, leafOf)) }},
	"Filter": {[5]int{6, 3}, func(ctx context.Context) {
		must(par.Filter(ctx, []int{1, 2, 3}, func(ctx context.Context, n int) (bool, error) { return answer(n, true)(ctx) }))
	}},
	"Reduce": {[5]int{8*3 + 7, 3 + 3}, func(ctx context.Context) {
		must(par.Reduce(ctx, make([]int, 8), func(ctx context.Context, _ []int) (int, error) { return leafOf(ctx, 3) }, func(int, int) int { work(1); return 0 }))
	}},
	"MapSeq": {[5]int{12, 8, 9}, func(ctx context.Context) {
		for n, err := range par.MapSeq(ctx, slices.Values([]int{5, 3, 1}), leafOf) {
			must(n, err)
			work(1)
		}
	}},
	"futures that read each other": {[5]int{13, 10}, func(ctx context.Context) {
		a := future.New(ctx, leaf(5))
		b := future.New(ctx, func(ctx context.Context) (int, error) { work(1); must(a.Read(ctx)); return leafOf(ctx, 4) })
		work(2)
		must(b.Read(ctx))
		must(a.Read(ctx))
		work(1)
	}},
	"a future that is read and then aborted": {[5]int{5, 5}, func(ctx context.Context) {
		f := future.New(ctx, leaf(5))
		defer f.Abort()
		must(f.Read(ctx))
	}},
	"an aborted future": {[5]int{5, 5, 0, 3}, func(ctx context.Context) {
		f := future.Go(ctx, leaf(100))
		work(3)
		f.Abort()
		work(2)
	}},
	"a future that only discarded work reads": {[5]int{6, 6, 0, 12}, onOneWorker(func(ctx context.Context) {
		f := future.New(ctx, leaf(20))
		_, _, _, _ = specmv.Let(ctx, leaf(6), func(int) bool { return false }, f.Read)
	})},
	"a future in the background": {[5]int{8, 4}, func(ctx context.Context) {
		//tarai:ignore it is left to run unread
		future.Go(ctx, func(ctx context.Context) (int, error) {
			sched.Blocking(ctx, func() { <-ctx.Done() })
			return 0, nil
		})
		must2(plet.Args2(ctx, leafOf, 4, 4))
	}},
	"a promise": {[5]int{12, 7}, func(ctx context.Context) {
		p, resolve := future.NewPromise[int]()
		f := future.Go(ctx, func(context.Context) (int, error) { work(4); resolve(1, nil); work(3); return 0, nil })
		work(2)
		must(p.Read(ctx))
		work(3)
		must(f.Read(ctx))
	}},
	"a promise from outside": {[5]int{1, 7, 0, 0, 6}, func(ctx context.Context) {
		p, resolve := future.NewPromise[int]()
		time.AfterFunc(6*ms, func() { resolve(1, nil) })
		must(p.Read(ctx))
		work(1)
	}},
	"Done": {[5]int{8, 7}, func(ctx context.Context) {
		f := future.Go(ctx, leaf(5))
		work(1)
		<-f.Done()
		work(2)
	}},
	"All": {[5]int{12, 5}, func(ctx context.Context) { must(future.All(ctx, leaf(3), leaf(5), leaf(4))) }},
	"Any": {[5]int{3, 3, 0, 6}, func(ctx context.Context) { must(future.Any(ctx, leaf(9), leaf(3), leaf(5))) }},
	"Blocking": {[5]int{2, 11, 0, 0, 10}, func(ctx context.Context) {
		work(1)
		must2(plet.Args2(ctx, func(ctx context.Context, n int) (int, error) {
			sched.Blocking(ctx, func() { work(10 * n) })
			return leafOf(ctx, 1-n)
		}, 0, 1))
	}},
	"any context": {[5]int{25, 15}, func(ctx context.Context) {
		flagged, _ := abort.WithFlag(ctx)
		timed, cancel := context.WithTimeout(ctx, time.Hour)
		defer cancel()
		for _, ctx := range []context.Context{flagged, timed, context.WithValue(ctx, valueKey{}, 1), context.WithoutCancel(ctx), context.Background()} {
			must(future.New(ctx, func(ctx context.Context) (int, error) {
				_, _, err := plet.Args2(ctx, leafOf, 2, 3)
				return 0, err
			}).Read(ctx))
		}
	}},
	"nested Runs": {[5]int{12, 6}, func(ctx context.Context) {
		for _, workers := range []int{1, 8} {
			must(sched.Run(ctx, func(ctx context.Context) ([]int, error) { return par.Map(ctx, []int{1, 2, 3}, leafOf) }, sched.Workers(workers)))
		}
	}},
	"the user's own goroutine": {[5]int{3, 3}, func(ctx context.Context) {
		var wg sync.WaitGroup
		wg.Go(func() { must(par.Map(ctx, []int{3}, leafOf)) })
		wg.Wait()
	}},
}

func TestHandComputedPrograms(t *testing.T) {
	for name, c := range handComputed {
		t.Run(name, func(t *testing.T) {
			p := record(t, c.program)
			got := p.Totals()
			assert.Equal(t, c.want, [5]int{int(got.Work / ms), int(got.Span / ms), int(got.Kept / ms), int(got.Wasted / ms), int(got.Waiting / ms)})
			assert.Equal(t, got.Span, simulate(t, p, profile.WorkStealing, profile.MaxWorkers).Time)
			for range sized(5, 2) {
				require.Equal(t, shape(p), shape(record(t, c.program)))
			}
		})
	}
}

func TestWorkAndSpanByDepth(t *testing.T) {
	p := record(t, func(ctx context.Context) {
		work(1)
		must(par.Map(ctx, []int{2, 3, 4}, func(ctx context.Context, n int) (int, error) {
			work(n)
			return future.New(ctx, leaf(10*n)).Read(ctx)
		}))
	})
	var got [][3]int
	for _, level := range p.Totals().Levels {
		got = append(got, [3]int{level.Depth, int(level.Work / ms), int(level.Span / ms)})
	}
	assert.Equal(t, [][3]int{{0, 1, 1}, {1, 9, 4}, {2, 90, 40}}, got)
}

func TestWorkersDoNotPayForEachItemOfALoop(t *testing.T) {
	p := record(t, func(ctx context.Context) { must2(specmv.First(ctx, slices.Repeat([]int{1}, 800), findNothing)) })
	s, err := p.Simulate(profile.WorkStealing, profile.Machine{Workers: 8, Steal: ms})
	require.NoError(t, err)
	assert.Greater(t, s.Speedup, 7.5)
}

func TestWithoutSamplingRunsNoDiscardedOperand(t *testing.T) {
	p := record(t, func(ctx context.Context) {
		_, _, _, _ = specmv.Let(ctx, leaf(10), func(int) bool { return false }, func(context.Context) (int, error) { select {} })
	}, profile.WithoutSampling())
	assert.Equal(t, 10*ms, p.Totals().Wasted)
}

func TestSitesAreTheUsersLines(t *testing.T) {
	var line int
	p := record(t, func(ctx context.Context) {
		_, _, line, _ = runtime.Caller(0)
		_, _, _, _ = plet.Let3(ctx, leaf(1), leaf(2), leaf(4))
		must(par.Filter(ctx, []int{8, 16}, func(_ context.Context, n int) (bool, error) { work(n); return true, nil }))
		must(future.New(ctx, leaf(32)).Read(ctx))
		must2(specmv.First(ctx, []int{1, 7, 2}, findSeven))
		must(0, par.Sort(ctx, shuffled(100_000)))
		for n, err := range par.MapSeq(ctx, slices.Values([]int{5}), leafOf) {
			must(n, err)
		}
	})
	type row struct {
		call            string
		line            int
		work, span      time.Duration
		kept, discarded int64
	}
	var got []row
	for i, times := range p.Totals().Sites[1:] {
		site := p.Sites[i+1]
		got = append(got, row{site.Call, site.Line - line, times.Work, times.Span, site.Kept, site.Discarded})
	}
	assert.Equal(t, []row{
		{"plet.Let3", 1, 7 * ms, 4 * ms, 0, 0},
		{"par.Filter", 2, 24 * ms, 16 * ms, 0, 0},
		{"future.New", 3, 32 * ms, 32 * ms, 0, 0},
		{"specmv.First", 4, 8 * ms, 7 * ms, 1, 1},
		{"par.Sort", 5, 0, 0, 0, 0},
		{"par.MapSeq", 6, 5 * ms, 5 * ms, 1, 0},
	}, got)
	assert.Equal(t, "profile.Record", p.Sites[0].Call)
}

func TestDepthFirstOnOneWorkerIsTheOrderInWhichTheProgramRan(t *testing.T) {
	var ran []time.Duration
	var tree func(ctx context.Context, n int) (int, error)
	tree = func(ctx context.Context, n int) (int, error) {
		step := func() {
			ran = append(ran, time.Duration(len(ran)+1)*ms)
			work(len(ran))
		}
		if step(); n > 0 {
			must2(plet.Args2(ctx, tree, n-1, n/2))
			step()
			must(par.Map(ctx, []int{0, n - 1, 0}, tree))
			step()
		}
		return 0, nil
	}
	p := record(t, func(ctx context.Context) { must(tree(ctx, 3)) })
	var order []time.Duration
	for _, i := range simulate(t, p, profile.DepthFirst, 1).Order {
		if cost := p.Strands[i].Cost; cost > 0 {
			order = append(order, cost)
		}
	}
	assert.Equal(t, ran, order)
}

func TestRecordedProgramsGiveTheSerialAnswer(t *testing.T) {
	var summarised, wasted int
	rapid.Check(t, func(t *rapid.T) {
		choose := func(n int) int { return int(rapid.Uint32().Draw(t, "choice") * 2654435761 >> 8 % uint32(n)) }
		node := program.Generate(choose, program.Limits{Nodes: rapid.IntRange(2, 80).Draw(t, "nodes"), Burst: 10})
		limit := rapid.SampledFrom([]int{16, 64, profile.DefaultLimit}).Draw(t, "limit")
		var p *profile.Profile
		_, err := node.CheckIn(context.Background(), func(fn func(context.Context) (uint64, error)) (v uint64, err error) {
			v, p, err = profile.Record(context.Background(), fn, profile.Limit(limit))
			if panicked, ok := errors.AsType[*profile.PanicError](err); ok {
				panic(panicked)
			} else if errors.Is(err, profile.ErrGoexit) {
				runtime.Goexit()
			}
			return v, err
		})
		require.NoError(t, err)
		require.NoError(t, p.Check())
		require.LessOrEqual(t, len(p.Strands), limit)
		totals := p.Totals()
		for _, policy := range policies {
			require.GreaterOrEqual(t, simulate(t, p, policy, 3).Time, max(totals.Span, totals.Work/3))
		}
		summarised += totals.Summaries
		wasted += int(min(totals.Wasted, 1))
	})
	assert.Positive(t, summarised)
	assert.Positive(t, wasted)
}

func TestAProgramThatNeedsExtraWorkersStillEnds(t *testing.T) {
	const n = 50
	sum, p, err := profile.Record(t.Context(), func(ctx context.Context) (sum int, _ error) {
		var all sync.WaitGroup
		all.Add(n)
		values := make(chan int)
		for i := range n {
			//tarai:ignore it is left to run unread
			future.New(ctx, func(context.Context) (int, error) {
				all.Done()
				all.Wait()
				values <- i
				return 0, nil
			})
		}
		for range n {
			sum += <-values
		}
		return sum, nil
	})
	require.NoError(t, err)
	assert.Equal(t, n*(n-1)/2, sum)
	assert.NoError(t, p.Check())
}

func TestRecordGivesAProfileWithAnError(t *testing.T) {
	_, p, err := profile.Record(t.Context(), func(ctx context.Context) ([]int, error) {
		return par.Map(ctx, []int{1, 2}, func(context.Context, int) (int, error) { return 0, errLeaf })
	})
	require.ErrorIs(t, err, errLeaf)
	assert.NoError(t, p.Check())

	_, _, err = profile.Record(t.Context(), leaf(0), profile.Limit(0))
	assert.ErrorContains(t, err, "Limit(0)")
}

func TestRecordingLeavesOtherGoroutinesAlone(t *testing.T) {
	// Each operand needs the other to be running, so this ends only if it is parallel.
	meet := func(ctx context.Context) {
		c := make(chan int)
		must2(plet.Let2(ctx, func(context.Context) (int, error) { c <- 1; return 0, nil }, func(context.Context) (int, error) { return <-c, nil }))
	}
	p := record(t, func(context.Context) {
		var wg sync.WaitGroup
		wg.Go(func() {
			must(sched.Run(context.Background(), func(ctx context.Context) (int, error) { meet(ctx); return 0, nil }, sched.Workers(2)))
		})
		wg.Wait()
	})
	assert.Len(t, p.Strands, 1)
}
