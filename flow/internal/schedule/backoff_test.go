package schedule

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// A workload is some jobs that have no retries.
type workload struct {
	job    Job
	count  int
	took   time.Duration // for a success; a failure takes failureTime
	fails  func(job int, site string) bool
	reason Failure
}

const failureTime = 10 * ms

// runAll runs a workload, and returns how many of its jobs failed and how many attempts were excused.
func (sim *simulation) runAll(w workload) (failed, excused int) {
	var failures, excuses atomic.Int32
	w.reason.Took = failureTime
	for i := range w.count {
		job := w.job
		job.Name = numbered("job", i)
		sim.spawn(func() {
			for ticket := sim.NewTicket(job); ; excuses.Add(1) {
				fails := false
				g := sim.attempt(ticket, func(site *Site) time.Duration {
					if fails = w.fails(i, site.Name); fails {
						return failureTime
					}
					return w.took
				})
				if !fails {
					g.Succeeded()
					return
				} else if !g.Failed(sim.ctx, w.reason) {
					failures.Add(1)
					return
				}
			}
		})
	}
	sim.jobs.Wait()
	return int(failures.Load()), int(excuses.Load())
}

func onBadSites(_ int, site string) bool { return strings.HasPrefix(site, "bad") }
func always(int, string) bool            { return true }
func never(int, string) bool             { return false }

func (sim *simulation) sites(size int, names ...string) {
	for _, name := range names {
		sim.site(name, cores(size))
	}
}

func TestABrokenSiteGetsExponentiallyFewerJobsAndFailsNone(t *testing.T) {
	simulate(t, Options{}, func(t *testing.T, sim *simulation) {
		sim.sites(1, "bad", "good")
		failed, excused := sim.runAll(workload{count: 500, took: second, fails: onBadSites, reason: Failure{Summary: "no space"}})
		assert.Zero(t, failed)
		assert.Equal(t, suspectAfter+8, excused)
		probes := sim.startsOf(func(s start) bool { return s.site == "bad" })[suspectAfter-1:]
		for i := range len(probes) - 1 {
			assert.Equal(t, firstBackOff<<i+failureTime, probes[i+1].at-probes[i].at)
		}
		assert.Equal(t, []string{"bad is failing its jobs, so they run elsewhere, and it gets fewer until one succeeds there: no space"}, sim.warned())
	})
}

func TestBrokenSitesFailNoJobInARunOfAnySize(t *testing.T) {
	for _, names := range [][]string{{"bad", "good"}, {"good", "bad"}, {"bad1", "bad2", "bad3", "bad4", "bad5", "good"}} {
		for _, count := range []int{6, 7, 9, 60} {
			for _, took := range []time.Duration{ms, hour} {
				for _, size := range []int{1, 2} {
					if count <= size*(len(names)-1) {
						continue // the good site would have no job by which to be known
					}
					simulate(t, Options{}, func(t *testing.T, sim *simulation) {
						sim.sites(size, names...)
						failed, _ := sim.runAll(workload{count: count, took: took, fails: onBadSites})
						assert.Zero(t, failed, "%d jobs of %v on %v with %d cores", count, took, names, size)
					})
				}
			}
		}
	}
}

func TestALoneJobRunsElsewhereOnlyIfItCouldNotStart(t *testing.T) {
	for _, notStarted := range []bool{false, true} {
		simulate(t, Options{}, func(t *testing.T, sim *simulation) {
			sim.sites(1, "bad", "good")
			failed, _ := sim.runAll(workload{count: 1, fails: onBadSites, reason: Failure{NotStarted: notStarted}})
			assert.Equal(t, notStarted, failed == 0)
		})
	}
}

func TestABrokenWorkerThatJoinsFirstFailsNoJob(t *testing.T) {
	simulate(t, Options{WorkerWait: minute}, func(t *testing.T, sim *simulation) {
		sim.sites(2, "bad")
		time.AfterFunc(joinGap/2, func() { sim.sites(2, "good") })
		failed, _ := sim.runAll(workload{count: 100, took: second, fails: onBadSites})
		assert.Zero(t, failed)
	})
}

func TestASiteThatLacksOneProgramFailsNoJob(t *testing.T) {
	simulate(t, Options{}, func(t *testing.T, sim *simulation) {
		sim.sites(1, "bad", "good")
		failed, excused := sim.runAll(workload{count: 100, took: second, reason: Failure{NotStarted: true}, fails: func(job int, site string) bool {
			return site == "bad" && job%3 == 2
		}})
		assert.Zero(t, failed)
		assert.Greater(t, excused, 1)
		assert.Len(t, sim.warned(), 1)
	})
}

