// Matmul shows that the schedule decides a program's space. It profiles a naive matrix
// product at growing sizes, and fits the growth of its peak under each policy.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"runtime"
	"runtime/metrics"
	"text/tabwriter"

	"github.com/tarai/tarai/profile"
	"github.com/tarai/tarai/sched"
)

type settings struct {
	largest, workers, check int
	profile                 string
}

// maxSize keeps the graph small enough to need no summaries, which would hide the vectors.
const maxSize = 80

func main() {
	var s settings
	flag.IntVar(&s.largest, "n", 40, "the largest size to profile")
	flag.IntVar(&s.workers, "workers", 4, "how many workers to simulate")
	flag.IntVar(&s.check, "check", 96, "the size at which to compare the serial peak with the live heap")
	flag.StringVar(&s.profile, "profile", "", "save the largest profile in `FILE`, for \"tarai profile\"")
	flag.Parse()
	if err := report(context.Background(), os.Stdout, s); err != nil {
		fmt.Fprintln(os.Stderr, "matmul:", err)
		os.Exit(1)
	}
}

var policies = []profile.Policy{profile.BreadthFirst, profile.DepthFirst, profile.WorkStealing}

func report(ctx context.Context, out io.Writer, s settings) error {
	if s.largest < 10 || s.largest > maxSize || s.check < 1 {
		return fmt.Errorf("-n must be from 10 to %d, and -check at least 1", maxSize)
	}
	table := "n"
	for _, policy := range policies {
		table += "\t" + policy.Name()
	}
	var sizes []float64
	peaks := make([][]float64, len(policies))
	for fifths := 2; fifths <= 5; fifths++ {
		n := s.largest * fifths / 5
		_, p, err := profile.Record(ctx, program(n, nil), profile.Limit(profile.MaxStrands))
		if err == nil && n == s.largest && s.profile != "" {
			err = p.WriteFile(s.profile)
		}
		if err != nil {
			return err
		}
		sizes, table = append(sizes, float64(n)), table+fmt.Sprint("\t\n", n)
		for i, policy := range policies {
			schedule, err := p.Simulate(policy, profile.Machine{Workers: s.workers})
			if err != nil {
				return err
			}
			peaks[i], table = append(peaks[i], float64(schedule.Peak)), table+fmt.Sprint("\t", schedule.Peak)
		}
	}
	table += "\t\nexponent"
	for i := range policies {
		table += fmt.Sprintf("\t%.2f", exponent(sizes, peaks[i]))
	}

	predicted, live, err := serialPeak(ctx, s.check)
	if err != nil {
		return err
	}
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	_, err = fmt.Fprintf(w, "Peak bytes on %d simulated workers:\n%s\t\n\n"+
		"Serial peak at n = %d: %d bytes predicted, %d live by the runtime's count (%+.1f%%)\n",
		s.workers, table, s.check, predicted, live, 100*(float64(predicted)/float64(live)-1))
	return errors.Join(err, w.Flush())
}

// exponent fits y = c·xᵏ by least squares on the logarithms, and returns k.
func exponent(xs, ys []float64) float64 {
	var n, sumX, sumY, sumXX, sumXY float64
	for i := range xs {
		x, y := math.Log(xs[i]), math.Log(ys[i])
		n, sumX, sumY, sumXX, sumXY = n+1, sumX+x, sumY+y, sumXX+x*x, sumXY+x*y
	}
	return (n*sumXY - sumX*sumY) / (n*sumXX - sumX*sumX)
}

// serialPeak returns the peak that a profile predicts for one worker, and the most that the
// collector finds live in an unrecorded run on one.
func serialPeak(ctx context.Context, n int) (predicted, live int64, err error) {
	liveHeap() // what pools hold outlives one collection
	before := liveHeap()
	measure := func() { live = max(live, liveHeap()-before) }
	if _, err = sched.Run(ctx, program(n, measure), sched.Workers(1)); err != nil {
		return 0, 0, err
	}
	_, p, err := profile.Record(ctx, program(n, nil))
	if err != nil {
		return 0, 0, err
	}
	schedule, err := p.Simulate(profile.DepthFirst, profile.Machine{Workers: 1})
	if err != nil {
		return 0, 0, err
	}
	return schedule.Peak, live, nil
}

func liveHeap() int64 {
	runtime.GC()
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}
