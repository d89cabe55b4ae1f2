// Matmul shows that the order in which tasks run decides how much memory a parallel program needs.
//
// First it profiles a naive matrix product at several sizes, and estimates how fast the peak memory grows under
// each scheduling policy. Then it runs one product under each real schedule, and prints the peak that the
// garbage collector measures next to the profiler's prediction. The peaks do not include the two input matrices.
//
// The parallel program is in multiply.go. The other files measure it.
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
	"slices"
	"text/tabwriter"

	"github.com/tarai/tarai/profile"
	"github.com/tarai/tarai/sched"
)

type settings struct {
	largest, workers, runs int
	profile                string

	// These describe the product that is measured.
	rows, check, side int
	afterTerm         func()
}

const (
	// maxSize keeps the recorded graph small enough that the profiler summarizes no part of it. A summary would
	// hide the vectors of terms.
	maxSize = 80
	// maxCheck keeps the breadth-first run within about half a gigabyte.
	maxCheck = 512
)

func main() {
	// Gosched after each term makes all workers advance at the same rate, as simulated workers do, even if there
	// are more workers than processors. The measured product has few dot products and long vectors, so that the
	// vectors decide its peak. A 64×64 block takes 32 KiB, which makes the scheduler's own objects negligible.
	s := settings{afterTerm: runtime.Gosched, rows: 6, side: 64}
	flag.IntVar(&s.largest, "n", 40, "the largest size to profile")
	flag.IntVar(&s.workers, "workers", 4, "how many workers to simulate and to run")
	flag.IntVar(&s.check, "check", 64, "the length of a dot product in the product that is measured")
	flag.IntVar(&s.runs, "runs", 5, "how many times to predict and measure each peak")
	flag.StringVar(&s.profile, "profile", "", "save the largest profile in `FILE`, for \"tarai profile\"")
	flag.Parse()
	if err := report(context.Background(), os.Stdout, s); err != nil {
		fmt.Fprintln(os.Stderr, "matmul:", err)
		os.Exit(1)
	}
}

// schedules pairs each real schedule with the policy that simulates it.
var schedules = []struct {
	real   sched.Schedule
	policy profile.Policy
}{
	{sched.BreadthFirst, profile.BreadthFirst},
	{sched.DepthFirst, profile.DepthFirst},
	{sched.WorkStealing, profile.WorkStealing},
}

func report(ctx context.Context, out io.Writer, s settings) error {
	if s.largest < 10 || s.largest > maxSize || s.check < 1 || s.check > maxCheck || s.runs < 1 {
		return fmt.Errorf("-n must be from 10 to %d, -check from 1 to %d, and -runs at least 1", maxSize, maxCheck)
	}
	growth, err := growthTable(ctx, s)
	if err != nil {
		return err
	}
	comparisons, err := compare(ctx, s)
	if err != nil {
		return err
	}
	table := "schedule\tpredicted\tmeasured\terror\t\n"
	for i, c := range comparisons {
		table += fmt.Sprintf("%v\t%d\t%d\t%+.1f%%\t\n", schedules[i].real, c.predicted, c.measured, 100*(float64(c.predicted)/float64(c.measured)-1))
	}
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	_, err = fmt.Fprintf(w, "Predicted peak bytes of an n×n product on %d workers:\n%s\n"+
		"Peak bytes of a %d×%d by %[4]d×%[3]d product of %[5]d×%[5]d blocks on %[1]d workers, measured by the collector:\n%[6]s",
		s.workers, growth, s.rows, s.check, s.side, table)
	return errors.Join(err, w.Flush())
}

// predict records a profile of p, and returns the profile and the predicted peak under each schedule.
func predict(ctx context.Context, p product, workers int) (*profile.Profile, []int64, error) {
	_, recorded, err := profile.Record(ctx, p.multiply, profile.Limit(profile.MaxStrands), profile.WithoutElision())
	if err != nil {
		return nil, nil, err
	}
	var peaks []int64
	for _, s := range schedules {
		simulated, err := recorded.Simulate(s.policy, profile.Machine{Workers: workers})
		if err != nil {
			return nil, nil, err
		}
		peaks = append(peaks, simulated.Peak)
	}
	return recorded, peaks, nil
}

// growthTable formats the predicted peaks at four sizes n, and for each policy the exponent k for which the peak
// grows as nᵏ.
func growthTable(ctx context.Context, s settings) (string, error) {
	table := "n"
	for _, s := range schedules {
		table += "\t" + s.policy.Name()
	}
	var sizes []float64
	series := make([][]float64, len(schedules))
	for fifths := 2; fifths <= 5; fifths++ {
		n := s.largest * fifths / 5
		recorded, peaks, err := predict(ctx, newProduct(n, n, 2), s.workers)
		if err == nil && n == s.largest && s.profile != "" {
			err = recorded.WriteFile(s.profile)
		}
		if err != nil {
			return "", err
		}
		sizes, table = append(sizes, float64(n)), table+fmt.Sprint("\t\n", n)
		for i, peak := range peaks {
			series[i], table = append(series[i], float64(peak)), table+fmt.Sprint("\t", peak)
		}
	}
	table += "\t\nexponent"
	for _, peaks := range series {
		table += fmt.Sprintf("\t%.2f", exponent(sizes, peaks))
	}
	return table + "\t\n", nil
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

// A comparison is the predicted and the measured peak of one schedule, in bytes.
type comparison struct{ predicted, measured int64 }

// compare returns a comparison for each schedule. It uses medians, because recordings and runs vary.
func compare(ctx context.Context, s settings) ([]comparison, error) {
	p := newProduct(s.rows, s.check, s.side)
	p.afterTerm = s.afterTerm
	predicted, measured := make([][]int64, len(schedules)), make([][]int64, len(schedules))
	for range s.runs {
		_, predictions, err := predict(ctx, p, s.workers)
		if err != nil {
			return nil, err
		}
		for i, schedule := range schedules {
			bytes, err := peak(ctx, p, sched.WithSchedule(schedule.real), sched.Workers(s.workers))
			if err != nil {
				return nil, err
			}
			predicted[i], measured[i] = append(predicted[i], predictions[i]), append(measured[i], bytes)
		}
	}
	var comparisons []comparison
	for i := range schedules {
		comparisons = append(comparisons, comparison{median(predicted[i]), median(measured[i])})
	}
	return comparisons, nil
}

func median(xs []int64) int64 { return slices.Sorted(slices.Values(xs))[len(xs)/2] }
