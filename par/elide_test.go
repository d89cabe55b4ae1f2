package par_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/par"
	"github.com/tarai/tarai/sched"
)

const calls = 2000

// fineGrained makes many calls as the items of a loop, and returns how many forks were elided. The clock of
// a bubble stands still, so all work there is fine-grained.
func fineGrained(t *testing.T, workers int, call func(t *testing.T, ctx context.Context, i int)) int64 {
	t.Helper()
	var stats sched.Stats
	synctest.Test(t, func(t *testing.T) {
		_, err := sched.Run(context.Background(), func(ctx context.Context) (int, error) {
			return 0, par.For(ctx, calls, func(ctx context.Context, i int) error { call(t, ctx, i); return nil })
		}, sched.Workers(workers), sched.WithStats(&stats))
		require.NoError(t, err)
	})
	return stats.Elided
}

// script says what the items of one small loop do.
type script struct{ n, failAt, interruptAt int }

func newScript(seed int) script {
	rng := rand.New(rand.NewPCG(1, uint64(seed)))
	return script{n: rng.IntN(20), failAt: rng.IntN(60), interruptAt: rng.IntN(100)}
}

func (s script) item(ctx context.Context, i int) error {
	if i == s.interruptAt { // any abort in the tree ends a permit, so the rest of the loop is published
		_, flag := abort.WithFlag(ctx)
		flag.Raise()
	}
	if i >= s.failAt {
		return failedAt(i)
	}
	return nil
}

// serially returns the items that succeed, and the loop's error.
func (s script) serially() ([]int, error) {
	if s.failAt < s.n {
		return upTo(s.failAt), failedAt(s.failAt)
	}
	return upTo(s.n), nil
}

func TestElidedLoopsGiveTheSerialAnswer(t *testing.T) {
	for name, check := range map[string]func(t *testing.T, ctx context.Context, s script){
		"For": func(t *testing.T, ctx context.Context, s script) {
			want, wantErr := s.serially()
			runs := make([]int, s.n)
			assert.Equal(t, wantErr, par.For(ctx, s.n, func(ctx context.Context, i int) error { runs[i]++; return s.item(ctx, i) }))
			assert.Equal(t, slices.Repeat([]int{1}, len(want)), runs[:len(want)])
		},
		"Map": func(t *testing.T, ctx context.Context, s script) {
			want, wantErr := s.serially()
			got, err := par.Map(ctx, upTo(s.n), func(ctx context.Context, i int) (int, error) { return i, s.item(ctx, i) })
			assert.Equal(t, []any{want, wantErr}, []any{got[:cap(got)], err})
		},
		"Filter": func(t *testing.T, ctx context.Context, s script) {
			want, wantErr := s.serially()
			got, err := par.Filter(ctx, upTo(s.n), func(ctx context.Context, i int) (bool, error) { return i%3 != 1, s.item(ctx, i) })
			assert.Equal(t, []any{slices.DeleteFunc(want, func(i int) bool { return i%3 == 1 }), wantErr}, []any{got, err})
		},
		"Reduce": func(t *testing.T, ctx context.Context, s script) {
			want, wantErr := "", error(nil)
			if _, wantErr = s.serially(); wantErr == nil {
				want = bracketed(upTo(s.n))
			}
			got, err := par.Reduce(ctx, upTo(s.n), func(ctx context.Context, run []int) (_ string, err error) {
				if len(run) > 0 {
					err = s.item(ctx, run[0])
				}
				return fmt.Sprint(run), err
			}, bracket)
			assert.Equal(t, []any{want, wantErr}, []any{got, err})
		},
	} {
		t.Run(name, func(t *testing.T) {
			plain := func(t *testing.T, ctx context.Context, i int) { check(t, ctx, newScript(i)) }
			assert.Greater(t, fineGrained(t, 1, plain), int64(calls))
			fineGrained(t, 2, plain)
		})
		t.Run(name+" under a wrapped context", func(t *testing.T) {
			assert.Greater(t, fineGrained(t, 1, func(t *testing.T, ctx context.Context, i int) {
				check(t, context.WithValue(ctx, script{}, i), newScript(i))
			}), int64(calls))
		})
	}
}

