package promises

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/atomic"
	"pgregory.net/rapid"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/pool"
	"github.com/tarai/tarai/profile"
	"github.com/tarai/tarai/sched"
	"github.com/tarai/tarai/specmv"
)

// These tests compare the searches that keep their state in place, specmv.BacktrackAny and BacktrackFold, with
// serial searches of random trees (promises 23 and 24).

// A choiceTree is a random search. Each node knows the path to it, and so whether it was given the right state.
type choiceTree struct {
	path     []int
	sleep    time.Duration
	children []*choiceTree

	// A leaf with none of these is a dead end.
	solution bool
	err      error
	panics   bool
}

// A treeShape describes a family of random trees. The fields after depth are odds: n means that one node in n
// has the feature.
type treeShape struct{ width, depth, sleeps, solutions, errors, panics int }

func (s treeShape) grow(r *rand.Rand, path []int) *choiceTree {
	n := &choiceTree{path: path}
	if r.IntN(s.sleeps) == 0 {
		n.sleep = time.Duration(1+r.IntN(300)) * time.Microsecond
	}
	switch {
	case len(path) == 0 || len(path) < s.depth && r.IntN(5) > 0:
		for i := range 1 + r.IntN(s.width) {
			n.children = append(n.children, s.grow(r, append(slices.Clip(path), i)))
		}
	case r.IntN(s.solutions) == 0:
		n.solution = true
	case r.IntN(s.errors) == 0:
		n.err = fmt.Errorf("at %v", path)
	default:
		n.panics = r.IntN(s.panics) == 0
	}
	return n
}

func (n *choiceTree) name() string { return fmt.Sprint(n.path) }

// leaves returns the nodes for which want is true, in serial order.
func (n *choiceTree) leaves(want func(*choiceTree) bool) (all []*choiceTree) {
	if want(n) {
		return []*choiceTree{n}
	}
	for _, child := range n.children {
		all = append(all, child.leaves(want)...)
	}
	return all
}

// walker is the state of a search of a choiceTree.
type walker struct {
	trail []int
	*walkers
}

// walkers holds what all clones of a walker share.
type walkers struct {
	clones, running, wrongStates atomic.Int64
	wrap                         bool
	limit                        int
}

type walkerMark walker

func (w *walker) Mark() walkerMark  { return walkerMark(*w) }
func (w *walker) Undo(m walkerMark) { w.trail = w.trail[:len(m.trail)] }
func (m walkerMark) Clone() *walker {
	m.clones.Inc()
	return &walker{slices.Clone(m.trail), m.walkers}
}

// enter does the work of n itself, and returns the context for its children.
func (w *walker) enter(ctx ctxT, n *choiceTree) (ctxT, error) {
	if len(n.path) > 0 {
		w.trail = append(w.trail, n.path[len(n.path)-1])
	}
	w.running.Inc()
	time.Sleep(n.sleep)
	w.running.Dec()
	if !slices.Equal(w.trail, n.path) {
		w.wrongStates.Inc()
	}
	if err := abort.Check(ctx); err != nil {
		return nil, err
	}
	if n.panics {
		panic(n.name())
	}
	if w.wrap && len(n.path)%3 == 1 {
		ctx = context.WithValue(ctx, key{}, n)
	}
	if w.limit > 0 && len(n.path)%2 == 0 {
		ctx = sched.Limit(ctx, w.limit)
	}
	return ctx, n.err
}

func anySolution(ctx ctxT, w *walker, n *choiceTree) (*choiceTree, bool, error) {
	ctx, err := w.enter(ctx, n)
	if err != nil || n.solution {
		return n, true, err
	}
	return specmv.BacktrackAny(ctx, w, n.children, anySolution)
}

func allSolutions(ctx ctxT, w *walker, n *choiceTree) ([]*choiceTree, error) {
	ctx, err := w.enter(ctx, n)
	if err != nil || n.solution {
		return []*choiceTree{n}, err
	}
	return specmv.BacktrackFold(ctx, w, n.children, allSolutions, func(a, b []*choiceTree) []*choiceTree { return append(a, b...) })
}

// A searchTrial is a random tree, and a way to run a search of it.
type searchTrial struct {
	root        *choiceTree
	workers     int
	schedule    sched.Schedule
	wrap        bool
	limit       int           // on the items in flight at every other level; zero for none
	cancelAfter time.Duration // zero for never
}

