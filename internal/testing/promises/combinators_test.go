package promises

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/par"
	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/specmv"
)

// These tests are about the results, errors and panics of the combinators (promises 1 to 5).

func TestPromise01SerialAnswer(t *testing.T) {
	atEveryWorkerCount(t, "the leftmost error, although it comes last", func(t *testing.T, ctx ctxT) {
		a, b, err := plet.Let2(ctx, after(tick, failing(errLeft)), failing(errRight))
		assert.Equal(t, []any{0, 0, errLeft}, []any{a, b, err})
		a, b, err = plet.Args2(ctx, call, after(tick, failing(errLeft)), panicking("right"))
		assert.Equal(t, []any{0, 0, errLeft}, []any{a, b, err})
	})
	atEveryWorkerCount(t, "leftmost panic", func(t *testing.T, ctx ctxT) {
		assert.PanicsWithValue(t, "middle", func() {
			_, _, _, _ = plet.Let3(ctx, after(2*tick, value(1)), after(tick, panicking("middle")), panicking("right"))
		})
	})
	atEveryWorkerCount(t, "results to the left come with the error", func(t *testing.T, ctx ctxT) {
		a, b, c, err := plet.Let3(ctx, after(tick, value(1)), after(tick, value(2)), failing(errRight))
		assert.Equal(t, []any{1, 2, 0, errRight}, []any{a, b, c, err})

		prefix, err := specmv.Until(ctx, []fnT{after(tick, value(1)), value(2), failing(errLeft), value(4)}, call, never)
		assert.Equal(t, []any{[]int{1, 2}, errLeft}, []any{prefix, err})

		e, s, kept, err := specmv.Let(ctx, after(tick, value(1)), always, failing(errRight))
		assert.Equal(t, []any{1, 0, true, errRight}, []any{e, s, kept, err})
	})
	atEveryWorkerCount(t, "leftmost solution", func(t *testing.T, ctx ctxT) {
		v, found, err := specmv.First(ctx, []fnT{after(tick, value(0)), after(2*tick, value(7)), value(8), failing(errRight)}, find)
		assert.Equal(t, []any{7, true, nil}, []any{v, found, err})
	})
	atEveryWorkerCount(t, "stop sees each result once, in order", func(t *testing.T, ctx ctxT) {
		var items []fnT
		for i := range 20 {
			items = append(items, after(time.Duration(i*7%5)*tick, value(i)))
		}
		var seen []int
		got, err := specmv.Until(ctx, items, call, func(v int) bool {
			seen = append(seen, v)
			return v == 9
		})
		require.NoError(t, err)
		assert.Equal(t, []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}, got)
		assert.Equal(t, got, seen)
	})
	for name, combine := range map[string]func(ctxT, fnT, fnT, fnT){
		"Let3":  func(ctx ctxT, a, b, c fnT) { _, _, _, _ = plet.Let3(ctx, a, b, c) },
		"Until": func(ctx ctxT, a, b, c fnT) { _, _ = specmv.Until(ctx, []fnT{a, b, c}, call, never) },
		"First": func(ctx ctxT, a, b, c fnT) { _, _, _ = specmv.First(ctx, []fnT{a, b, c}, find) },
	} {
		onWorkers(t, name+" aborts the right at once and lets the left finish", 3, func(t *testing.T, ctx ctxT) {
			var right probe
			start := time.Now()
			combine(ctx,
				after(10*tick, func(ctx ctxT) (int, error) {
					assert.False(t, abort.Requested(ctx))
					return 0, nil
				}),
				after(tick, failing(errLeft)),
				watch(&right, untilAborted[int]))
			right.ranOnce(t)
			assert.Equal(t, tick, right.stoppedAt.Load().Sub(start))
		})
	}
}

