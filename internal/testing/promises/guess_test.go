package promises

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/plet"
)

// tree is a tree of forks. Its leaves are numbered from first.
type tree struct {
	first, leaves int
	split         func(leaves int) (left int)
	leaf          func(ctx ctxT, i int) (int, error)
}

func (tr tree) halves() (left, right tree) {
	n := tr.split(tr.leaves)
	return tree{tr.first, n, tr.split, tr.leaf}, tree{tr.first + n, tr.leaves - n, tr.split, tr.leaf}
}

// Three functions that sum a tree. They are side by side, so that their sites differ.

func sumDense(ctx ctxT, tr tree) (int, error) {
	if tr.leaves == 1 {
		return tr.leaf(ctx, tr.first)
	}
	left, right := tr.halves()
	a, b, err := plet.Args2(ctx, sumDense, left, right)
	return a + b, err
}

func sumByArgs2(ctx ctxT, tr tree) (int, error) {
	if tr.leaves == 1 {
		return tr.leaf(ctx, tr.first)
	}
	left, right := tr.halves()
	a, b, err := plet.Args2(ctx, sumByArgs2, left, right)
	return a + b, err
}

func sumByFold(ctx ctxT, _ int, tr tree) (int, error) {
	if tr.leaves == 1 {
		return tr.leaf(ctx, tr.first)
	}
	left, right := tr.halves()
	return plet.Fold(ctx, 0, []tree{left, right}, sumByFold, add[int])
}

var splits = map[string]func(leaves int) int{
	"left-deep":  func(n int) int { return n - 1 },
	"right-deep": func(int) int { return 1 },
	"lopsided":   func(n int) int { return n - max(1, n/8) },
}

func halve(leaves int) int { return leaves / 2 }

const denseLeaves = 1 << 12

// denseWork sums a balanced tree that takes no time, but for its leaf number at, which is inner.
func denseWork(ctx ctxT, at int, inner func(ctxT)) {
	_, _ = sumDense(ctx, tree{0, denseLeaves, halve, func(ctx ctxT, i int) (int, error) {
		if i == at {
			inner(ctx)
		}
		return 1, nil
	}})
}

func longLeaf(ctxT, int) (int, error) {
	time.Sleep(tick)
	return 1, nil
}

// ticksOf returns how many whole ticks fn takes.
func ticksOf(fn func()) int {
	start := time.Now()
	fn()
	return int(time.Since(start) / tick)
}

const shapeRounds = 8

// besideDenseWork each run shape so many times.
var besideDenseWork = map[string]func(ctx ctxT, shape func(ctxT)){
	"after": func(ctx ctxT, shape func(ctxT)) {
		denseWork(ctx, -1, nil)
		for range shapeRounds {
			shape(ctx)
		}
	},
	"between": func(ctx ctxT, shape func(ctxT)) {
		for range shapeRounds {
			denseWork(ctx, -1, nil)
			shape(ctx)
		}
	},
	"inside": func(ctx ctxT, shape func(ctxT)) {
		for i := range shapeRounds {
			denseWork(ctx, (i+1)*denseLeaves/shapeRounds-1-i%2*100, shape)
		}
	},
}

func TestPromise17AShapeOfItsOwnFunctionSpreadsBesideDenseWork(t *testing.T) {
	require.NotContains(t, []core.FuncID{core.FuncIDOf(sumByArgs2), core.FuncIDOf(sumByFold)}, core.FuncIDOf(sumDense))
	for form, sum := range map[string]func(ctxT, tree) (int, error){
		"Args2": sumByArgs2,
		"Fold":  func(ctx ctxT, tr tree) (int, error) { return sumByFold(ctx, 0, tr) },
	} {
		for where, place := range besideDenseWork {
			for name, split := range splits {
				for _, c := range []struct{ workers, leaves int }{{2, 2}, {2, 6}, {8, 24}} {
					bubble(t, fmt.Sprintf("%s of %s, %d leaves on %d, %s", name, form, c.leaves, c.workers, where), func(t *testing.T) {
						stats := run(c.workers, func(ctx ctxT) {
							assert.Equal(t, shapeRounds*c.leaves/c.workers, ticksOf(func() {
								place(ctx, func(ctx ctxT) { _, _ = sum(ctx, tree{0, c.leaves, split, longLeaf}) })
							}))
						})
						assert.Positive(t, stats.Elided)
					})
				}
			}
		}
	}
}

// An interpreter has one function for all its work, so a worker cannot know that a long operand is coming.
func TestPromise17AWrongGuessHidesLittle(t *testing.T) {
	const workers = 4
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4 * workers)) // a guess counts as wrong only if a real processor was idle
	for name, split := range splits {
		within(t, "of a long "+name+" shape", workers, func(t *testing.T, ctx ctxT) {
			const leaves, mostHidden = 2000, 100
			ticks := ticksOf(func() {
				for range warmUps {
					_, _ = sumDense(ctx, tree{0, 16, halve, func(ctxT, int) (int, error) { return 1, nil }})
				}
				_, _ = sumDense(ctx, tree{0, leaves, split, longLeaf})
			})
			assert.LessOrEqual(t, ticks, leaves/workers+mostHidden)
		})
		for where, place := range besideDenseWork {
			within(t, "of repeated rounds of a "+name+" shape "+where+" dense work", workers, func(t *testing.T, ctx ctxT) {
				needsThreads(t)
				const repeats = 8
				ticks := ticksOf(func() {
					for range repeats {
						place(ctx, func(ctx ctxT) { _, _ = sumDense(ctx, tree{0, workers, split, longLeaf}) })
					}
				})
				// A round takes one tick if it spreads, and four if it is hidden.
				assert.LessOrEqual(t, ticks, 2*repeats*shapeRounds)
			})
		}
	}
}
