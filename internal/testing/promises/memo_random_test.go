package promises

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/atomic"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/sched"
	"github.com/tarai/tarai/specmv"
)

// This file compares future.Memo with a serial memo table, on random graphs of keys (promises 26 and 27).

// randomKey is a node of a random graph, which may have cycles. It asks for its successors in order, and adds up their values.
type randomKey struct {
	next     []int
	stops    bool // the key asks for no successor after an odd value, so later ones are speculative
	swallows bool // the key hashes the text of a successor's error, and uses that as a value
	fails    bool
	panics   bool
	delay    time.Duration
}

type randomGraph []randomKey

func newRandomGraph(r *rand.Rand) randomGraph {
	g := make(randomGraph, 2+r.IntN(40))
	backEdges, failures := r.IntN(3), r.IntN(3) // chances in twenty
	for key := range g {
		k := &g[key]
		for range r.IntN(5) {
			if r.IntN(20) < backEdges {
				k.next = append(k.next, r.IntN(len(g)))
			} else if key+1 < len(g) {
				k.next = append(k.next, key+1+r.IntN(min(len(g)-key-1, 12)))
			}
		}
		k.stops, k.swallows = r.IntN(2) == 0, r.IntN(3) != 0
		k.fails, k.panics = r.IntN(20) < failures, r.IntN(100) < failures
		k.delay = time.Duration(r.IntN(4)) * time.Duration(1<<r.IntN(22))
	}
	return g
}

func (k randomKey) filter(v int, err error) (int, error) {
	if err == nil || !k.swallows {
		return v, err
	}
	for _, c := range err.Error() {
		v = (31*v + int(c)) % 1009
	}
	return v, nil
}

func (k randomKey) finish(key int, values []int, err error) (sum int, _ error) {
	switch {
	case err != nil:
		return 0, err
	case k.panics:
		panic(key)
	case k.fails:
		return 0, fmt.Errorf("key %d fails", key)
	}
	for _, v := range values {
		sum = (7*sum + v) % 1009
	}
	return sum + key, nil
}

func isOdd(v int) bool { return v%2 == 1 }

// serialMemo is a plain, serial memo table, which gives the expected answers.
type serialMemo struct {
	graph  randomGraph
	values map[int]int
	errs   map[int]error
	path   []int
}

func (s *serialMemo) get(key int) (int, error) {
	if v, ok := s.values[key]; ok {
		return v, s.errs[key]
	}
	if i := slices.Index(s.path, key); i >= 0 {
		keys := strings.Trim(fmt.Sprint(slices.Concat(s.path[i:], []int{key})), "[]")
		return 0, fmt.Errorf("%w: %s", future.ErrCycle, strings.ReplaceAll(keys, " ", " -> "))
	}
	s.path = append(s.path, key)
	defer func() { s.path = s.path[:len(s.path)-1] }()
	k := s.graph[key]
	var values []int
	var err error
	for _, next := range k.next {
		var v int
		if v, err = k.filter(s.get(next)); err != nil {
			break
		}
		if values = append(values, v); k.stops && isOdd(v) {
			break
		}
	}
	s.values[key], s.errs[key] = k.finish(key, values, err)
	return s.values[key], s.errs[key]
}

// parallelMemo returns g's table, and fails the test if a key runs twice at once, or again after it was finished.
func (g randomGraph) parallelMemo(t *testing.T, wait func(time.Duration)) *memoT {
	running, finished := make([]atomic.Bool, len(g)), make([]atomic.Pointer[ctxT], len(g))
	m, _ := newMemo(func(ctx ctxT, m *memoT, key int) (int, error) {
		assert.False(t, running[key].Swap(true), "key %d runs twice at once", key)
		defer running[key].Store(false)
		if earlier := finished[key].Load(); earlier != nil {
			assert.True(t, errors.Is(abort.Check(*earlier), abort.ErrAborted), "key %d runs again although it was not aborted", key)
		}
		k := g[key]
		ask := func(ctx ctxT, next int) (int, error) {
			wait(k.delay)
			return k.filter(m.Get(ctx, next))
		}
		var values []int
		var err error
		if k.stops {
			values, err = specmv.Until(ctx, k.next, ask, isOdd)
		} else {
			values, err = plet.Fold(ctx, 0, k.next, func(ctx ctxT, _, next int) ([]int, error) {
				v, err := ask(ctx, next)
				return []int{v}, err
			}, func(a, b []int) []int { return append(a, b...) })
		}
		v, err := k.finish(key, values, err)
		finished[key].Store(&ctx)
		return v, err
	})
	return m
}

// outcomeOf describes the value, the error or the panic of fn.
func outcomeOf(fn func() (int, error)) (outcome string) {
	defer func() {
		if v := recover(); v != nil {
			outcome = fmt.Sprint("panic ", v)
		}
	}()
	return fmt.Sprint(fn())
}

// checkRandomMemo asks one table for several keys in turn, so that later answers show what earlier calls have
// left in the table.
func checkRandomMemo(t *testing.T, seed uint64, wait func(time.Duration)) {
	t.Helper()
	r := rand.New(rand.NewPCG(seed, 16))
	g := newRandomGraph(r)
	serial, m := &serialMemo{graph: g, values: map[int]int{}, errs: map[int]error{}}, g.parallelMemo(t, wait)
	schedules := []sched.Schedule{sched.Default, sched.Default, sched.WorkStealing, sched.DepthFirst, sched.BreadthFirst}
	options := []sched.Option{sched.Workers(workerCounts[r.IntN(len(workerCounts))]), sched.WithSchedule(schedules[r.IntN(len(schedules))])}
	for _, key := range slices.Concat([]int{0}, r.Perm(len(g))) {
		want := outcomeOf(func() (int, error) { return serial.get(key) })
		got := outcomeOf(func() (int, error) { return sched.Run(background, getting(m, key), options...) })
		require.Equal(t, want, got, "seed %d, key %d", seed, key)
	}
}

func TestPromise26MemoGivesTheSerialAnswer(t *testing.T) {
	programs := sized[uint64](400, 80)
	for seed := range programs {
		synctest.Test(t, func(t *testing.T) { checkRandomMemo(t, seed, time.Sleep) })
	}
	needsThreads(t)
	for seed := range programs / 4 {
		checkRandomMemo(t, programs+seed, func(d time.Duration) {
			began := time.Now()
			spin(func() bool { return time.Since(began) > d/100 })
		})
	}
}