// discarders each run spec beside an operand that takes one tick and then makes spec unnecessary.
var discarders = map[string]func(ctx ctxT, spec fnT) error{
	"Let": func(ctx ctxT, spec fnT) error {
		_, _, _, err := specmv.Let(ctx, after(tick, value(1)), never, spec)
		return err
	},
	"Until": func(ctx ctxT, spec fnT) error {
		_, err := specmv.Until(ctx, []fnT{after(tick, value(1)), spec}, call, always)
		return err
	},
	"Until, stopped by a stolen item": func(ctx ctxT, spec fnT) error {
		_, err := specmv.Until(ctx, []fnT{after(tick/2, value(0)), after(tick, value(1)), spec}, call, func(v int) bool { return v == 1 })
		return err
	},
	"First": func(ctx ctxT, spec fnT) error {
		_, _, err := specmv.First(ctx, []fnT{value(0), after(tick, value(1)), spec}, find)
		return err
	},
	"Map":    failsBefore(loops["Map"]),
	"Reduce": failsBefore(loops["Reduce"]),
	"MapSeq": func(ctx ctxT, spec fnT) error {
		for _, err := range par.MapSeq(ctx, slices.Values([]fnT{after(tick, value(1)), spec}), call) {
			return err
		}
		return nil
	},
	"Or": func(ctx ctxT, spec fnT) error {
		_, err := plet.Or(ctx, after(tick, value(true)), func(ctx ctxT) (bool, error) {
			_, err := spec(ctx)
			return false, err
		})
		return err
	},
	"Plus": func(ctx ctxT, spec fnT) error {
		_, err := plet.Plus(ctx, func(_ ctxT, s *plet.Scope) (int, error) {
			plet.Bind(s, spec)
			time.Sleep(tick)
			return 0, nil
		})
		return err
	},
	"Plus, read only by a discarded binding": func(ctx ctxT, spec fnT) error {
		_, err := plet.Plus(ctx, func(_ ctxT, s *plet.Scope) (int, error) {
			v := plet.Bind(s, spec)
			plet.Bind(s, func(ctx ctxT) (int, error) {
				defer func() { _ = recover() }()
				return v.Get(ctx)
			})
			time.Sleep(tick)
			return 0, nil
		})
		return err
	},
}

// failsBefore returns a discarder that runs spec as an item of loop, to the right of an item that fails.
func failsBefore(loop func(ctxT, []fnT) error) func(ctxT, fnT) error {
	return func(ctx ctxT, spec fnT) error {
		if err := loop(ctx, []fnT{value(0), after(tick, failing(errLeft)), value(0), spec}); !errors.Is(err, errLeft) {
			return fmt.Errorf("the loop gave %v", err) //nolint:errorlint // it may be nil
		}
		return nil
	}
}

func TestPromise02DiscardedWork(t *testing.T) {
	for name, discard := range discarders {
		for what, c := range map[string]struct {
			spec    fnT
			dropped int64
		}{
			"error":  {failing(errRight), 0},
			"panic":  {panicking("spec"), 1},
			"Goexit": {exiting, 0},
			"panic of its future": {func(ctx ctxT) (int, error) {
				<-future.New(ctx, panicking("future")).Done()
				return 0, nil
			}, 1},
		} {
			bubble(t, name+"/"+what, func(t *testing.T) {
				var p probe
				stats := run(4, func(ctx ctxT) { require.NoError(t, discard(ctx, watch(&p, c.spec))) })
				p.ranOnce(t)
				assert.Equal(t, c.dropped, stats.DroppedPanics)
			})
		}
		onWorkers(t, name+"/its futures are aborted though it finished", 4, func(t *testing.T, ctx ctxT) {
			var f *future.Future[int]
			require.NoError(t, discard(ctx, func(ctx ctxT) (int, error) {
				f = future.Go(ctx, untilAborted[int])
				return 0, nil
			}))
			requireAborted(t, f)
		})
	}
}

