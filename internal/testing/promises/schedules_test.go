package promises

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/par"
	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/sched"
	"github.com/tarai/tarai/specmv"
)

// These tests are about the schedules that sched.WithSchedule selects.

var schedules = []sched.Schedule{sched.Default, sched.WorkStealing, sched.DepthFirst, sched.BreadthFirst}

// runUnder calls fn under a schedule and a limit, and requires it to succeed.
func runUnder(t *testing.T, schedule sched.Schedule, workers int, fn fnT) (result int, stats sched.Stats) {
	t.Helper()
	result, err := sched.Run(background, fn, sched.WithSchedule(schedule), sched.Workers(workers), sched.WithStats(&stats))
	require.NoError(t, err)
	return result, stats
}

// underEverySchedule runs fn in a bubble for each schedule and a few limits.
func underEverySchedule(t *testing.T, fn func(t *testing.T, schedule sched.Schedule, workers int)) {
	t.Helper()
	for _, schedule := range schedules {
		for _, workers := range []int{1, 2, 8} {
			bubble(t, fmt.Sprintf("%v/%d workers", schedule, workers), func(t *testing.T) { fn(t, schedule, workers) })
		}
	}
}

// balanced forks 1<<depth leaves as a binary tree, and returns their sum.
func balanced(depth int, leaf fnT) fnT {
	if depth == 0 {
		return leaf
	}
	half := balanced(depth-1, leaf)
	return func(ctx ctxT) (int, error) {
		a, b, err := plet.Let2(ctx, half, half)
		return a + b, err
	}
}

func TestAnUnknownScheduleIsAnError(t *testing.T) {
	for _, bad := range []sched.Schedule{-1, 4, 256} {
		_, err := sched.Run(background, panicking("it ran"), sched.WithSchedule(bad))
		require.ErrorContains(t, err, fmt.Sprintf("WithSchedule(%d)", int(bad)))
		assert.Equal(t, fmt.Sprintf("Schedule(%d)", int(bad)), bad.String())
	}
}

// orderTree is a random tree of forks. A node has a step before its children, and one after if it has any.
type orderTree struct {
	name     string
	children []*orderTree
}

func newOrderTree(rng *rand.Rand, name string, depth int) *orderTree {
	n := &orderTree{name: name}
	if depth > 0 && (len(name) < 2 || rng.IntN(4) > 0) {
		for i := range 2 + rng.IntN(3) {
			n.children = append(n.children, newOrderTree(rng, fmt.Sprint(name, i), depth-1))
		}
	}
	return n
}

// rounds records in round, for each step, how many steps must run one after another before it. It returns that
// number for n's last step. A first-in, first-out queue runs all the steps of one round before any of the
// next.
func (n *orderTree) rounds(first int, round map[string]int) (last int) {
	round[n.name], last = first, first
	for _, child := range n.children {
		last = max(last, child.rounds(first+1, round)+1)
		round["after "+n.name] = last
	}
	return last
}

// run forks the children of each node with a combinator that its name picks.
func (n *orderTree) run(ctx ctxT, step func(string)) (_ int, err error) {
	if step(n.name); len(n.children) == 0 {
		return 0, nil
	}
	visit := func(ctx ctxT, child *orderTree) (int, error) { return child.run(ctx, step) }
	switch pick := (len(n.name) + int(n.name[len(n.name)-1])) % 3; {
	case len(n.children) == 2 && pick > 0:
		_, _, err = plet.Args2(ctx, visit, n.children[0], n.children[1])
	case pick == 0:
		_, err = par.Map(ctx, n.children, visit)
	case pick == 1:
		_, err = specmv.Until(ctx, n.children, visit, never)
	default:
		_, err = plet.Fold(ctx, 0, n.children, func(ctx ctxT, _ int, child *orderTree) (int, error) { return visit(ctx, child) },
			func(a, b int) int { return a + b })
	}
	step("after " + n.name)
	return 0, err
}

func TestBreadthFirstRunsWhatHasBeenReadyLongest(t *testing.T) {
	for seed := range uint64(20) {
		tree := newOrderTree(rand.New(rand.NewPCG(seed, 0)), "n", 4)
		bubble(t, fmt.Sprint(seed), func(t *testing.T) {
			round := map[string]int{}
			tree.rounds(0, round)
			var order []int
			var mu sync.Mutex
			step := func(name string) {
				mu.Lock()
				order = append(order, round[name])
				mu.Unlock()
				time.Sleep(tick)
			}
			runUnder(t, sched.BreadthFirst, 1, func(ctx ctxT) (int, error) {
				return sched.Run(ctx, func(ctx ctxT) (int, error) { return tree.run(ctx, step) }) // which inherits the schedule
			})
			assert.Len(t, order, len(round))
			assert.IsNonDecreasing(t, order)
		})
	}
}

