package profile_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/par"
	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/profile"
	"github.com/tarai/tarai/specmv"
)

// tinyNode takes 100 ns of a synctest bubble's clock.
var tinyNode = sleeper(100 * time.Nanosecond)

func recordEliding(t *testing.T, fn subject, opts ...profile.Option) (value int, p *profile.Profile) {
	t.Helper()
	p = record(t, func(ctx context.Context) { value = must(fn(ctx)) }, append(opts, profile.ElidingInABubble())...)
	return value, p
}

func elidedIn(p *profile.Profile) (forks int64) {
	for _, site := range p.Sites {
		forks += site.Elided
	}
	return forks
}

func tinyItem(_ context.Context, x int) (int, error) {
	tinyNode()
	return x, nil
}

func TestElisionKeepsTheAnswerTheWorkAndRoughlyTheSpeedup(t *testing.T) {
	xs := shuffled(8000)
	for name, fn := range map[string]subject{
		"fib":          tinyNode.fib(20),
		"queens":       on(allQueens, tinyNode.board(9)),
		"first queens": firstQueensOf(16)(tinyNode),
		"alpha-beta":   tinyNode.alphaBeta(3, 6, false),
		"Map": func(ctx context.Context) (int, error) {
			return slices.Index(must(par.Map(ctx, xs, tinyItem)), 7), nil
		},
		"Reduce": func(ctx context.Context) (int, error) {
			leaf := func(ctx context.Context, part []int) (int, error) { return tinyItem(ctx, part[0]) }
			return par.Reduce(ctx, shuffled(200_000), leaf, func(a, b int) int { return (3*a + b) % 1009 })
		},
		"First": func(ctx context.Context) (int, error) {
			found, _, err := specmv.First(ctx, xs, func(ctx context.Context, x int) (int, bool, error) {
				return must(tinyItem(ctx, x)), x == xs[len(xs)-1], nil
			})
			return found, err
		},
	} {
		if testing.Short() && !slices.Contains([]string{"queens", "Reduce", "First"}, name) {
			continue // one tree and two loops are enough
		}
		t.Run(name, func(t *testing.T) {
			want, whole := recordEliding(t, fn, profile.WithoutElision(), profile.WithoutSampling())
			got, elided := recordEliding(t, fn, profile.WithoutSampling())
			assert.Equal(t, want, got)
			assert.Zero(t, elidedIn(whole))
			assert.Less(t, len(elided.Strands), len(whole.Strands)/2)
			assert.InEpsilon(t, whole.Totals().Work, elided.Totals().Work, 0.1)
			if site := elided.Sites[1]; site.Call != "par.Reduce" { // whose inner forks count as calls
				assert.InEpsilon(t, whole.Sites[1].Calls, site.Calls, 0.2)
			}
			for _, workers := range sized([]int{4, 16, 64}, []int{16}) {
				assert.InEpsilon(t, simulate(t, whole, profile.Default, workers).Speedup, simulate(t, elided, profile.Default, workers).Speedup, 0.2, "on %d", workers)
			}
		})
	}
}

func TestABatchOfItemsStopsAtTheSolution(t *testing.T) {
	xs := shuffled(8000)
	_, p := recordEliding(t, func(ctx context.Context) (int, error) {
		results, err := specmv.Until(ctx, xs, tinyItem, func(x int) bool { return x == xs[7000] })
		assert.Equal(t, xs[:7001], results)
		return 0, err
	})
	assert.Equal(t, [2]int64{7000, 1}, [2]int64{p.Sites[1].Kept, p.Sites[1].Discarded})
}

func TestWhatIsElidedDoesNotDependOnPauses(t *testing.T) {
	withPauses := func(period int) subject {
		nodes := 0
		return on(allQueens, visitor(func() {
			if tinyNode(); period > 0 && nodes%period == 0 {
				work(5)
			}
			nodes++
		}).board(9))
	}
	_, calm := recordEliding(t, withPauses(0))
	require.Positive(t, elidedIn(calm))
	for _, period := range sized([]int{701, 2500}, []int{701}) {
		_, paused := recordEliding(t, withPauses(period))
		assert.Equal(t, shape(calm), shape(paused))
	}
}

func TestElidedWorkGoesToItsSites(t *testing.T) {
	var first, second func(context.Context, int) (int, error)
	first = func(ctx context.Context, n int) (int, error) {
		if tinyNode(); n > 1 {
			must2(plet.Args2(ctx, second, n-1, n-2))
		}
		return 0, nil
	}
	second = func(ctx context.Context, n int) (int, error) {
		if time.Sleep(300 * time.Nanosecond); n > 1 {
			must2(plet.Args2(context.WithValue(ctx, valueKey{}, n), first, n-1, n-2))
		}
		return 0, nil
	}
	n := sized(21, 19)
	_, whole := recordEliding(t, on(first, n), profile.WithoutElision())
	_, elided := recordEliding(t, on(first, n))
	for site := 1; site <= 2; site++ {
		assert.Greater(t, elided.Sites[site].Elided, whole.Sites[site].Calls/2)
		assert.InEpsilon(t, whole.Totals().Sites[site].Work, elided.Totals().Sites[site].Work, 0.1)
	}
}