func TestABindingIsKeptIfAnyOfManyGettersIs(t *testing.T) {
	for _, kept := range []int{-1, 0, 30, 99} {
		onWorkers(t, "", 2, func(t *testing.T, ctx ctxT) {
			var made *future.Future[int]
			_, _ = plet.Plus(ctx, func(ctx ctxT, s *plet.Scope) (int, error) {
				v := plet.Bind(s, func(ctx ctxT) (int, error) {
					made = future.Go(ctx, after(time.Hour, func(ctx ctxT) (int, error) { return 7, abort.Check(ctx) }))
					return 0, nil
				})
				var getters []*plet.Var[int]
				for range 100 {
					getters = append(getters, plet.Bind(s, func(ctx ctxT) (int, error) { return nest(ctx, 10, func(ctx ctxT) ctxT { return ctx }, v.Get) }))
				}
				if time.Sleep(tick); kept < 0 {
					return 0, nil
				}
				return getters[kept].Get(ctx)
			})
			_, err := made.Read(ctx)
			assert.Equal(t, kept >= 0, err == nil)
		})
	}
}

func TestABindingReadByAFailingCallIsKept(t *testing.T) {
	onWorkers(t, "", 2, func(t *testing.T, ctx ctxT) {
		var made *future.Future[int]
		_, _ = plet.Plus(ctx, func(ctx ctxT, s *plet.Scope) ([]int, error) {
			v := plet.Bind(s, func(ctx ctxT) (int, error) {
				made = future.Go(ctx, after(tick, func(ctx ctxT) (int, error) { return 7, abort.Check(ctx) }))
				return 0, nil
			})
			return future.All(ctx, func(ctx ctxT) (int, error) {
				_, _ = v.Get(ctx)
				return 0, errLeft
			})
		})
		assert.Equal(t, 7, read(t, made))
	})
}

func TestPromise03NothingRunsAfterReturn(t *testing.T) {
	slowToStop := func(ctx ctxT) (int, error) {
		<-ctx.Done()
		time.Sleep(tick)
		return 0, nil
	}
	for name, discard := range discarders {
		onWorkers(t, name, 4, func(t *testing.T, ctx ctxT) {
			var p probe
			require.NoError(t, discard(ctx, watch(&p, slowToStop)))
			p.ranOnce(t)
		})
	}
	for name, left := range map[string]fnT{"error": failing(errLeft), "panic": panicking("left"), "Goexit": exiting} {
		onWorkers(t, "after the left operand's "+name, 2, func(t *testing.T, ctx ctxT) {
			var p probe
			endsGoroutine(func() {
				defer func() { _ = recover() }()
				_, _, _ = plet.Args2(ctx, call, after(tick, left), watch(&p, slowToStop))
			})
			p.ranOnce(t)
		})
	}
}

func TestPromise04AndOr(t *testing.T) {
	type boolFn = func(ctxT) (bool, error)
	fails := func(err error) boolFn { return func(ctxT) (bool, error) { return true, err } }
	panics := func(ctxT) (bool, error) { panic("operand") }
	for name, op := range map[string]struct {
		fn       func(ctxT, ...boolFn) (bool, error)
		decisive bool
	}{"And": {plet.And, false}, "Or": {plet.Or, true}} {
		decides, abstains := value(op.decisive), value(!op.decisive)
		expect := func(t *testing.T, ctx ctxT, want bool, wantErr error, fns ...boolFn) {
			t.Helper()
			got, err := op.fn(ctx, fns...)
			assert.Equal(t, []any{want, wantErr}, []any{got, err})
		}
		atEveryWorkerCount(t, name, func(t *testing.T, ctx ctxT) {
			expect(t, ctx, !op.decisive, nil)
			expect(t, ctx, !op.decisive, nil, after(tick, abstains), abstains, abstains)
			expect(t, ctx, op.decisive, nil, fails(errLeft), after(tick, decides), fails(errRight))
			expect(t, ctx, false, errLeft, abstains, after(tick, fails(errLeft)), fails(errRight))
			expect(t, ctx, op.decisive, nil, after(tick, decides), panics)
			assert.PanicsWithValue(t, "operand", func() { _, _ = op.fn(ctx, fails(errLeft), panics, after(tick, decides)) })
		})
		for position := range 3 {
			onWorkers(t, name+" is decided from any position", 3, func(t *testing.T, ctx ctxT) {
				var losers probe
				fns := []boolFn{watch(&losers, untilAborted[bool]), watch(&losers, untilAborted[bool]), watch(&losers, untilAborted[bool])}
				fns[position] = after(tick, decides)
				expect(t, ctx, op.decisive, nil, fns...)
				assert.EqualValues(t, 2, losers.stops.Load())
			})
		}
		onWorkers(t, name+": a cancelled operand might have decided, so what follows it is discarded", 2, func(t *testing.T, ctx ctxT) {
			ctx, cancel := context.WithTimeout(ctx, tick)
			defer cancel()
			expect(t, ctx, false, context.DeadlineExceeded, untilAborted[bool], panics)
		})
		onWorkers(t, name+": an error aborts nothing", 2, func(t *testing.T, ctx ctxT) {
			expect(t, ctx, op.decisive, nil, after(tick, fails(errLeft)), after(2*tick, func(ctx ctxT) (bool, error) {
				return op.decisive, abort.Check(ctx)
			}))
		})
	}
}