// Each item of the outer loop keeps a result for each of its leaves until they have all ended.
func TestTheScheduleDecidesThePeak(t *testing.T) {
	const workers, items, leaves = 8, 32, 64
	peaks := map[sched.Schedule]int{}
	for _, schedule := range schedules {
		bubble(t, schedule.String(), func(t *testing.T) {
			var results gauge
			runUnder(t, schedule, workers, func(ctx ctxT) (int, error) {
				return 0, par.For(ctx, items, func(ctx ctxT, _ int) error {
					_, err := balanced(6, func(ctxT) (int, error) {
						time.Sleep(time.Millisecond)
						results.enter()
						return 1, nil
					})(ctx)
					results.now.Sub(leaves)
					return err
				})
			})
			peaks[schedule] = int(results.peak.Load())
		})
	}
	t.Log(peaks)
	assert.Less(t, peaks[sched.DepthFirst], 3*leaves)
	assert.Greater(t, peaks[sched.WorkStealing], 3*leaves)
	assert.LessOrEqual(t, peaks[sched.WorkStealing], (workers+1)*leaves)
	assert.Greater(t, peaks[sched.BreadthFirst], items*leaves*3/4)
}

func TestBreadthFirstElidesNothing(t *testing.T) {
	bubble(t, "fib", func(t *testing.T) {
		result, stats := runUnder(t, sched.BreadthFirst, 2, func(ctx ctxT) (int, error) { return fib(ctx, 15) })
		assert.Equal(t, 610, result)
		assert.Zero(t, stats.Elided)
	})
}

func TestBreadthFirstStartsAllOfALoopBeforeWhatItsItemsFork(t *testing.T) {
	bubble(t, "more items than others have in flight", func(t *testing.T) {
		var inFlight gauge
		runUnder(t, sched.BreadthFirst, 1, func(ctx ctxT) (int, error) {
			return 0, par.For(ctx, 500, func(ctx ctxT, _ int) error {
				defer inFlight.enter()()
				_, err := balanced(1, value(1))(ctx)
				return err
			})
		})
		assert.EqualValues(t, 500, inFlight.peak.Load())
	})
}

func TestEveryScheduleUsesItsWorkersAndNoMore(t *testing.T) {
	underEverySchedule(t, func(t *testing.T, schedule sched.Schedule, workers int) {
		var running gauge
		leaves, _ := runUnder(t, schedule, workers, balanced(4, func(ctx ctxT) (int, error) {
			return 4, par.For(ctx, 4, func(ctx ctxT, _ int) error { _, err := running.sleep(ctx); return err })
		}))
		assert.Equal(t, 64, leaves)
		assert.EqualValues(t, workers, running.peak.Load())
	})
}

func TestEveryScheduleStopsWhenCancelled(t *testing.T) {
	underEverySchedule(t, func(t *testing.T, schedule sched.Schedule, workers int) {
		ctx, cancel := context.WithTimeout(background, 5*tick/2)
		defer cancel()
		began := time.Now()
		_, err := sched.Run(ctx, balanced(8, after(tick, value(1))), sched.WithSchedule(schedule), sched.Workers(workers))
		require.ErrorIs(t, err, context.DeadlineExceeded)
		assert.Equal(t, 3*tick, time.Since(began))
	})
}

func TestEveryScheduleLetsALockBeHeldAcrossAJoin(t *testing.T) {
	underEverySchedule(t, func(t *testing.T, schedule sched.Schedule, workers int) {
		lock := make(chan struct{}, 1) // a bubble's clock would stop for a sync.Mutex
		leaves, _ := runUnder(t, schedule, workers, balanced(5, func(ctx ctxT) (int, error) {
			lock <- struct{}{}
			defer func() { <-lock }()
			return balanced(3, after(time.Millisecond, value(1)))(ctx)
		}))
		assert.Equal(t, 256, leaves)
	})
}

func TestNoScheduleWaitsForeverForUnneededWork(t *testing.T) {
	endless := func(ctx ctxT) (int, error) {
		for !abort.Requested(ctx) {
			time.Sleep(time.Millisecond)
		}
		return 0, abort.ErrAborted
	}
	underEverySchedule(t, func(t *testing.T, schedule sched.Schedule, workers int) {
		leaves, _ := runUnder(t, schedule, workers, func(ctx ctxT) (int, error) {
			leaves, _, _, err := specmv.Let(ctx, balanced(3, value(1)), never, endless)
			return leaves, err
		})
		assert.Equal(t, 8, leaves)
	})
}

func TestBreadthFirstStarvesNoFuture(t *testing.T) {
	bubble(t, "forks go on until it has run", func(t *testing.T) {
		var p probe
		runUnder(t, sched.BreadthFirst, 1, func(ctx ctxT) (forks int, err error) {
			future.New(ctx, watch(&p, value(1))) //tarai:ignore it must run though nobody reads it
			for ; p.stops.Load() == 0 && forks < 1000 && err == nil; forks++ {
				_, err = balanced(3, value(1))(ctx)
			}
			return forks, err
		})
		p.ranOnce(t)
	})
}
