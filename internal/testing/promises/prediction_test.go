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

// A worker elides forks when it predicts that they are fine-grained. These tests check that long operands
// still run in parallel beside fine-grained work, and that a wrong prediction costs little (promise 17).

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

// These three functions sum a tree. The scheduler tells functions apart by a few bits of their addresses, and
// those bits differ for functions that are next to each other.

func sumFineGrained(ctx ctxT, tr tree) (int, error) {
	if tr.leaves == 1 {
		return tr.leaf(ctx, tr.first)
	}
	left, right := tr.halves()
	a, b, err := plet.Args2(ctx, sumFineGrained, left, right)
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

const fineGrainedLeaves = 1 << 12

// fineGrainedWork sums a balanced tree whose leaves take no time, except that leaf number at calls inner.
func fineGrainedWork(ctx ctxT, at int, inner func(ctxT)) {
	_, _ = sumFineGrained(ctx, tree{0, fineGrainedLeaves, halve, func(ctx ctxT, i int) (int, error) {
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

// besideFineGrainedWork each run shape shapeRounds times, in some position relative to fine-grained work.
var besideFineGrainedWork = map[string]func(ctx ctxT, shape func(ctxT)){
	"after": func(ctx ctxT, shape func(ctxT)) {
		fineGrainedWork(ctx, -1, nil)
		for range shapeRounds {
			shape(ctx)
		}
	},
	"between": func(ctx ctxT, shape func(ctxT)) {
		for range shapeRounds {
			fineGrainedWork(ctx, -1, nil)
			shape(ctx)
		}
	},
	"inside": func(ctx ctxT, shape func(ctxT)) {
		for i := range shapeRounds {
			fineGrainedWork(ctx, (i+1)*fineGrainedLeaves/shapeRounds-1-i%2*100, shape)
		}
	},
}

func TestPromise17AShapeOfItsOwnFunctionSpreadsBesideFineGrainedWork(t *testing.T) {
	require.NotContains(t, []core.FuncID{core.FuncIDOf(sumByArgs2), core.FuncIDOf(sumByFold)}, core.FuncIDOf(sumFineGrained))
	for form, sum := range map[string]func(ctxT, tree) (int, error){
		"Args2": sumByArgs2,
		"Fold":  func(ctx ctxT, tr tree) (int, error) { return sumByFold(ctx, 0, tr) },
	} {
		for where, arrange := range besideFineGrainedWork {
			for name, split := range splits {
				for _, c := range []struct{ workers, leaves int }{{2, 2}, {2, 6}, {8, 24}} {
					bubble(t, fmt.Sprintf("%s of %s, %d leaves on %d, %s", name, form, c.leaves, c.workers, where), func(t *testing.T) {
						stats := run(c.workers, func(ctx ctxT) {
							assert.Equal(t, shapeRounds*c.leaves/c.workers, ticksOf(func() {
								arrange(ctx, func(ctx ctxT) { _, _ = sum(ctx, tree{0, c.leaves, split, longLeaf}) })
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
func TestPromise17AWrongPredictionHidesLittle(t *testing.T) {
	const workers = 4
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4 * workers)) // a prediction is wrong only if a processor was idle
	for name, split := range sized(splits, map[string]func(int) int{"left-deep": splits["left-deep"]}) {
		onWorkers(t, "of a long "+name+" shape", workers, func(t *testing.T, ctx ctxT) {
			const leaves, mostHidden = 2000, 100
			ticks := ticksOf(func() {
				for range warmUps {
					_, _ = sumFineGrained(ctx, tree{0, 16, halve, func(ctxT, int) (int, error) { return 1, nil }})
				}
				_, _ = sumFineGrained(ctx, tree{0, leaves, split, longLeaf})
			})
			assert.LessOrEqual(t, ticks, leaves/workers+mostHidden)
		})
		for where, arrange := range besideFineGrainedWork {
			onWorkers(t, "of repeated rounds of a "+name+" shape "+where+" fine-grained work", workers, func(t *testing.T, ctx ctxT) {
				needsThreads(t)
				const repeats = 8
				ticks := ticksOf(func() {
					for range repeats {
						arrange(ctx, func(ctx ctxT) { _, _ = sumFineGrained(ctx, tree{0, workers, split, longLeaf}) })
					}
				})
				// A round takes one tick if it spreads, and four if its forks are elided.
				assert.LessOrEqual(t, ticks, 2*repeats*shapeRounds)
			})
		}
	}
}
