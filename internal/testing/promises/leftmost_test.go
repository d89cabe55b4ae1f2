package promises

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/examples/dpll/sat"
	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/par"
	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/sched"
	"github.com/tarai/tarai/specmv"
)

// These tests check that workers run the leftmost speculative work first (promise 21). They search a tree
// whose leaves sleep, and compare the time on the bubble's clock with the time of a serial search.

// A leafTest reports whether leaf i is a solution.
type leafTest = func(ctx ctxT, i int) (bool, error)

// leaves stands for the n leaves of a tree that are numbered from lo.
type leaves struct{ lo, n int }

// hugeTree has more leaves than any test could visit.
var hugeTree = leaves{0, 1 << 30}

func (l leaves) split(parts int) (split []leaves) {
	for i := range parts {
		split = append(split, leaves{l.lo + i*(l.n/parts), l.n / parts})
	}
	return split
}

// A treeSearch returns one more than the number of the leftmost solution, or zero.
type treeSearch = func(ctxT, leaves, leafTest) (int, error)

// searchWith makes a search from a way to try the parts of a node in order.
func searchWith(parts int, fork func(ctxT, []leaves, func(ctxT, leaves) (int, error)) (int, error)) treeSearch {
	return func(ctx ctxT, all leaves, test leafTest) (int, error) {
		var search func(ctxT, leaves) (int, error)
		search = func(ctx ctxT, l leaves) (int, error) {
			if l.n > 1 {
				return fork(ctx, l.split(parts), search)
			}
			if found, err := test(ctx, l.lo); !found {
				return 0, err
			}
			return l.lo + 1, nil
		}
		return search(ctx, all)
	}
}

func forkByFirst(ctx ctxT, parts []leaves, search func(ctxT, leaves) (int, error)) (int, error) {
	v, _, err := specmv.First(ctx, parts, func(ctx ctxT, l leaves) (int, bool, error) {
		v, err := search(ctx, l)
		return v, v != 0, err
	})
	return v, err
}

var treeSearches = map[string]treeSearch{
	"Let": searchWith(2, func(ctx ctxT, parts []leaves, search func(ctxT, leaves) (int, error)) (int, error) {
		left, right, _, err := specmv.Let(ctx,
			func(ctx ctxT) (int, error) { return search(ctx, parts[0]) },
			func(v int) bool { return v == 0 },
			func(ctx ctxT) (int, error) { return search(ctx, parts[1]) })
		return left + right, err
	}),
	"First": searchWith(4, forkByFirst),
	"First under wrapped contexts": searchWith(2, func(ctx ctxT, parts []leaves, search func(ctxT, leaves) (int, error)) (int, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		return forkByFirst(ctx, parts, search)
	}),
	"Until": searchWith(8, func(ctx ctxT, parts []leaves, search func(ctxT, leaves) (int, error)) (int, error) {
		results, err := specmv.Until(ctx, parts, search, func(v int) bool { return v != 0 })
		if err != nil {
			return 0, err
		}
		return results[len(results)-1], nil
	}),
}

const leafTime = 100 * time.Microsecond

// solutionAt returns a leafTest whose only solution is goal. Each leaf takes leafTime, and is counted by g.
func solutionAt(goal int, g *gauge) leafTest {
	return func(_ ctxT, i int) (bool, error) {
		defer g.enter()()
		time.Sleep(leafTime)
		return i == goal, nil
	}
}

// speedUp returns the time that the given number of leaves take serially, divided by the time since began.
func speedUp(leaves int, began time.Time) float64 {
	return float64(leaves) * float64(leafTime) / float64(time.Since(began))
}

func TestPromise21LeftmostFirst(t *testing.T) {
	const goal = 1500
	for name, search := range treeSearches {
		for _, workers := range []int{2, 8} {
			onWorkers(t, fmt.Sprintf("%s on %d", name, workers), workers, func(t *testing.T, ctx ctxT) {
				var g gauge
				began := time.Now()
				v, err := search(ctx, hugeTree, solutionAt(goal, &g))
				require.NoError(t, err)
				assert.Equal(t, goal+1, v)
				assert.Greater(t, speedUp(goal, began), 0.75*float64(workers))
				assert.EqualValues(t, workers, g.peak.Load())
			})
		}
	}
	t.Run("DPLL", func(t *testing.T) {
		instances := sat.Satisfiable(150, 3, 0)
		onWorkers(t, "on 8", 8, func(t *testing.T, ctx ctxT) {
			began, nodes := time.Now(), 0
			for _, instance := range instances {
				model, _, err := sat.NewSolver(instance.Formula, func() { time.Sleep(leafTime) }).Leftmost(ctx)
				require.NoError(t, err)
				assert.Equal(t, instance.Model, model)
				nodes += instance.Nodes
			}
			assert.Greater(t, speedUp(nodes, began), 6.0)
		})
	})
	onWorkers(t, "non-speculative work goes first", 4, func(t *testing.T, ctx ctxT) {
		const items = 400
		var g gauge
		began, leaf := time.Now(), solutionAt(-1, &g)
		_, _, _, err := specmv.Let(ctx,
			func(ctx ctxT) (int, error) {
				return 0, par.For(ctx, items, func(ctx ctxT, i int) error { _, err := leaf(ctx, i); return err })
			},
			never,
			func(ctx ctxT) (int, error) { return treeSearches["Let"](ctx, hugeTree, leaf) })
		require.NoError(t, err)
		assert.Greater(t, speedUp(items, began), 3.0)
	})
}

