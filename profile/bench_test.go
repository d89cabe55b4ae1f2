package profile_test

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/examples/pfib/fib"
	"github.com/tarai/tarai/examples/waterfall/book"
	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/internal/testing/calm"
	"github.com/tarai/tarai/par"
	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/profile"
	"github.com/tarai/tarai/sched"
	"github.com/tarai/tarai/specmv"
)

// Each iteration of these benchmarks is a round in which the variants take turns. The benchmarks report the
// medians of the rounds, so give them -benchtime 21x or more.

// A subject is a program to be profiled.
type subject = func(context.Context) (int, error)

func median(xs []float64) float64 { return slices.Sorted(slices.Values(xs))[len(xs)/2] }

func timeOn(b *testing.B, procs int, fn subject) float64 {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(procs))
	began := time.Now()
	_, err := sched.Run(b.Context(), fn, sched.Workers(procs))
	require.NoError(b, err)
	return float64(time.Since(began))
}

// queens counts solutions, with a fork for each choice in the first rows.
func queens(ctx context.Context, all, columns, left, right uint32, forks int) (count int, err error) {
	if columns == all {
		return 1, nil
	}
	var choices []uint32
	for free := all &^ (columns | left | right); free != 0; free &= free - 1 {
		if q := free & -free; forks > 0 {
			choices = append(choices, q)
		} else {
			count += must(queens(ctx, all, columns|q, (left|q)<<1, (right|q)>>1, 0))
		}
	}
	if forks > 0 {
		count, err = forkQueens(ctx, choices, all, columns, left, right, forks-1)
	}
	return count, err
}

func forkQueens(ctx context.Context, choices []uint32, all, columns, left, right uint32, forks int) (count int, err error) {
	counts, err := par.Map(ctx, choices, func(ctx context.Context, q uint32) (int, error) {
		return queens(ctx, all, columns|q, (left|q)<<1, (right|q)>>1, forks)
	})
	for _, n := range counts {
		count += n
	}
	return count, err
}

func proving(_ *testing.B, name string) subject {
	return func(ctx context.Context) (int, error) {
		return 0, book.Run(ctx, "../examples/waterfall/books/"+name+".lisp", book.Options{}, func(book.Report) {})
	}
}

