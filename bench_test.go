package tarai_test

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/examples/pfib/fib"
	"github.com/tarai/tarai/sched"
)

// A fibForm is one way to write a parallel fib. It is serial for n below cutoff.
type fibForm = func(ctx context.Context, n, cutoff int) (int, error)

var forms = []struct {
	name string
	fib  fibForm
}{
	{"future.New", fib.Futures},
	{"specmv.Let", fib.Speculative},
	{"plet.Plus", fib.Plus},
}

func serial(_ context.Context, n, _ int) (int, error) { return fib.Serial(n), nil }

// benchFib times one form of fib. It sets the number of workers itself, because the -cpu flag does not
// apply to the first run of a benchmark that uses b.Loop.
func benchFib(b *testing.B, name string, form fibForm, n, cutoff, workers int) {
	b.Run(fmt.Sprintf("%s/workers=%d", name, workers), func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			got, err := sched.Run(b.Context(), func(ctx context.Context) (int, error) {
				return form(ctx, n, cutoff)
			}, sched.Workers(workers))
			require.NoError(b, err)
			require.Equal(b, fib.Expected(n), got)
		}
	})
}

func BenchmarkCutoff(b *testing.B) {
	benchFib(b, "serial", serial, 45, 33, 1)
	for _, form := range forms {
		benchFib(b, form.name, form.fib, 45, 33, runtime.GOMAXPROCS(0))
	}
}

func BenchmarkNoCutoff(b *testing.B) {
	args := func(ctx context.Context, n, _ int) (int, error) { return fib.Args(ctx, n) }
	benchFib(b, "serial", serial, 30, 2, 1)
	for _, workers := range slices.Compact([]int{1, runtime.GOMAXPROCS(0)}) {
		benchFib(b, "plet.Args2", args, 30, 2, workers)
		for _, form := range forms {
			benchFib(b, form.name, form.fib, 30, 2, workers)
		}
	}
}

func BenchmarkMakeAndAbort(b *testing.B) {
	const futures = 100_000
	var running int64
	for b.Loop() {
		stats, err := fib.MakeAndAbort(b.Context(), futures)
		require.NoError(b, err)
		require.EqualValues(b, futures, stats.AbortedBeforeStart+stats.AbortedWhileRunning)
		running += stats.AbortedWhileRunning
	}
	b.ReportMetric(float64(running)/float64(b.N), "running/op")
}