func TestPromise21AResultDoesNotWaitAtEveryLevel(t *testing.T) {
	const depth = 500
	var descend func(ctx ctxT, n int) (int, error)
	descend = func(ctx ctxT, n int) (int, error) {
		if time.Sleep(leafTime); n == 0 {
			return 1, nil
		}
		v, _, _, err := specmv.Let(ctx, func(ctx ctxT) (int, error) { return descend(ctx, n-1) }, never, func(ctx ctxT) (int, error) {
			return treeSearches["Let"](ctx, hugeTree, solutionAt(-1, new(gauge)))
		})
		return v, err
	}
	for _, workers := range []int{2, 8} {
		onWorkers(t, fmt.Sprint(workers, " workers"), workers, func(t *testing.T, ctx ctxT) {
			began := time.Now()
			v, err := descend(ctx, depth)
			require.NoError(t, err)
			assert.Equal(t, 1, v)
			assert.Greater(t, speedUp(depth, began), 0.9)
		})
	}
}

// Each inner search ends early while the outer loop goes on. So the right-hand branches of the inner searches
// are never needed, and workers should prefer the outer loop's items.
func TestPromise21LocalCutOffsFavourOuterWork(t *testing.T) {
	const searches, goal, workers = 64, 20, 4
	onWorkers(t, "Until", workers, func(t *testing.T, ctx ctxT) {
		began := time.Now()
		results, err := specmv.Until(ctx, make([]int, searches), func(ctx ctxT, _ int) (int, error) {
			return treeSearches["Let"](ctx, hugeTree, solutionAt(goal, new(gauge)))
		}, never)
		require.NoError(t, err)
		assert.Len(t, results, searches)
		assert.Greater(t, speedUp(searches*(goal+1), began), 0.8*workers)
	})
}

// Each race has an endless search to the left of one that ends.
func TestPromise21NoSearchStarvesAnother(t *testing.T) {
	const goal = 200
	var g gauge
	finds := func(tree leaves, goal int) func(ctxT) (bool, error) {
		return func(ctx ctxT) (bool, error) {
			v, err := treeSearches["First"](ctx, tree, solutionAt(goal, &g))
			return v != 0, err
		}
	}
	for name, race := range map[string]func(ctxT, ...func(ctxT) (bool, error)) (bool, error){"Or": plet.Or, "Any": future.Any[bool]} {
		for _, workers := range []int{2, 5} {
			onWorkers(t, fmt.Sprintf("%s on %d", name, workers), workers, func(t *testing.T, ctx ctxT) {
				began := time.Now()
				found, err := race(ctx, finds(hugeTree, -1), finds(leaves{0, 256}, goal))
				require.NoError(t, err)
				assert.True(t, found)
				assert.Greater(t, speedUp(goal, began), 0.8)
			})
		}
	}
}

func TestPromise13YieldingWorkersStopAtOnce(t *testing.T) {
	for name, withStop := range map[string]func(ctxT) (ctxT, func()){
		"cancel": func(ctx ctxT) (ctxT, func()) { return context.WithCancel(ctx) },
		"flag":   func(ctx ctxT) (ctxT, func()) { ctx, flag := abort.WithFlag(ctx); return ctx, flag.Raise },
	} {
		onWorkers(t, name, 4, func(t *testing.T, ctx ctxT) {
			const stopAfter = 100 * leafTime
			ctx, stop := withStop(ctx)
			began := time.Now()
			time.AfterFunc(stopAfter, stop)
			_, err := treeSearches["Let"](ctx, hugeTree, solutionAt(-1, new(gauge)))
			require.ErrorIs(t, err, context.Canceled)
			assert.LessOrEqual(t, time.Since(began), stopAfter+leafTime)
		})
	}
}

