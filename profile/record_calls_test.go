package profile_test

import (
	"context"
	"runtime"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/profile"
	"github.com/tarai/tarai/sched"
	"github.com/tarai/tarai/specmv"
)

func leafOn(ctx context.Context, _, n int) (int, error) { return leafOf(ctx, n) }
func leafOf10(ctx context.Context, _ int) (int, error)  { return leafOf(ctx, 10) }
func sum(a, b int) int                                  { return a + b }

func findOn(ctx context.Context, wanted, n int) (int, bool, error) {
	_, err := leafOf(ctx, n)
	return n, n == wanted, err
}

// emptyForks calls each of emptyForkCalls the given number of times, with operands that do nothing. It returns
// the line of the first call.
func emptyForks(ctx context.Context, times int) (line int) {
	one := func(context.Context, int) (int, error) { return 1, nil }
	oneOn := func(context.Context, int, int) (int, error) { return 1, nil }
	miss := func(context.Context, int, int) (int, bool, error) { return 0, false, nil }
	_, _, line, _ = runtime.Caller(0)
	for range times {
		must2(plet.Args2(ctx, one, 1, 2))
		must(plet.Fold(ctx, 0, []int{1, 2}, oneOn, sum))
		_, _, _, _ = specmv.LetOn(ctx, 0, one, func(int) bool { return true }, one)
		must2(specmv.FirstOn(ctx, 0, []int{1, 2}, miss))
		must(specmv.UntilOn(ctx, 0, []int{1, 2}, oneOn, func(int) bool { return false }))
	}
	return line + 2
}

var emptyForkCalls = []string{"plet.Args2", "plet.Fold", "specmv.LetOn", "specmv.FirstOn", "specmv.UntilOn"}

func TestEveryFineGrainedForkIsRecordedAtItsLine(t *testing.T) {
	times := sized(300, 100)
	for name, choose := range map[string]func(outer, given context.Context) context.Context{
		"the context that is given": func(_, given context.Context) context.Context { return given },
		"a wrapped context":         func(_, given context.Context) context.Context { return context.WithValue(given, valueKey{}, 0) },
		"the context from outside":  func(outer, _ context.Context) context.Context { return outer },
		"the background context":    func(_, _ context.Context) context.Context { return context.Background() },
	} {
		t.Run(name, func(t *testing.T) {
			var p *profile.Profile
			var line int
			var stats sched.Stats
			synctest.Test(t, func(t *testing.T) {
				_, err := sched.Run(t.Context(), func(outer context.Context) (_ int, err error) {
					emptyForks(outer, times) // so that forks are being elided when Record is called
					line, p, err = profile.Record(outer, func(ctx context.Context) (int, error) {
						return emptyForks(choose(outer, ctx), times), nil
					})
					return 0, err
				}, sched.Workers(1), sched.WithStats(&stats))
				require.NoError(t, err)
			})
			assert.Greater(t, stats.Elided, int64(times))
			require.NoError(t, p.Check())
			require.Len(t, p.Sites, 1+len(emptyForkCalls))
			for i, site := range p.Sites[1:] {
				assert.Equal(t, []any{emptyForkCalls[i], line + i, int64(times)}, []any{site.Call, site.Line, site.Calls})
				assert.Contains(t, site.Function, "emptyForks")
			}
		})
	}
}
