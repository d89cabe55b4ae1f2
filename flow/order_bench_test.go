//go:build unix

package flow_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/flow"
	"github.com/tarai/tarai/flow/recipe"
)

// BenchmarkUnevenPipelines runs three stages for each of some samples, whose times are log-normal. The commands
// only sleep, so the number of cores need not be the machine's.
//
// Each round runs the samples twice. The first run has an empty journal and inputs of one size, so it knows
// nothing of the times, and takes each stage's samples as they come. The second has the first one's times.
func BenchmarkUnevenPipelines(b *testing.B) {
	for _, cores := range []int{2, 8} {
		b.Run(fmt.Sprint("flow/cores=", cores), func(b *testing.B) { compareOrders(b, cores, runUnevenFlow) })
		b.Run(fmt.Sprint("recipe/cores=", cores), func(b *testing.B) { compareOrders(b, cores, runUnevenRecipe) })
	}
}

const unevenStages = 3

// compareOrders calls run in a folder with a file for each sample. The file holds the seconds for each stage.
func compareOrders(b *testing.B, cores int, run func(b *testing.B, samples []string, cores int)) {
	r := rand.New(rand.NewPCG(1, 1))
	var took [2]time.Duration
	var bound float64
	for b.Loop() {
		b.Chdir(b.TempDir())
		samples, seconds := make([]string, 3*cores), make([]float64, 3*cores)
		var work, longest float64
		for i := range samples {
			samples[i], seconds[i] = fmt.Sprint("sample", i), min(0.1*math.Exp(r.NormFloat64()), 9)
			work, longest = work+unevenStages*seconds[i], max(longest, unevenStages*seconds[i])
		}
		bound += max(longest, work/float64(cores))
		for round := range took {
			for i, name := range samples { // the last digit makes everything run again
				require.NoError(b, os.WriteFile(name, fmt.Appendf(nil, "%.3f%d\n", seconds[i], round), 0o666))
			}
			began := time.Now()
			run(b, samples, cores)
			took[round] += time.Since(began)
		}
	}
	b.ReportMetric(took[0].Seconds()/bound, "unknown/bound")
	b.ReportMetric(took[1].Seconds()/bound, "known/bound")
	b.ReportMetric(took[0].Seconds()/took[1].Seconds(), "speedup")
}

func runUnevenFlow(b *testing.B, samples []string, cores int) {
	require.NoError(b, flow.Run(b.Context(), func(ctx context.Context) error {
		for _, sample := range samples {
			in := flow.Input(sample)
			for stage := range unevenStages {
				out := flow.Named(fmt.Sprint(sample, ".", stage))
				flow.Start(ctx, flow.App{
					Name: fmt.Sprint("stage", stage, " ", sample), Command: []string{"sh", "-c", "read s && sleep $s && echo $s"}, Stdin: in, Stdout: out,
				})
				in = out
			}
		}
		return nil
	}, flow.Jobs(cores)))
}

func runUnevenRecipe(b *testing.B, samples []string, cores int) {
	stages := []string{`"stage0": {"command": "read s < {} && sleep $s", "out": "0"}`}
	for i := 1; i < unevenStages; i++ {
		stages = append(stages, fmt.Sprintf(`"stage%d": {"command": "read s < {} && sleep $s", "in": "%d", "out": "%[1]d"}`, i, i-1))
	}
	r, err := recipe.Read(strings.NewReader(`{"stages": {`+strings.Join(stages, ",")+`}}`), "recipe.json")
	require.NoError(b, err)
	require.NoError(b, r.Run(b.Context(), samples, recipe.Options{Jobs: cores, Report: func(o recipe.Outcome) {
		if o.Ran != unevenStages {
			b.Errorf("not every stage ran: %+v", o)
		}
	}}))
}
