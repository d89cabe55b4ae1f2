package promises

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/par"
	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/sched"
	"github.com/tarai/tarai/specmv"
)

// These tests check that very large programs work: millions of futures, and recursion a million levels deep
// through every kind of fork (promises 15 and 20).

var full = flag.Bool("full", false, "run TestScale at full size, which needs about 3 GB")

// A load is a program that can run at any size n, and checks its own result.
type load struct {
	name    string
	size    int
	workers int // at full size; zero for the default
	run     func(t testing.TB, ctx ctxT, n int)
}

// noRun, as a number of workers, runs a load under a plain context instead of sched.Run.
const noRun = -1

// loads returns every load. Each kind of fork recurses a million levels deep on one worker. Seven kinds also
// recurse on the default number of workers, with each ending: the right operand a million levels deep, and the
// others to parallelDepth.
func loads(parallelDepth int) []load {
	all := []load{
		{"futures outstanding, then read", 10_000_000, 1, outstanding(func(*future.Future[int]) {}, nil)},
		{"futures outstanding, then aborted", 10_000_000, 1, outstanding((*future.Future[int]).Abort, abort.ErrAborted)},
		{"chain", 10_000_000, noRun, func(t testing.TB, ctx ctxT, n int) {
			require.Less(t, chain(ctx, n, value(0)), int64(slack))
		}},
		{"discarded speculations", 1_000_000, noRun, discardedSpeculations},
		{"discarded getters of a binding", 200_000, 2, deepGetters},
		{"bindings of one scope", 1_000_000, 2, wideScope},
	}
	for name, fork := range interruptions {
		all = append(all, load{"deep futures with " + name, 200_000, 2, func(t testing.TB, ctx ctxT, n int) {
			v, err := descendBy(ctx, n, func(ctx ctxT, deeper fnT) (int, error) {
				return fork(ctx, func(ctx ctxT) (int, error) { return future.New(ctx, deeper).Read(ctx) })
			}, value(7))
			require.Equal(t, []any{7, nil}, []any{v, err})
		}})
	}
	for _, r := range recursions {
		depth := parallelDepth
		if r.name == "right operand" {
			depth = 1_000_000
		}
		for _, e := range endings {
			if !slices.Contains([]string{"left operand", "right operand", "search", "last item of a fold", "Map", "future", "binding"}, r.name) {
				continue // the others end through the same code as one of these
			}
			all = append(all, load{"deep " + r.name + " that " + e.name, depth, 0, func(t testing.TB, ctx ctxT, n int) {
				e.check(t, ctx, func(ctx ctxT, bottom fnT) (int, error) { return descendBy(ctx, n, r.fork, bottom) })
			}})
		}
		// On one worker no steal moves part of the recursion to another goroutine, so the stack is at its deepest.
		all = append(all, load{"deep " + r.name + " on one worker", 1_000_000, 1, func(t testing.TB, ctx ctxT, n int) {
			endings[0].check(t, ctx, func(ctx ctxT, bottom fnT) (int, error) { return descendBy(ctx, n, r.fork, bottom) })
		}})
	}
	return all
}

func outstanding(then func(*future.Future[int]), allowed error) func(testing.TB, ctxT, int) {
	return func(t testing.TB, ctx ctxT, n int) {
		futures, one := make([]*future.Future[int], n), value(1)
		for i := range futures {
			futures[i] = future.New(ctx, one)
		}
		for _, f := range futures {
			then(f)
			if v, err := f.Read(ctx); err != nil && !errors.Is(err, allowed) || (v == 1) != (err == nil) {
				t.Fatal(v, err)
			}
		}
	}
}

func discardedSpeculations(t testing.TB, ctx ctxT, n int) {
	preallocateGoroutines(min(n, 10_000))
	var heap [2]int64
	for half := range heap {
		for i := range n / 2 {
			eager, spec := value(0), callsDone
			if i%8 == 0 { // these are sure to be running when they are discarded
				started := make(chan struct{})
				eager = func(ctx ctxT) (int, error) { sched.Blocking(ctx, func() { <-started }); return 0, nil }
				spec = func(ctx ctxT) (int, error) { close(started); return untilAborted[int](ctx) }
			}
			if _, _, kept, err := specmv.Let(ctx, eager, never, spec); kept || err != nil {
				t.Fatal(kept, err)
			}
		}
		heap[half] = liveHeap()
	}
	require.Less(t, heap[1]-heap[0], int64(slack))
}

