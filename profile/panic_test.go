package profile_test

import (
	"context"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/future"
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

func TestGoexitStillEndsTheGoroutine(t *testing.T) {
	var wg sync.WaitGroup
	returned := false
	wg.Go(func() {
		_, _, _ = profile.Record(t.Context(), func(context.Context) (int, error) { runtime.Goexit(); return 0, nil })
		returned = true
	})
	wg.Wait()
	assert.False(t, returned)
}
