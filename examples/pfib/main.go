// Pfib measures what forks cost on this machine. It times the Fibonacci function with each kind of fork, and
// then times creating and aborting futures. The functions that it times are in package fib.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/tarai/tarai/examples/pfib/fib"
	"github.com/tarai/tarai/examples/profiled"
	"github.com/tarai/tarai/sched"
)

type settings struct {
	n, cutoff, small, runs, futures, workers int
	files                                    profiled.Files
}

func main() {
	var s settings
	flag.IntVar(&s.n, "n", 45, "the Fibonacci number to compute with a cut-off")
	flag.IntVar(&s.cutoff, "cutoff", 33, "compute smaller numbers serially")
	flag.IntVar(&s.small, "small", 35, "the Fibonacci number to compute with no cut-off")
	flag.IntVar(&s.runs, "runs", 3, "how often to time each form")
	flag.IntVar(&s.futures, "futures", 100_000, "how many futures to make and abort")
	flag.IntVar(&s.workers, "workers", runtime.GOMAXPROCS(0), "how many tasks run at once")
	s.files.AddFlags(flag.CommandLine)
	flag.Parse()
	if err := report(context.Background(), os.Stdout, s); err != nil {
		fmt.Fprintln(os.Stderr, "pfib:", err)
		os.Exit(1)
	}
}

// A form is one way to compute a Fibonacci number.
type form struct {
	name    string
	workers int
	compute func(ctx context.Context, n int) (int, error)
}

func (f form) run(ctx context.Context, n int) (int, error) {
	return sched.Run(ctx, func(ctx context.Context) (int, error) { return f.compute(ctx, n) }, sched.Workers(f.workers))
}

// report runs all the measurements, and prints their tables.
func report(ctx context.Context, out io.Writer, s settings) error {
	if s.cutoff < 2 || s.runs < 1 || s.workers < 1 || min(s.n, s.small, s.futures) < 0 {
		return errors.New("-cutoff must be at least 2, -runs and -workers at least 1, and no number negative")
	}
	serial := form{"serial", 1, func(_ context.Context, n int) (int, error) { return fib.Serial(n), nil }}
	withCutoff := func(name string, fn func(context.Context, int, int) (int, error)) form {
		return form{name, s.workers, func(ctx context.Context, n int) (int, error) { return fn(ctx, n, s.cutoff) }}
	}
	forms := []form{serial, withCutoff("future.New", fib.Futures), withCutoff("specmv.Let", fib.Speculative), withCutoff("plet.Plus", fib.Plus)}
	if s.files != (profiled.Files{}) {
		return save(ctx, out, s, forms[1:])
	}
	if err := compare(ctx, out, fmt.Sprint("cut-off ", s.cutoff), s.n, s.runs, forms...); err != nil {
		return err
	}
	if err := compare(ctx, out, "a fork at every call", s.small, s.runs,
		serial, form{"plet.Args2", 1, fib.Args}, form{"plet.Args2", s.workers, fib.Args},
	); err != nil {
		return err
	}

	start := time.Now()
	stats, err := fib.MakeAndAbort(ctx, s.futures, sched.Workers(s.workers))
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "%d futures made and aborted in %v: %d before starting, %d while running\n",
		s.futures, rounded(time.Since(start)), stats.AbortedBeforeStart, stats.AbortedWhileRunning)
	return err
}

// save runs each form once, and saves a profile or a timeline of those runs.
func save(ctx context.Context, out io.Writer, s settings, forms []form) error {
	if err := s.files.Check(); err != nil {
		return err
	}
	_, err, unsaved := profiled.Run(ctx, s.files, func(ctx context.Context) (got int, err error) {
		for _, f := range forms {
			if got, err = f.run(ctx, s.n); err != nil {
				break
			}
			if _, err = fmt.Fprintf(out, "fib(%d) = %d through %s\n", s.n, got, f.name); err != nil {
				break
			}
		}
		return got, err
	})
	return errors.Join(err, unsaved)
}

// compare times the forms, and prints the speed-up of each over the first. It alternates among them, so that a
// period of load on the machine affects all of them alike.
func compare(ctx context.Context, out io.Writer, title string, n, runs int, forms ...form) error {
	want := fib.Expected(n)
	if _, err := fmt.Fprintf(out, "fib(%d) = %d, %s, %d runs\n", n, want, title, runs); err != nil {
		return err
	}
	times := make([][]time.Duration, len(forms))
	for range runs {
		for i, f := range forms {
			start := time.Now()
			got, err := f.run(ctx, n)
			if err != nil {
				return err
			}
			times[i] = append(times[i], time.Since(start))
			if got != want {
				return fmt.Errorf("%s gave fib(%d) = %d", f.name, n, got)
			}
		}
	}
	table := "form\tworkers\tmin\tmax\taverage\tspeed-up\n"
	for i, f := range forms {
		table += fmt.Sprintf("%s\t%d\t%v\t%v\t%v\t%.2f\n", f.name, f.workers,
			rounded(slices.Min(times[i])), rounded(slices.Max(times[i])), rounded(average(times[i])),
			float64(average(times[0]))/float64(average(times[i])))
	}
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	_, err := fmt.Fprintln(w, table)
	return errors.Join(err, w.Flush())
}

func average(times []time.Duration) (sum time.Duration) {
	for _, t := range times {
		sum += t
	}
	return sum / time.Duration(len(times))
}

func rounded(d time.Duration) time.Duration {
	if d >= 100*time.Millisecond {
		return d.Round(time.Millisecond)
	}
	return d.Round(10 * time.Microsecond)
}
