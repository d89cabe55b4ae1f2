package profile_test

import (
	"context"
	"runtime"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/internal/goid"
	"github.com/tarai/tarai/par"
	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/profile"
	"github.com/tarai/tarai/sched"
)

func explode(context.Context) (int, error) {
	work(3)
	panic(errLeaf)
}

var panicking = map[string]func(context.Context) (int, error){
	"at the top": explode,
	"in an operand": func(ctx context.Context) (int, error) {
		_, _, err := plet.Let2(ctx, leaf(0), explode)
		return 0, err
	},
	"in a loop": func(ctx context.Context) (int, error) {
		return 0, par.For(ctx, 1, func(ctx context.Context, _ int) error { _, err := explode(ctx); return err })
	},
	"in a future": func(ctx context.Context) (int, error) { return future.Go(ctx, explode).Read(ctx) },
	"in a future that nobody reads": func(ctx context.Context) (int, error) {
		<-future.Go(ctx, explode).Done()
		return 0, nil
	},
	"while blocking": func(ctx context.Context) (int, error) {
		work(3)
		sched.Blocking(ctx, func() { _, _ = explode(ctx) })
		return 0, nil
	},
}

func TestAProgramThatPanicsHasAProfileAndATimeline(t *testing.T) {
	for name, program := range panicking {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				_, p, recordErr := profile.Record(t.Context(), program)
				require.NoError(t, p.Check())
				assert.Equal(t, 3*ms, p.Totals().Work)
				_, timeline, traceErr := profile.Trace(t.Context(), program)
				assert.NotEmpty(t, timeline.Slices)

				for _, err := range []error{recordErr, traceErr} {
					var panicked *profile.PanicError
					require.ErrorAs(t, err, &panicked)
					require.ErrorIs(t, err, errLeaf)
					assert.Contains(t, panicked.Stack, "profile_test.explode")
				}
			})
		})
	}
}

func exit(context.Context) (int, error) {
	work(3)
	runtime.Goexit()
	return 0, nil
}

func TestAProgramThatCallsGoexitHasAProfileAndATimeline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, _ := abort.WithFlag(t.Context())
		for _, program := range []func(context.Context) (int, error){
			exit,
			func(ctx context.Context) (int, error) { _, b, err := plet.Let2(ctx, leaf(0), exit); return b, err },
			func(ctx context.Context) (int, error) { return future.Go(ctx, exit).Read(ctx) },
		} {
			_, p, err := profile.Record(ctx, program)
			require.ErrorIs(t, err, profile.ErrGoexit)
			require.NoError(t, p.Check())
			assert.Equal(t, 3*ms, p.Totals().Work)
			_, timeline, err := profile.Trace(t.Context(), program)
			require.ErrorIs(t, err, profile.ErrGoexit)
			assert.NotEmpty(t, timeline.Slices)
		}
	})
}

func TestAProgramStaysOnAGoroutineThatItMayNeed(t *testing.T) {
	assertStays := func(ctx context.Context) (int, error) {
		value, _, err := profile.Record(ctx, func(context.Context) (uintptr, error) { return goid.Get(), nil })
		assert.Equal(t, goid.Get(), value)
		return 0, err
	}
	_, err := sched.Run(t.Context(), func(ctx context.Context) (int, error) {
		detached, _ := abort.WithFlag(context.WithoutCancel(ctx))
		return assertStays(detached)
	})
	require.NoError(t, err)

	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	_, err = assertStays(t.Context())
	require.NoError(t, err)
}