func TestPromise16AYieldingWorkerMayHoldALock(t *testing.T) {
	const goal, innerLeaves = 300, 4
	// Each leaf forks with the lock held, and so may yield.
	locking := func(goal int, lock sync.Locker, spend func()) leafTest {
		return func(ctx ctxT, i int) (bool, error) {
			lock.Lock()
			defer lock.Unlock()
			_, err := leftDeep(ctx, innerLeaves, func(ctxT) (int, error) { spend(); return 0, nil })
			return i == goal, err
		}
	}
	for _, workers := range []int{2, 8} {
		onWorkers(t, fmt.Sprintf("on %d", workers), workers, func(t *testing.T, ctx ctxT) {
			began := time.Now()
			v, err := treeSearches["Let"](ctx, hugeTree, locking(goal, make(channelLock, 1), func() { time.Sleep(leafTime) }))
			require.NoError(t, err)
			assert.Equal(t, goal+1, v)
			// The workers take turns with the lock, and a stall costs about as much as 200 leaves.
			assert.Greater(t, speedUp(goal*innerLeaves, began), 0.25/float64(workers))
		})
	}
	for _, workers := range []int{0, 2} {
		t.Run(fmt.Sprintf("a mutex on %d", workers), func(t *testing.T) {
			goal := sized(goal, 30)
			run(workers, func(ctx ctxT) {
				v, err := treeSearches["First"](ctx, hugeTree, locking(goal, new(sync.Mutex), func() { _, _ = fib(ctx, sized(10, 5)) }))
				require.NoError(t, err)
				assert.Equal(t, goal+1, v)
			})
		})
	}
	onWorkers(t, "while other speculative work makes progress", 2, func(t *testing.T, ctx ctxT) {
		const section = 500
		lock, locked, began := make(channelLock, 1), make(chan struct{}), time.Now()
		search := func(ctx ctxT, goal int) (int, error) {
			return treeSearches["Let"](ctx, hugeTree, solutionAt(goal, new(gauge)))
		}
		_, _, _, err := specmv.Let(ctx,
			func(ctx ctxT) (int, error) {
				<-locked
				_, _, _, err := specmv.Let(ctx,
					func(ctxT) (int, error) { lock.Lock(); return 0, nil },
					never,
					func(ctx ctxT) (int, error) { return search(ctx, -1) })
				return 0, err
			},
			never,
			func(ctx ctxT) (int, error) {
				lock.Lock()
				defer lock.Unlock()
				close(locked)
				return search(ctx, section)
			})
		require.NoError(t, err)
		assert.Less(t, time.Since(began), 2*time.Second)
	})
}

// The first branch reads what the third computes, and the second has no end.
func TestPromise21AYieldingWorkerMayHaveAPromiseToResolve(t *testing.T) {
	onWorkers(t, "First", 2, func(t *testing.T, ctx ctxT) {
		const work = 2000
		promise, resolve := future.NewPromise[int]()
		began, leaf := time.Now(), solutionAt(-1, new(gauge))
		v, _, err := specmv.First(ctx, []fnT{
			func(ctx ctxT) (int, error) { return promise.Read(ctx) },
			func(ctx ctxT) (int, error) { return treeSearches["Let"](ctx, hugeTree, leaf) },
			func(ctx ctxT) (int, error) {
				resolve(7, par.For(ctx, work, func(ctx ctxT, i int) error { _, err := leaf(ctx, i); return err }))
				return 0, nil
			},
		}, find)
		require.NoError(t, err)
		assert.Equal(t, 7, v)
		assert.Less(t, time.Since(began), time.Second)
	})
}

func TestPromise21NestedRunsKeepTheirSlots(t *testing.T) {
	const goal = 300
	var search func(ctx ctxT, l leaves, runs int) (int, error)
	search = func(ctx ctxT, l leaves, runs int) (int, error) {
		if runs == 0 {
			return treeSearches["Let"](ctx, l, solutionAt(goal, new(gauge)))
		}
		return sched.Run(ctx, func(ctx ctxT) (int, error) {
			return forkByFirst(ctx, l.split(2), func(ctx ctxT, l leaves) (int, error) { return search(ctx, l, runs-1) })
		})
	}
	for runs, least := range map[int]float64{1: 4, 3: 0.9} {
		onWorkers(t, fmt.Sprint(runs, " deep"), 8, func(t *testing.T, ctx ctxT) {
			began := time.Now()
			v, err := search(ctx, hugeTree, runs)
			require.NoError(t, err)
			assert.Equal(t, goal+1, v)
			assert.Greater(t, speedUp(goal, began), least)
		})
	}
}

// A channelLock is a lock that works in a bubble, whose clock would stop while a goroutine waits for a
// sync.Mutex.
type channelLock chan struct{}

func (l channelLock) Lock()   { l <- struct{}{} }
func (l channelLock) Unlock() { <-l }