func wideScope(t testing.TB, ctx ctxT, n int) {
	v, err := plet.Plus(ctx, func(ctx ctxT, s *plet.Scope) (int, error) {
		var middle *plet.Var[int]
		for i := range n {
			if v := plet.Bind(s, value(i)); i == n/2 {
				middle = v
			}
		}
		return middle.Get(ctx)
	})
	require.Equal(t, []any{n / 2, nil}, []any{v, err})
}

func deepGetters(t testing.TB, ctx ctxT, n int) {
	v, err := plet.Plus(ctx, func(ctx ctxT, s *plet.Scope) (int, error) {
		shared := plet.Bind(s, value(7))
		reached, resolve := future.NewPromise[int]()
		plet.Bind(s, func(ctx ctxT) (int, error) {
			return descendBy(ctx, n, func(ctx ctxT, deeper fnT) (int, error) {
				_, _ = shared.Get(ctx)
				return future.New(ctx, deeper).Read(ctx)
			}, func(ctx ctxT) (int, error) { resolve(shared.Get(ctx)); return untilAborted[int](ctx) })
		})
		return reached.Read(ctx)
	})
	require.Equal(t, []any{7, nil}, []any{v, err})
}

// interruptions each add something to a level that could make a check for abort walk up all the levels above.
var interruptions = map[string]func(ctx ctxT, deeper fnT) (int, error){
	"a flag at each level": func(ctx ctxT, deeper fnT) (int, error) {
		ctx, _ = abort.WithFlag(ctx)
		return deeper(ctx)
	},
	"an abort at each level": func(ctx ctxT, deeper fnT) (int, error) {
		_, flag := abort.WithFlag(ctx)
		flag.Raise()
		return deeper(ctx)
	},
	"a value at each level": func(ctx ctxT, deeper fnT) (int, error) { return deeper(context.WithValue(ctx, key{}, 0)) },
	"a Run at each level":   func(ctx ctxT, deeper fnT) (int, error) { return sched.Run(ctx, deeper) },
}