func TestAProgramThatNoSiteHasIsTriedTwiceOnlyAtFirst(t *testing.T) {
	simulate(t, Options{}, func(t *testing.T, sim *simulation) {
		sim.sites(2, "a", "b")
		sim.runAll(workload{count: 4, took: ms, fails: never})
		misspelt := workload{job: Job{Kind: "misspelt"}, count: 1, reason: Failure{NotStarted: true}, fails: always}
		for _, want := range []int{1, 0, 0} {
			failed, excused := sim.runAll(misspelt)
			assert.Equal(t, [2]int{1, want}, [2]int{failed, excused})
		}
	})
}

func TestAFailureDoesNotWaitForASiteThatHasNoOtherJob(t *testing.T) {
	simulate(t, Options{}, func(t *testing.T, sim *simulation) {
		const took = quickFailure - second
		sim.sites(1, "a", "b")
		g := sim.attempt(sim.NewTicket(Job{}), func(*Site) time.Duration { return took })
		assert.False(t, g.Failed(t.Context(), Failure{Took: took}))
		assert.Equal(t, took+nextJobGap, time.Since(sim.began))
	})
}

func TestASiteThatBreaksAndRecoversIsUsedAgain(t *testing.T) {
	for _, took := range []time.Duration{second, hour} {
		simulate(t, Options{}, func(t *testing.T, sim *simulation) {
			sim.sites(2, "bad", "good")
			sim.runAll(workload{count: 4, took: second, fails: never})
			repaired := time.Now().Add(5 * second)
			failed, excused := sim.runAll(workload{count: 100, took: took, fails: func(_ int, site string) bool {
				return site == "bad" && time.Now().Before(repaired)
			}})
			assert.Zero(t, failed)
			assert.Positive(t, excused)
			assert.Less(t, time.Since(repaired), 25*took+2*quickFailure, "all four cores are at work again")
		})
	}
}

func TestFailuresCountAtOnceWithASingleSite(t *testing.T) {
	simulate(t, Options{}, func(t *testing.T, sim *simulation) {
		sim.sites(1, "only")
		sim.AddSite(SiteSpec{Name: "replicas", Capacity: cores(1), Delay: hour})
		failed, excused := sim.runAll(workload{count: 100, fails: always})
		assert.Equal(t, [2]int{100, 0}, [2]int{failed, excused})
		assert.Equal(t, 100*failureTime, time.Since(sim.began))
		assert.Empty(t, sim.warned())
	})
}

func TestJobsThatAreAllBrokenFailPromptly(t *testing.T) {
	for _, proven := range []int{0, 6} {
		simulate(t, Options{}, func(t *testing.T, sim *simulation) {
			sim.sites(2, "a", "b", "c")
			sim.runAll(workload{count: proven, took: ms, fails: never})
			failed, excused := sim.runAll(workload{job: Job{Kind: "broken"}, count: 300, fails: always})
			assert.Equal(t, 300, failed)
			assert.LessOrEqual(t, excused, 2*(suspectAfter+1), "a few from each site but the last to become suspect")
			assert.Less(t, time.Since(sim.began), second)
		})
	}
}

func TestABrokenJobAmongSoundOnesRunsOnce(t *testing.T) {
	for _, took := range []time.Duration{20 * ms, hour} {
		simulate(t, Options{}, func(t *testing.T, sim *simulation) {
			sim.sites(1, "a", "b")
			failed, excused := sim.runAll(workload{count: 100, took: took, fails: func(job int, _ string) bool { return job%10 == 0 }})
			assert.Equal(t, [2]int{10, 0}, [2]int{failed, excused})
		})
	}
}

func TestFailedTestsNeitherWaitNorCountAgainstASite(t *testing.T) {
	simulate(t, Options{}, func(t *testing.T, sim *simulation) {
		sim.sites(1, "a", "b")
		failed, excused := sim.runAll(workload{job: Job{MayFail: true}, count: 100, took: failureTime, fails: func(_ int, site string) bool { return site == "a" }})
		assert.Equal(t, [2]int{50, 0}, [2]int{failed, excused})
		assert.Equal(t, 50*failureTime, time.Since(sim.began))
	})
}

func TestARetryPrefersAnotherSite(t *testing.T) {
	simulate(t, Options{}, func(t *testing.T, sim *simulation) {
		sim.sites(1, "a", "b")
		ticket := sim.NewTicket(Job{})
		for _, want := range []string{"a", "b", "a"} {
			g := sim.attempt(ticket, func(*Site) time.Duration { return hour })
			assert.Equal(t, want, g.Site.Name)
			assert.False(t, g.Failed(t.Context(), Failure{Took: hour}), "a slow failure is the job's own")
		}
	})
}
