package schedule

import (
	"flag"
	"math"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

var workloads = flag.Uint64("workloads", 1, "how many random workloads to simulate for each number of cores")

// A pipeline is one sample's jobs, which run one after another.
type pipeline []pipelineJob

type pipelineJob struct {
	cores          int
	took, estimate time.Duration
}

// unevenPipelines returns samples whose sizes are log-normal. The estimates are off by about a quarter.
func unevenPipelines(r *rand.Rand, samples int) []pipeline {
	pipelines := make([]pipeline, samples)
	for i := range pipelines {
		size := math.Exp(r.NormFloat64())
		for _, stage := range []pipelineJob{{cores: 1, took: 2 * minute}, {cores: 4, took: 10 * minute}, {cores: 2, took: 3 * minute}, {cores: 1, took: 8 * minute}} {
			stage.took = time.Duration(float64(stage.took) * size)
			stage.estimate = time.Duration(float64(stage.took) * math.Exp(r.NormFloat64()/4))
			pipelines[i] = append(pipelines[i], stage)
		}
	}
	return pipelines
}

// lowerBound returns the greater of the longest pipeline, and all the work divided among the cores.
func lowerBound(pipelines []pipeline, cores int) (bound time.Duration) {
	var work time.Duration
	for _, p := range pipelines {
		var path time.Duration
		for _, job := range p {
			path, work = path+job.took, work+job.took*time.Duration(job.cores)
		}
		bound = max(bound, path)
	}
	return max(bound, work/time.Duration(cores))
}

// makespan returns the simulated time for the pipelines on sites of eight cores.
func makespan(t *testing.T, pipelines []pipeline, sites int, withEstimates bool) (took time.Duration) {
	const journalWrite = 10 * ms
	simulate(t, Options{}, func(_ *testing.T, sim *simulation) {
		for i := range sites {
			sim.site(numbered("site", i), cores(8))
		}
		var running sync.WaitGroup
		for i, p := range pipelines {
			running.Go(func() {
				time.Sleep(time.Duration(i)) // so that the order of coming is repeatable
				for j, stage := range p {
					job := Job{Needs: cores(stage.cores)}
					if withEstimates {
						job.Expected = stage.estimate
						for _, later := range p[j:] {
							job.Remaining += later.estimate
						}
					}
					sim.run(job, stage.took)
					time.Sleep(journalWrite)
				}
			})
		}
		running.Wait()
		took = time.Since(sim.began)
	})
	return took
}

// With -v, this test prints the figures of a simulation.
func TestTheLongestPathFirstShortensUnevenPipelines(t *testing.T) {
	for _, c := range []struct{ sites, samples int }{{1, 24}, {4, 100}, {16, 400}} {
		var firstCome, longestFirst, bound time.Duration
		for seed := range *workloads {
			pipelines := unevenPipelines(rand.New(rand.NewPCG(seed, 1)), c.samples)
			firstCome += makespan(t, pipelines, c.sites, false)
			longestFirst += makespan(t, pipelines, c.sites, true)
			bound += lowerBound(pipelines, 8*c.sites)
		}
		t.Logf("%d cores, %d samples: first come takes %.2fx the lower bound, and longest path first %.2fx, which is %.2fx as fast",
			8*c.sites, c.samples, float64(firstCome)/float64(bound), float64(longestFirst)/float64(bound), float64(firstCome)/float64(longestFirst))
		assert.Less(t, longestFirst, firstCome)
	}
}