// recursions each make one fork, and call deeper from one of its operands.
var recursions = []struct {
	name string
	fork func(ctx ctxT, deeper fnT) (int, error)
}{
	{"left operand", func(ctx ctxT, deeper fnT) (int, error) {
		v, _, err := plet.Args2(ctx, call, deeper, value(0))
		return v, err
	}},
	{"left function", func(ctx ctxT, deeper fnT) (int, error) {
		v, _, err := plet.Let2(ctx, deeper, value(0))
		return v, err
	}},
	{"eager side", func(ctx ctxT, deeper fnT) (int, error) {
		v, _, _, err := specmv.Let(ctx, deeper, never, value(0))
		return v, err
	}},
	{"eager side of a pair", func(ctx ctxT, deeper fnT) (int, error) {
		v, _, _, _, err := specmv.Let2(ctx, deeper, never, func(ctxT) (int, int, error) { return 0, 0, nil })
		return v, err
	}},
	{"right operand", func(ctx ctxT, deeper fnT) (int, error) {
		_, v, err := plet.Let2(ctx, value(0), deeper)
		return v, err
	}},
	{"search", func(ctx ctxT, deeper fnT) (int, error) {
		v, _, err := specmv.First(ctx, []fnT{value(0), deeper, value(0)}, find)
		return v, err
	}},
	{"last of three operands", func(ctx ctxT, deeper fnT) (int, error) {
		_, _, v, err := plet.Let3(ctx, value(0), value(0), deeper)
		return v, err
	}},
	{"first of three operands", func(ctx ctxT, deeper fnT) (int, error) {
		v, _, _, err := plet.Let3(ctx, deeper, value(0), value(0))
		return v, err
	}},
	{"speculation", func(ctx ctxT, deeper fnT) (int, error) {
		_, v, _, err := specmv.Let(ctx, value(0), func(int) bool { return true }, deeper)
		return v, err
	}},
	{"speculation of a pair", func(ctx ctxT, deeper fnT) (int, error) {
		_, v, _, _, err := specmv.Let2(ctx, value(0), func(int) bool { return true }, func(ctx ctxT) (int, bool, error) {
			v, err := deeper(ctx)
			return v, true, err
		})
		return v, err
	}},
	{"subgoal loop", func(ctx ctxT, deeper fnT) (int, error) {
		return sumOf(specmv.Until(ctx, []fnT{value(0), deeper, value(0)}, call, never))
	}},
	{"eager side with an argument", func(ctx ctxT, deeper fnT) (int, error) {
		v, _, _, err := specmv.LetOn(ctx, deeper, call, never, skip)
		return v, err
	}},
	{"speculation with an argument", func(ctx ctxT, deeper fnT) (int, error) {
		_, v, _, err := specmv.LetOn(ctx, deeper, skip, always, call)
		return v, err
	}},
	{"first item of a fold", func(ctx ctxT, deeper fnT) (int, error) {
		return plet.Fold(ctx, 0, []fnT{deeper, value(0)}, callOn, add[int])
	}},
	{"last item of a fold", func(ctx ctxT, deeper fnT) (int, error) {
		return plet.Fold(ctx, 0, []fnT{value(0), deeper}, callOn, add[int])
	}},
	{"first item of a search with an env", func(ctx ctxT, deeper fnT) (int, error) {
		v, _, err := specmv.FirstOn(ctx, 0, []fnT{deeper, value(0)}, findOn)
		return v, err
	}},
	{"last item of a search with an env", func(ctx ctxT, deeper fnT) (int, error) {
		v, _, err := specmv.FirstOn(ctx, 0, []fnT{value(0), deeper}, findOn)
		return v, err
	}},
	{"first subgoal with an env", func(ctx ctxT, deeper fnT) (int, error) {
		return sumOf(specmv.UntilOn(ctx, 0, []fnT{deeper, value(0)}, callOn, never))
	}},
	{"last subgoal with an env", func(ctx ctxT, deeper fnT) (int, error) {
		return sumOf(specmv.UntilOn(ctx, 0, []fnT{value(0), deeper}, callOn, never))
	}},
	{"backtracking", func(ctx ctxT, deeper fnT) (int, error) {
		v, _, err := specmv.Backtrack(ctx, noState{}, []fnT{value(0), deeper, value(0)}, func(ctx ctxT, _ noState, fn fnT) (int, bool, error) {
			return find(ctx, fn)
		})
		return v, err
	}},
	{"any solution", func(ctx ctxT, deeper fnT) (int, error) { return anyOf(value(0), deeper, value(0))(ctx) }},
	{"all solutions", func(ctx ctxT, deeper fnT) (int, error) { return forms["specmv.BacktrackFold"](ctx, deeper, value(0)) }},
	{"And", func(ctx ctxT, deeper fnT) (v int, err error) {
		_, err = plet.And(ctx, func(ctx ctxT) (_ bool, err error) {
			v, err = deeper(ctx)
			return true, err
		}, func(ctxT) (bool, error) { return true, nil })
		return v, err
	}},
	{"Map", func(ctx ctxT, deeper fnT) (int, error) { return sumOf(par.Map(ctx, []fnT{deeper, value(0)}, call)) }},
	{"long For", func(ctx ctxT, deeper fnT) (v int, err error) {
		err = par.For(ctx, 40, func(ctx ctxT, i int) (err error) {
			if i == 0 {
				v, err = deeper(ctx)
			}
			return err
		})
		return v, err
	}},
	{"Reduce", func(ctx ctxT, deeper fnT) (int, error) {
		leaf := func(ctx ctxT, fns []fnT) (int, error) { return fns[0](ctx) }
		return par.Reduce(ctx, []fnT{deeper, value(0), value(0)}, leaf, func(a, b int) int { return a + b })
	}},
	{"MapSeq", func(ctx ctxT, deeper fnT) (v int, err error) {
		for v, err = range par.MapSeq(ctx, slices.Values([]fnT{deeper}), call) { //nolint:revive // the loop only keeps its result
		}
		return v, err
	}},
	{"Run", func(ctx ctxT, deeper fnT) (int, error) { return sched.Run(ctx, deeper) }},
	{"future", func(ctx ctxT, deeper fnT) (int, error) { return future.New(ctx, deeper).Read(ctx) }},
	{"binding", func(ctx ctxT, deeper fnT) (int, error) {
		return plet.Plus(ctx, func(ctx ctxT, s *plet.Scope) (int, error) { return plet.Bind(s, deeper).Get(ctx) })
	}},
}

func skip(ctxT, fnT) (int, error)                       { return 0, nil }
func callOn(ctx ctxT, _ int, fn fnT) (int, error)       { return fn(ctx) }
func findOn(ctx ctxT, _ int, fn fnT) (int, bool, error) { return find(ctx, fn) }

func sumOf(values []int, err error) (sum int, _ error) {
	for _, v := range values {
		sum += v
	}
	return sum, err
}

// noState is a search state with nothing in it, and its own mark.
type noState struct{}

func (noState) Mark() noState  { return noState{} }
func (noState) Undo(noState)   {}
func (noState) Clone() noState { return noState{} }