func TestPromise05FuturesAndBindingsMayWaitForEachOther(t *testing.T) {
	atEveryWorkerCount(t, "a future waits for a later one", func(t *testing.T, ctx ctxT) {
		promise, resolve := future.NewPromise[int]()
		first := future.New(ctx, promise.Read)
		future.New(ctx, func(ctxT) (bool, error) { return resolve(7, nil), nil }) //tarai:ignore it answers through the promise
		v, err := first.Read(ctx)
		assert.Equal(t, []any{7, nil}, []any{v, err})
	})
	atEveryWorkerCount(t, "a chain of bindings", func(t *testing.T, ctx ctxT) {
		v, err := plet.Plus(ctx, func(ctx ctxT, s *plet.Scope) (int, error) {
			pair := plet.Bind2(s, func(ctxT) (int, string, error) { return 1, "one", nil })
			last := plet.Bind(s, func(ctx ctxT) (int, error) {
				n, name, err := pair.Get(ctx)
				return n + len(name), err
			})
			for range 100 {
				previous := last
				last = plet.Bind(s, func(ctx ctxT) (int, error) {
					n, err := previous.Get(ctx)
					return n + 1, err
				})
			}
			return last.Get(ctx)
		})
		assert.Equal(t, []any{104, nil}, []any{v, err})
	})
}

// path is search state with a trail: the choices made so far.
type path struct {
	trail  []int
	clones *probe
}

type pathMark path

func (p *path) Mark() pathMark  { return pathMark(*p) }
func (p *path) Undo(m pathMark) { p.trail = p.trail[:len(m.trail)] }
func (m pathMark) Clone() *path {
	m.clones.starts.Inc()
	return &path{append([]int(nil), m.trail...), m.clones}
}

func TestBacktrackCopiesOnlyWhenStolen(t *testing.T) {
	var choose func(ctx ctxT, p *path, digit int) (int, bool, error)
	choose = func(ctx context.Context, p *path, digit int) (int, bool, error) {
		if p.trail = append(p.trail, digit); len(p.trail) < 5 {
			return specmv.Backtrack(ctx, p, []int{0, 1, 2}, choose)
		}
		time.Sleep(tick)
		n := 0
		for _, d := range p.trail {
			n = 10*n + d
		}
		return n, n > 20000 && n%7 == 0, nil
	}
	for _, workers := range workerCounts {
		bubble(t, "", func(t *testing.T) {
			p := &path{clones: new(probe)}
			stats := run(workers, func(ctx ctxT) {
				n, found, err := specmv.Backtrack(ctx, p, []int{0, 1, 2}, choose)
				assert.Equal(t, []any{20020, true, nil}, []any{n, found, err})
			})
			assert.Empty(t, p.trail)
			clones := int64(p.clones.starts.Load())
			assert.LessOrEqual(t, clones, stats.Stolen)
			assert.Equal(t, workers > 1, clones > 0)
		})
	}
}