func forRandomSearches(t *testing.T, check func(t *rapid.T, trial searchTrial)) {
	t.Helper()
	checkSeeded(t, func(t *rapid.T) {
		odds := rapid.SampledFrom([]int{1 << 30, 200, 30, 5})
		shape := rapid.SampledFrom([]treeShape{{width: 3, depth: 9}, {width: 6, depth: 5}, {width: 40, depth: 2}, {width: 300, depth: 1}}).Draw(t, "shape")
		shape.sleeps, shape.solutions = rapid.SampledFrom([]int{1, 5, 100}).Draw(t, "sleeps"), odds.Draw(t, "solutions")
		shape.errors, shape.panics = odds.Draw(t, "errors"), rapid.SampledFrom([]int{1 << 30, 1 << 29, 100}).Draw(t, "panics")
		trial := searchTrial{
			root:        shape.grow(rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "tree"), 0)), nil),
			schedule:    rapid.SampledFrom(schedules).Draw(t, "schedule"),
			wrap:        rapid.Bool().Draw(t, "wrap"),
			limit:       rapid.SampledFrom([]int{0, 0, 0, 3}).Draw(t, "limit"),
			cancelAfter: rapid.SampledFrom([]time.Duration{0, 0, 0, 700 * time.Microsecond}).Draw(t, "cancel"),
		}
		for _, trial.workers = range workerCounts {
			check(t, trial)
		}
	})
}

// searchEnd is how a search ended.
type searchEnd struct {
	err      error
	panicked any
	stats    sched.Stats
	clones   int64
}

// run calls search in a bubble, and checks what must hold however it ends.
func (trial searchTrial) run(outer *testing.T, t *rapid.T, search func(ctxT, *walker) error) (end searchEnd) {
	w := &walker{walkers: &walkers{wrap: trial.wrap, limit: trial.limit}}
	var stillRunning int64
	synctest.Test(outer, func(*testing.T) {
		ctx, cancel := context.WithCancelCause(background)
		if trial.cancelAfter > 0 {
			defer time.AfterFunc(trial.cancelAfter, func() { cancel(errLeft) }).Stop()
		}
		defer cancel(nil)
		defer func() { end.panicked = recover() }()
		_, end.err = sched.Run(ctx, func(ctx ctxT) (int, error) {
			defer func() { stillRunning = w.running.Load() }()
			return 0, search(ctx, w)
		}, sched.Workers(trial.workers), sched.WithSchedule(trial.schedule), sched.WithStats(&end.stats))
	})
	end.clones = w.clones.Load()
	require.Zero(t, stillRunning, "nodes that outlived the search")
	require.Zero(t, w.wrongStates.Load(), "nodes that were given the wrong state")
	if trial.limit == 0 { // under a limit, items start without being stolen
		require.LessOrEqual(t, end.clones, end.stats.Stolen, "clones")
	}
	if end.panicked == nil {
		require.Empty(t, w.trail, "the state is undone")
	}
	return end
}

func firstOf(leaves []*choiceTree) *choiceTree { return cmp.Or(append(leaves, new(choiceTree))...) }

func TestPromise23AnyAgreesWithRandomSerialSearches(outer *testing.T) {
	var elided, stolen, reordered int64
	forRandomSearches(outer, func(t *rapid.T, trial searchTrial) {
		var got *choiceTree
		var found bool
		end := trial.run(outer, t, func(ctx ctxT, w *walker) (err error) {
			got, found, err = anySolution(ctx, w, trial.root)
			return err
		})
		elided, stolen = elided+end.stats.Elided, stolen+end.stats.Stolen
		serial := firstOf(trial.root.leaves(func(n *choiceTree) bool { return n.solution || n.panics }))
		switch {
		case found:
			require.NoError(t, end.err)
			require.True(t, got.solution)
			if got != serial {
				require.False(t, trial.workers == 1 && trial.schedule != sched.BreadthFirst, "one worker finds the serial solution")
				reordered++
			}
		case end.panicked != nil:
			require.True(t, serial.panics, "a panic that the serial program does not reach")
			require.Equal(t, serial.name(), end.panicked)
		case trial.cancelAfter > 0 && end.err != nil:
		default:
			require.False(t, serial.solution || serial.panics, "missed %v", serial.path)
			require.Equal(t, firstOf(trial.root.leaves(func(n *choiceTree) bool { return n.err != nil })).err, end.err)
			require.Nil(t, got)
		}
	})
	assert.Positive(outer, min(elided, stolen, reordered))
}

