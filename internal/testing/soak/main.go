// Command soak runs random programs for a long time, and checks that each gives its serial result. It cancels
// a third of them at random moments. It stops after a given number of forks or a given time.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/tarai/tarai/internal/testing/program"
)

func main() {
	forks := flag.Int64("forks", 1_000_000_000, "stop after this many forks; 0 for no limit")
	duration := flag.Duration("for", 0, "stop after this long; 0 for no limit")
	seed := flag.Uint64("seed", 1, "the seed of the first program")
	flag.Parse()
	if err := soak(*seed, *forks, *duration); err != nil {
		fmt.Fprintln(os.Stderr, "soak:", err)
		os.Exit(1)
	}
}

func soak(first uint64, forks int64, duration time.Duration) error {
	var total program.Report
	start, shown, goroutines := time.Now(), time.Now(), runtime.NumGoroutine()
	seed := first
	show := func() {
		fmt.Printf("%v: %d programs, %d forks, %d elided, %d steals, %d aborted before starting and %d while running\n",
			time.Since(start).Round(time.Second), seed-first, total.Forks, total.Elided, total.Stolen, total.AbortedBeforeStart, total.AbortedWhileRunning)
		shown = time.Now()
	}
	for ; (forks == 0 || total.Forks < forks) && (duration == 0 || time.Since(start) < duration); seed++ {
		report, err := runOne(seed)
		if err != nil {
			return fmt.Errorf("seed %d: %w", seed, err)
		}
		if total.Add(report); time.Since(shown) > 10*time.Second {
			show()
		}
	}
	show()
	for end := time.Now(); runtime.NumGoroutine() > goroutines; time.Sleep(time.Millisecond) {
		if time.Since(end) > 5*time.Second {
			return errors.New("goroutines were left behind")
		}
	}
	fmt.Println("no failures")
	return nil
}

// runOne generates and checks the program for a seed. It crashes with all stacks if the program hangs.
func runOne(seed uint64) (program.Report, error) {
	rng := rand.New(rand.NewPCG(seed, 0))
	schedule := program.Schedules[seed%uint64(len(program.Schedules))]
	p := program.Generate(rng.IntN, program.Limits{Nodes: 2 + rng.IntN(200), Burst: 22, Padding: 2000, Rehearsals: 20}.For(schedule))
	defer time.AfterFunc(time.Minute, func() {
		debug.SetTraceback("all")
		panic(fmt.Sprintf("seed %d hangs: %v", seed, p))
	}).Stop()

	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	if rng.IntN(3) == 0 {
		defer time.AfterFunc(time.Duration(rng.IntN(300))*time.Microsecond, cancel).Stop()
	}
	report, err := p.Check(ctx, schedule, []int{-1, 0, 1, 2, 3, 8, 64}[rng.IntN(7)])
	if err != nil {
		err = fmt.Errorf("%v schedule: %w in %v", schedule, err, p)
	}
	return report, err
}