func TestAPanicLeavesAnElidedLoopWhole(t *testing.T) {
	assert.Greater(t, fineGrained(t, 1, func(t *testing.T, ctx context.Context, call int) {
		ran, last := 0, 9
		if call%50 == 49 {
			last = 4
		}
		defer func() { assert.Equal(t, []any{last + 1, last == 4}, []any{ran, recover() == failedAt(4)}) }()
		assert.NoError(t, par.For(ctx, 10, func(_ context.Context, i int) error {
			if ran++; i == 4 && last == 4 {
				panic(failedAt(i))
			}
			return nil
		}))
	}), int64(calls))
}

func TestALongLoopSpreadsStraightAfterShortOnesWereElided(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var stats sched.Stats
		began := time.Now()
		_, err := sched.Run(t.Context(), func(ctx context.Context) (_ int, err error) {
			for call := 0; call <= calls && err == nil; call++ {
				n := 10
				if call == calls {
					n = 100_000
				}
				err = par.For(ctx, n, func(_ context.Context, i int) error {
					if i == 20 || i == 21 {
						time.Sleep(time.Second)
					}
					return nil
				})
			}
			return 0, err
		}, sched.Workers(2), sched.WithStats(&stats))
		require.NoError(t, err)
		assert.Equal(t, time.Second, time.Since(began))
		assert.Positive(t, stats.Elided)
	})
}

func bracket(a, b string) string { return "(" + a + b + ")" }

// bracketed shows where Reduce splits a short slice.
func bracketed(xs []int) string {
	if len(xs) <= 1 {
		return fmt.Sprint(xs)
	}
	return bracket(bracketed(xs[:len(xs)/2]), bracketed(xs[len(xs)/2:]))
}

func TestAnElidedLoopStopsAtTheItemDuringWhichItIsCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancelCause(t.Context())
		var stats sched.Stats
		ran := 0
		_, err := sched.Run(ctx, func(ctx context.Context) (int, error) {
			return 0, par.For(ctx, 10_000, func(ctx context.Context, _ int) error {
				return par.For(ctx, 10, func(context.Context, int) error {
					if ran++; ran == 50_005 {
						cancel(failedAt(0))
					}
					return nil
				})
			})
		}, sched.Workers(1), sched.WithStats(&stats))
		assert.Equal(t, []any{failedAt(0), 50_005}, []any{err, ran})
		assert.Positive(t, stats.Elided)
	})
}

// machineFunction returns the entry of the compiled function that holds its caller's code.
//
//go:noinline
func machineFunction() uintptr {
	var pcs [1]uintptr
	runtime.Callers(2, pcs[:])
	return runtime.FuncForPC(pcs[0] - 1).Entry()
}

func TestAnElidedLoopsBodyIsInlinedIntoItsCaller(t *testing.T) {
	here := machineFunction()
	if isHere := func() bool { return machineFunction() == here }; !isHere() || testing.CoverMode() != "" {
		t.Skip("this build does not inline as usual")
	}
	xs := upTo(3)
	for name, isInlined := range map[string]func(context.Context) bool{
		"For": func(ctx context.Context) bool {
			at := make([]uintptr, len(xs))
			_ = par.For(ctx, len(xs), func(_ context.Context, i int) error { at[i] = machineFunction(); return nil })
			return at[0] == machineFunction()
		},
		"Map": func(ctx context.Context) bool {
			at, _ := par.Map(ctx, xs, func(context.Context, int) (uintptr, error) { return machineFunction(), nil })
			return at[0] == machineFunction()
		},
		"Filter": func(ctx context.Context) bool {
			here := machineFunction()
			kept, _ := par.Filter(ctx, xs, func(context.Context, int) (bool, error) { return machineFunction() == here, nil })
			return len(kept) > 0
		},
	} {
		inlined := false
		fineGrained(t, 1, func(_ *testing.T, ctx context.Context, _ int) { inlined = isInlined(ctx) || inlined })
		assert.True(t, inlined, name)
	}
}