func TestASeriesOfTinyForksIsElidedAndStaysSerial(t *testing.T) {
	const times = 5000
	_, p := recordEliding(t, func(ctx context.Context) (int, error) {
		for range times {
			must2(plet.Args2(ctx, tinyItem, 1, 2))
		}
		work(1)
		return 0, nil
	})
	assert.EqualValues(t, times, p.Sites[1].Calls)
	assert.Greater(t, p.Sites[1].Elided, int64(times/2))
	assert.InEpsilon(t, 2*ms, p.Totals().Work, 0.1)
	assert.Less(t, p.Totals().Parallelism(), 1.1)
}

func TestOnlyFineGrainedForksThatAllocateLittleAreElided(t *testing.T) {
	_, coarse := recordEliding(t, sleeper(time.Microsecond).fib(17))
	assert.Zero(t, elidedIn(coarse))

	size := 300
	var tree func(context.Context, int) ([]byte, error)
	tree = func(ctx context.Context, n int) ([]byte, error) {
		if tinyNode(); n > 0 {
			must2(plet.Args2(ctx, tree, n-1, n-1))
		}
		return make([]byte, size), nil
	}
	fn := func(ctx context.Context) (int, error) { return len(must(tree(ctx, 12))), nil }
	_, light := recordEliding(t, fn)
	assert.Positive(t, elidedIn(light))
	assert.False(t, light.Sites[1].Unelided)

	size = 1000
	_, allocating := recordEliding(t, fn)
	assert.Zero(t, elidedIn(allocating))
	assert.True(t, allocating.Sites[1].Unelided)
	for _, opt := range []profile.Option{profile.WithoutHeap(), profile.Limit(4096)} {
		_, p := recordEliding(t, fn, opt)
		assert.Positive(t, elidedIn(p))
	}
}

func TestForksThatTurnCoarseAreRecordedAgain(t *testing.T) {
	cost := 100 * time.Nanosecond
	v := visitor(func() { time.Sleep(cost) })
	_, p := recordEliding(t, func(ctx context.Context) (int, error) {
		must(v.fib(18)(ctx))
		cost = ms
		return v.fib(16)(ctx)
	})
	assert.Positive(t, elidedIn(p))
	assert.Less(t, p.Sites[1].Overrun, p.Totals().Work/4)
	assert.Greater(t, simulate(t, p, profile.Default, 16).Speedup, 10.0)
}

func TestALongLeafAmongElidedForksIsInTheSpan(t *testing.T) {
	nodes := 0
	_, p := recordEliding(t, visitor(func() {
		if nodes++; nodes == 15_000 {
			work(50)
		}
	}).fib(20))
	assert.InEpsilon(t, 50*ms, p.Sites[1].Overrun, 0.01)
	assert.InEpsilon(t, 50*ms, p.Totals().Span, 0.01)
}

func TestElidedForksStillFailPanicAndStop(t *testing.T) {
	const stopAt = 6000
	xs := shuffled(10_000)
	programs := map[string]func(context.Context, visitor) error{
		"a tree": func(ctx context.Context, v visitor) error { _, err := v.fib(20)(ctx); return err },
		"For": func(ctx context.Context, v visitor) error {
			return par.For(ctx, len(xs), func(context.Context, int) error { v(); return nil })
		},
		"Fold": func(ctx context.Context, v visitor) error {
			_, err := plet.Fold(ctx, v, xs, func(_ context.Context, v visitor, _ int) (int, error) { v(); return 0, nil }, sum)
			return err
		},
	}
	for name, program := range programs {
		for _, way := range []string{"a flag", "a cancel", "a panic"} {
			t.Run(fmt.Sprint(name, " and ", way), func(t *testing.T) {
				var outcome any
				nodes, p := recordEliding(t, func(ctx context.Context) (nodes int, _ error) {
					defer func() {
						if panicked := recover(); panicked != nil {
							outcome = panicked
						}
					}()
					ctx, cancel := context.WithCancel(ctx)
					defer cancel()
					ctx, flag := abort.WithFlag(ctx)
					stop := map[string]func(){"a flag": flag.Raise, "a cancel": cancel, "a panic": func() { panic(errLeaf) }}[way]
					outcome = program(ctx, func() {
						if nodes++; nodes == stopAt {
							stop()
						}
					})
					return nodes, nil
				})
				assert.NotNil(t, outcome)
				assert.InDelta(t, stopAt, nodes, 20)
				assert.Positive(t, elidedIn(p))
			})
		}
	}
}
