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

// contenderVar is the environment variable that makes this program run as a contender's process.
const contenderVar = "TARAI_BENCH_SERVE"

// These contenders are derived from a workload's variants.
const (
	plainTwice = "plain Go, twice at once"
	steals     = "Tarai's steals"
)

// allocsOf, before the name of a variant, names a contender that counts the allocations of that variant.
const allocsOf = "allocations of "

// serveTurns is the main function of a contender's process. Its arguments are VARIANT WORKLOAD SIZE GRAIN
// PROCESSORS. The native peers speak the same protocol, but take no VARIANT.
//
// Each line of input starts a turn, and gives its length in nanoseconds. The process repeats its job for at
// least that long. It then writes one line, with the measured value and the answer of every repetition.
func serveTurns(args []string, in io.Reader, out io.Writer) error {
	if len(args) == 3 && args[0] == lightClient {
		return sendLight(args[1], args[2], out)
	}
	if len(args) != 5 {
		return fmt.Errorf("%s is set, but the arguments are not a contender's", contenderVar)
	}
	var n, grain, procs int
	if _, err := fmt.Sscan(strings.Join(args[2:], " "), &n, &grain, &procs); err != nil {
		return err
	}
	runtime.GOMAXPROCS(procs)
	var turn time.Duration
	j, err := findJob(args[1], args[0], n, grain, &turn)
	if err != nil {
		return err
	}
	for lines := bufio.NewScanner(in); lines.Scan(); {
		ns, err := strconv.ParseInt(lines.Text(), 10, 64)
		if err != nil {
			return err
		}
		turn = time.Duration(ns)
		var reply []byte
		for began := time.Now(); reply == nil || time.Since(began) < turn; {
			m, answer, err := j.run(context.Background())
			if err != nil {
				return err
			}
			reply = fmt.Appendf(reply, "%d %d ", m.value, answer)
		}
		waitForCollector()
		if _, err := out.Write(append(reply, '\n')); err != nil {
			return err
		}
	}
	return nil
}

// waitForCollector waits for any garbage collection that is under way, which would otherwise continue into the
// next contender's turn. Turning the collector off waits without starting another collection, so the garbage
// that is left still counts towards this contender's next one.
func waitForCollector() { debug.SetGCPercent(debug.SetGCPercent(-1)) }

// findJob sets up the job of the named contender. While the job runs, turn holds the length of the turn.
func findJob(load, name string, n, grain int, turn *time.Duration) (job, error) {
	for _, w := range slices.Concat(peerLoads, otherLoads) {
		if w.name != load {
			continue
		}
		if f, ok := w.variant(name); ok {
			return f.setUp(n, grain), nil
		}
		if name == plainTwice {
			return atOnce(w.variants[0].setUp(n, grain), w.variants[0].setUp(n, grain), turn), nil
		}
		if f, ok := w.variant(tarai); ok && name == steals {
			return countSteals(f.setUp(n, grain)), nil
		}
		if f, ok := w.variant(strings.TrimPrefix(name, allocsOf)); ok {
			return countAllocs(f.setUp(n, grain)), nil
		}
	}
	return nil, fmt.Errorf("no contender %q in workload %q", name, load)
}

// atOnce runs two jobs that share nothing at the same time. It reports the time for one job at their joint
// rate, which is the time that a perfect scheduler would need on this machine. Short jobs are repeated for the
// length of the turn, so that the two overlap for nearly all of the time.
func atOnce(a, b job, turn *time.Duration) job {
	return func(ctx context.Context, m *meter) (int, error) {
		var (
			wg      sync.WaitGroup
			rates   [2]float64
			answers [2]int
			errs    [2]error
		)
		end := time.Now().Add(*turn)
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

// countSteals makes j report its number of steals in place of its time.
func countSteals(j job) job {
	return func(ctx context.Context, m *meter) (int, error) {
		var stats sched.Stats
		answer, err := sched.Run(ctx, func(ctx context.Context) (int, error) { return j(ctx, m) }, sched.WithStats(&stats))
		m.report(stats.Stolen)
		return answer, err
	}
}

// countAllocs makes j report its number of allocations in place of its time.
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
