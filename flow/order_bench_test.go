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

// BenchmarkUnevenPipelines runs three stages for each of some samples. The commands only sleep, so the number of
// cores need not be the machine's.
//
// Each round runs the samples twice. The first run has an empty journal and inputs of one size, so it knows
// nothing of the times, and takes each stage's samples as they come. The second has the first one's times.
func BenchmarkUnevenPipelines(b *testing.B) {
	for _, w := range []unevenWorkload{
		{"large last", 2, 7, func(_ *rand.Rand, sample int) float64 { return 0.1 + 0.5*float64(sample/6) }},
		{"log-normal", 2, 12, logNormal},
		{"log-normal", 8, 48, logNormal},
	} {
		b.Run(fmt.Sprint(w.name, "/cores=", w.cores, "/flow"), func(b *testing.B) { w.compareOrders(b, runUnevenFlow) })
		b.Run(fmt.Sprint(w.name, "/cores=", w.cores, "/recipe"), func(b *testing.B) { w.compareOrders(b, runUnevenRecipe) })
	}
}

const unevenStages = 3

type unevenWorkload struct {
	name           string
	cores, samples int
	seconds        func(r *rand.Rand, sample int) float64 // for each of the sample's stages
}

func logNormal(r *rand.Rand, _ int) float64 { return min(0.06*math.Exp(r.NormFloat64()), 9) }

// compareOrders calls run in a folder with a file for each sample, which holds its seconds. It compares the times
// with a lower bound: the greater of the longest sample, and all the work divided among the cores.
func (w unevenWorkload) compareOrders(b *testing.B, run func(b *testing.B, samples []string, cores int)) {
	r, cores := rand.New(rand.NewPCG(1, 1)), w.cores
	var took [2]time.Duration
	var bound float64
	for b.Loop() {
		b.Chdir(b.TempDir())
		samples, seconds := make([]string, w.samples), make([]float64, w.samples)
		var work, longest float64
		for i := range samples {
			samples[i], seconds[i] = fmt.Sprint("sample", i), w.seconds(r, i)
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