func TestPromise24BacktrackFoldAgreesWithRandomSerialSearches(outer *testing.T) {
	var elided, clones int64
	forRandomSearches(outer, func(t *rapid.T, trial searchTrial) {
		var got []*choiceTree
		end := trial.run(outer, t, func(ctx ctxT, w *walker) (err error) {
			got, err = allSolutions(ctx, w, trial.root)
			return err
		})
		elided, clones = elided+end.stats.Elided, clones+end.clones
		failure := firstOf(trial.root.leaves(func(n *choiceTree) bool { return n.err != nil || n.panics }))
		switch want := trial.root.leaves(func(n *choiceTree) bool { return n.solution }); {
		case trial.cancelAfter > 0 && end.err == errLeft: //nolint:errorlint // the cause must not be wrapped
		case failure.panics:
			require.Equal(t, failure.name(), end.panicked)
		case failure.err != nil:
			require.Equal(t, failure.err, end.err)
			// A child that fails gives nothing.
			want = slices.DeleteFunc(want, func(n *choiceTree) bool { return n.path[0] >= failure.path[0] })
			fallthrough
		default:
			require.Equal(t, failure.err, end.err)
			require.True(t, slices.Equal(want, got), "the solutions, in order")
		}
	})
	assert.Positive(outer, min(elided, clones))
}

func TestPromise24BacktrackFoldClonesOnceForEachSteal(t *testing.T) {
	bubble(t, "a long loop", func(t *testing.T) {
		root := new(choiceTree)
		for i := range 2000 {
			root.children = append(root.children, &choiceTree{path: []int{i}, sleep: tick, solution: true})
		}
		w := &walker{walkers: new(walkers)}
		stats := run(4, func(ctx ctxT) {
			all, err := allSolutions(ctx, w, root)
			require.NoError(t, err)
			assert.True(t, slices.Equal(root.children, all))
		})
		assert.Positive(t, w.clones.Load())
		assert.LessOrEqual(t, w.clones.Load(), min(stats.Stolen, 100))
	})
}

func TestSearchesWorkInEveryKindOfCaller(t *testing.T) {
	root := treeShape{width: 4, depth: 9, sleeps: 1 << 30, solutions: 500, errors: 1 << 30, panics: 1 << 30}.grow(rand.New(rand.NewPCG(3, 0)), nil)
	want := root.leaves(func(n *choiceTree) bool { return n.solution })
	require.NotEmpty(t, want)
	failing := &choiceTree{children: []*choiceTree{{path: []int{0}, err: errLeft}, {path: []int{1}, solution: true}}}
	search := func(ctx ctxT) (int, error) {
		one, _, err := anySolution(ctx, &walker{walkers: new(walkers)}, root)
		assert.True(t, err == nil && one.solution)
		one, _, err = anySolution(ctx, &walker{walkers: new(walkers)}, failing)
		assert.True(t, err == nil && one.solution, "an error ends nothing")
		all, err := allSolutions(ctx, &walker{walkers: new(walkers)}, root)
		assert.True(t, slices.Equal(want, all))
		return len(all), err
	}
	for name, under := range map[string]func() error{
		"a plain context": func() error { _, err := search(background); return err },
		"a flag": func() (err error) {
			run(2, func(ctx ctxT) { ctx, _ = abort.WithFlag(ctx); _, err = search(ctx) })
			return err
		},
		"the profiler": func() error {
			_, _, err := profile.Record(background, search)
			return err
		},
		"a handler": func() error {
			kind, p := pool.NewKind[int]("search"), pool.New[int]()
			pool.Handle(p, kind, func(ctx ctxT, _ int) error { _, err := search(ctx); return err })
			_, err := p.Run(background, func(ctx ctxT) error { return kind.Put(ctx, 0, 0) })
			return err
		},
	} {
		assert.NoError(t, under(), name)
	}
}