// descendBy recurses through fork to the given depth, and calls bottom there.
func descendBy(ctx ctxT, depth int, fork func(ctxT, fnT) (int, error), bottom fnT) (int, error) {
	if depth == 0 {
		return bottom(ctx)
	}
	return fork(ctx, func(ctx ctxT) (int, error) { return descendBy(ctx, depth-1, fork, bottom) })
}

// endings are the ways in which a recursion may end at its bottom. Each checks what arrives at the top.
var endings = []struct {
	name  string
	check func(t testing.TB, ctx ctxT, descend func(ctxT, fnT) (int, error))
}{
	{"returns", func(t testing.TB, ctx ctxT, descend func(ctxT, fnT) (int, error)) {
		v, err := descend(ctx, value(7))
		require.Equal(t, []any{7, nil}, []any{v, err})
	}},
	{"is aborted", func(t testing.TB, ctx ctxT, descend func(ctxT, fnT) (int, error)) {
		ctx, flag := abort.WithFlag(ctx)
		_, err := descend(ctx, func(ctx ctxT) (int, error) {
			flag.Raise()
			return untilAborted[int](ctx)
		})
		require.Equal(t, abort.ErrAborted, err)
	}},
	{"panics", func(t testing.TB, ctx ctxT, descend func(ctxT, fnT) (int, error)) {
		require.PanicsWithValue(t, "deep", func() { _, _ = descend(ctx, panicking("deep")) })
	}},
}

// at runs l at size n. It uses a new goroutine, so that no run inherits a stack that has already grown.
func (l load) at(t testing.TB, n int) {
	longLived, cancel := context.WithCancel(background)
	defer cancel()
	run := func(ctx ctxT) (int, error) { l.run(t, ctx, n); return 0, nil }
	_, err := future.Go(longLived, func(ctx ctxT) (int, error) {
		switch l.workers {
		case noRun:
			return run(longLived) //tarai:ignore the load runs under a plain context
		case 0:
			return sched.Run(ctx, run)
		}
		return sched.Run(ctx, run, sched.Workers(l.workers))
	}).Read(background)
	require.NoError(t, err)
}

// atFullSize runs l at its full size. Scanning a gigabyte of stack over and over would take most of the time, so
// the collector runs only between loads, except for those through a right operand. The loads that measure the heap
// start their own collections.
func (l load) atFullSize(t testing.TB) {
	debug.SetGCPercent(-1)
	if strings.HasPrefix(l.name, "deep right operand that") {
		debug.SetGCPercent(100)
	}
	runtime.GC()
	l.at(t, l.size)
}

func TestScale(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	for _, l := range loads(200_000) {
		t.Run(l.name, func(t *testing.T) {
			if *full {
				l.atFullSize(t)
				return
			}
			for _, l.workers = range []int{noRun, 0, 1, 2} {
				l.at(t, l.size/sized(500, 2000))
			}
		})
	}
}

// bulky is a level of recursion with a large frame. A few thousand levels fill the stack that Tarai lets one
// goroutine use.
//
//go:noinline
func bulky(ctx ctxT, deeper fnT) (int, error) {
	var frame [16 << 10]byte
	v, err := deeper(ctx)
	return v + int(frame[uint(v)%uint(len(frame))]), err
}

func TestADeepRecursionContinuesOnANewStack(t *testing.T) {
	defer runtime.GC() // or new goroutines would start with stacks as large as the last collection saw
	defer debug.SetMaxStack(debug.SetMaxStack(128 << 20))
	descend := func(ctx ctxT, bottom fnT) (int, error) {
		return descendBy(ctx, 9000, func(ctx ctxT, deeper fnT) (int, error) {
			return sumOf(par.Map(ctx, []fnT{deeper, value(0)}, bulky))
		}, bottom)
	}
	run(1, func(ctx ctxT) {
		for _, e := range endings {
			e.check(t, ctx, descend)
		}
	})
	require.True(t, endsGoroutine(func() { _, _ = descend(background, exiting) }))
}

// BenchmarkScale compares the cost of one item at full size with that at a tenth of it.
// The growth is 1 if time is linear, and 10 if it is quadratic.
func BenchmarkScale(b *testing.B) {
	for _, l := range loads(1_000_000) {
		b.Run(fmt.Sprint(l.name, "/", l.size), func(b *testing.B) {
			timed := func(n int) time.Duration {
				runtime.GC()
				start := time.Now()
				l.at(b, n)
				return time.Since(start)
			}
			var tenth, whole time.Duration
			for b.Loop() {
				tenth += timed(l.size / 10)
				whole += timed(l.size)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(whole)/float64(b.N)/float64(l.size), "ns/item")
			b.ReportMetric(float64(whole)/float64(10*tenth), "growth")
		})
	}
}
