package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tarai/tarai/sched"
)

// serveVar, when set, makes this program a contender.
const serveVar = "TARAI_BENCH_SERVE"

// Contenders that are derived from a workload's forms.
const (
	twice  = "plain Go, twice at once"
	steals = "Tarai's steals"
)

// allocsOf, before the name of a form, makes a contender that counts its allocations.
const allocsOf = "allocations of "

// serve is a contender, with the arguments FORM WORKLOAD SIZE GRAIN PROCESSORS.
// For each line of input, a time in nanoseconds, it repeats its job for at least that
// long, and then writes one line with the measure and the answer of every repeat.
// The native programs do the same, without FORM.
func serve(args []string, in io.Reader, out io.Writer) error {
	if len(args) == 3 && args[0] == lightClient {
		return sendLight(args[1], args[2], out)
	}
	if len(args) != 5 {
		return fmt.Errorf("%s is set, but the arguments are not a contender's", serveVar)
	}
	var n, grain, procs int
	if _, err := fmt.Sscan(strings.Join(args[2:], " "), &n, &grain, &procs); err != nil {
		return err
	}
	runtime.GOMAXPROCS(procs)
	j, err := findJob(args[1], args[0], n, grain)
	if err != nil {
		return err
	}
	for lines := bufio.NewScanner(in); lines.Scan(); {
		turn, err := strconv.ParseInt(lines.Text(), 10, 64)
		if err != nil {
			return err
		}
		var reply []byte
		for began := time.Now(); reply == nil || time.Since(began) < time.Duration(turn); {
			m, answer, err := j.run(context.Background())
			if err != nil {
				return err
			}
			reply = fmt.Appendf(reply, "%d %d ", m.value, answer)
		}
		settle()
		if _, err := out.Write(append(reply, '\n')); err != nil {
			return err
		}
	}
	return nil
}

// settle waits out a collection that is under way, which would otherwise run on in the
// next contender's turn. Turning the collector off does that without starting another,
// so garbage that is left still counts towards this contender's next collection.
func settle() { debug.SetGCPercent(debug.SetGCPercent(-1)) }

func findJob(load, name string, n, grain int) (job, error) {
	for _, w := range slices.Concat(compared, probes) {
		if w.name != load {
			continue
		}
		if f, ok := w.form(name); ok {
			return f.setUp(n, grain), nil
		}
		if name == twice {
			return atOnce(w.forms[0].setUp(n, grain), w.forms[0].setUp(n, grain)), nil
		}
		if f, ok := w.form(tarai); ok && name == steals {
			return countSteals(f.setUp(n, grain)), nil
		}
		if f, ok := w.form(strings.TrimPrefix(name, allocsOf)); ok {
			return countAllocs(f.setUp(n, grain)), nil
		}
	}
	return nil, fmt.Errorf("no contender %q in workload %q", name, load)
}

// atOnce runs two jobs that share nothing, and reports the time for one at their joint
// rate, which is what a perfect scheduler would need on this machine. Short jobs are
// repeated, so that the two overlap for nearly all of the time.
func atOnce(a, b job) job {
	return func(ctx context.Context, m *meter) (int, error) {
		var (
			wg      sync.WaitGroup
			rates   [2]float64
			answers [2]int
			errs    [2]error
		)
		end := time.Now().Add(15 * time.Millisecond)
		for i, j := range []job{a, b} {
			wg.Go(func() {
				var runs, took int64
				for errs[i] == nil && (runs == 0 || time.Now().Before(end)) {
					var one meter
					one, answers[i], errs[i] = j.run(ctx)
					runs, took = runs+1, took+one.value
				}
				rates[i] = float64(runs) / float64(took)
			})
		}
		wg.Wait()
		m.report(int64(1 / (rates[0] + rates[1])))
		if answers[0] != answers[1] {
			return 0, fmt.Errorf("two runs answered %d and %d", answers[0], answers[1])
		}
		return answers[0], errors.Join(errs[:]...)
	}
}

func countSteals(j job) job {
	return func(ctx context.Context, m *meter) (int, error) {
		var stats sched.Stats
		answer, err := sched.Run(ctx, func(ctx context.Context) (int, error) { return j(ctx, m) }, sched.WithStats(&stats))
		m.report(stats.Stolen)
		return answer, err
	}
}

func countAllocs(j job) job {
	var before, after runtime.MemStats
	return func(ctx context.Context, m *meter) (int, error) {
		runtime.ReadMemStats(&before)
		answer, err := j(ctx, m)
		runtime.ReadMemStats(&after)
		m.report(int64(after.Mallocs - before.Mallocs))
		return answer, err
	}
}