// BenchmarkPrediction compares the speed-up that a profile predicts for two workers with the measured speed-up
// of two processors over one. It uses only the rounds in which the machine is otherwise idle.
func BenchmarkPrediction(b *testing.B) {
	unsorted := shuffled(1 << 21)
	for _, c := range []struct {
		name string
		fn   subject
	}{
		{"fib", func(ctx context.Context) (int, error) { return fib.Speculative(ctx, 36, 20) }},
		{"fib without a cut-off", func(ctx context.Context) (int, error) { return fib.Args(ctx, 29) }},
		{"queens", func(ctx context.Context) (int, error) { return queens(ctx, 1<<13-1, 0, 0, 0, 3) }},
		{"sort", func(ctx context.Context) (int, error) { return 0, par.Sort(ctx, slices.Clone(unsorted)) }},
		{"half serial", func(ctx context.Context) (int, error) {
			serial := fib.Serial(35)
			parallel, err := fib.Speculative(ctx, 35, 20)
			return serial + parallel, err
		}},
		{"waterfall countdown", proving(b, "countdown")},
		{"waterfall machine", proving(b, "machine")},
	} {
		b.Run(c.name, func(b *testing.B) {
			_, p, err := profile.Record(b.Context(), c.fn)
			require.NoError(b, err)
			s, err := p.Simulate(profile.Default, profile.Machine{Workers: 2, Steal: profile.TypicalSteal})
			require.NoError(b, err)
			var measured []float64
			disturbed := 0
			for b.Loop() {
				var speedup float64
				runtime.GC()
				if !calm.Round(func() { speedup = timeOn(b, 1, c.fn) / timeOn(b, 2, c.fn) }) {
					disturbed++
				}
				measured = append(measured, speedup)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(s.Speedup, "predicted")
			b.ReportMetric(median(measured), "measured")
			b.ReportMetric(float64(disturbed), "disturbed")
		})
	}
}

// spinner returns a function that computes for about five microseconds.
func spinner() func() int {
	spin := func(steps int) (x int) {
		for i := range steps {
			x = x*31 + i
		}
		return x
	}
	fastest := time.Hour
	for range 100 {
		began := time.Now()
		spin(100_000)
		fastest = min(fastest, time.Since(began))
	}
	steps := int(100_000 * 5 * time.Microsecond / fastest)
	return func() int { return spin(steps) }
}

// BenchmarkRecording times Record against the same program on one worker, and on two.
// Only the leaves compute, for five microseconds each.
func BenchmarkRecording(b *testing.B) {
	const leaves = 1 << 14
	spin := spinner()
	var tree, speculation, futures func(ctx context.Context, n int) (int, error)
	tree = func(ctx context.Context, n int) (int, error) {
		if n == 1 {
			return spin(), nil
		}
		x, y, err := plet.Args2(ctx, tree, n/2, n/2)
		return x + y, err
	}
	speculation = func(ctx context.Context, n int) (int, error) {
		if n == 1 {
			return spin(), nil
		}
		half := func(ctx context.Context) (int, error) { return speculation(ctx, n/2) }
		x, _, _, err := specmv.Let(ctx, half, func(int) bool { return n != 16 }, half)
		return x, err
	}
	futures = func(ctx context.Context, n int) (int, error) {
		if n == 1 {
			return spin(), nil
		}
		f := future.New(ctx, func(ctx context.Context) (int, error) { return futures(ctx, n/2) })
		return must(futures(ctx, n/2)) + must(f.Read(ctx)), nil
	}
	mapOf := func(item func() any) subject {
		return func(ctx context.Context) (int, error) {
			_, err := par.Map(ctx, make([]int, leaves), func(context.Context, int) (any, error) { return item(), nil })
			return 0, err
		}
	}
	for _, c := range []struct {
		name string
		fn   subject
	}{
		{"Args2", func(ctx context.Context) (int, error) { return tree(ctx, leaves) }},
		{"futures", func(ctx context.Context) (int, error) { return futures(ctx, leaves) }},
		{"wasted speculation", func(ctx context.Context) (int, error) { return speculation(ctx, 2*leaves) }},
		{"Map to slices", mapOf(func() any { spin(); return make([]byte, 256) })},
		{"Map that only builds lists", mapOf(func() any { return list(100) })},
	} {
		b.Run(c.name, func(b *testing.B) {
			var overOne, overTwo []float64
			for b.Loop() {
				one, two := timeOn(b, 1, c.fn), timeOn(b, 2, c.fn)
				began := time.Now()
				_, _, err := profile.Record(b.Context(), c.fn)
				require.NoError(b, err)
				recorded := float64(time.Since(began))
				overOne, overTwo = append(overOne, recorded/one), append(overTwo, recorded/two)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(overOne), "x-one-worker")
			b.ReportMetric(median(overTwo), "x-two-workers")
		})
	}
}

// BenchmarkWork compares the work in the profile of a fine-grained program with its measured time on one
// worker.
func BenchmarkWork(b *testing.B) {
	for size := range 3 {
		for _, c := range append(fineGrainedPrograms(size), namedSubject{"futures", on(tinyFutures, 16+3*size)}) {
			b.Run(fmt.Sprintf("%s/size=%d", c.name, size), func(b *testing.B) {
				var times, works, slowdowns, parallelisms []float64
				shapes := map[int]bool{}
				for b.Loop() {
					runtime.GC()
					unrecorded := timeOn(b, 1, c.fn)
					runtime.GC()
					began := time.Now()
					_, p, err := profile.Record(b.Context(), c.fn)
					require.NoError(b, err)
					slowdowns = append(slowdowns, float64(time.Since(began))/unrecorded)
					totals := p.Totals()
					times, works = append(times, unrecorded), append(works, float64(totals.Work)/unrecorded)
					parallelisms, shapes[len(p.Strands)] = append(parallelisms, totals.Parallelism()), true
				}
				b.ReportMetric(median(times), "ns/op")
				b.ReportMetric(median(works), "work/time")
				b.ReportMetric(median(slowdowns), "x-to-record")
				b.ReportMetric(median(parallelisms), "parallelism")
				b.ReportMetric(float64(len(shapes)), "shapes")
			})
		}
	}
}
