package schedule

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/internal/shared/resources"
)

const (
	ms     = time.Millisecond
	second = time.Second
	minute = time.Minute
	hour   = time.Hour
)

func TestTheLongestPathStartsFirstAndThenTheFirstToCome(t *testing.T) {
	simulate(t, Options{}, func(t *testing.T, sim *simulation) {
		sim.site("a", cores(1))
		var jobs []Job
		for i := range 3 * maxOvertakes { // jobs that arrive together do not age each other
			jobs = append(jobs, Job{Name: numbered("job", i), Remaining: time.Duration(1+i/2) * minute})
			sim.submit(jobs[i], second)
		}
		sim.jobs.Wait()
		slices.SortStableFunc(jobs, func(a, b Job) int { return int((b.Remaining - a.Remaining) / minute) })
		for i, name := range sim.order() {
			require.Equal(t, jobs[i].Name, name)
		}
	})
}

func TestOfEqualJobsTheFirstCreatedStartsFirst(t *testing.T) {
	simulate(t, Options{}, func(t *testing.T, sim *simulation) {
		sim.site("a", cores(1))
		for _, i := range []int{2, 0, 1} {
			sim.submit(Job{Name: numbered("job", i), Remaining: minute, Created: sim.began.Add(time.Duration(i))}, second)
		}
		sim.jobs.Wait()
		assert.Equal(t, []string{"job0", "job1", "job2"}, sim.order())
	})
}

func TestEachKindOfResourceLimitsASite(t *testing.T) {
	for _, needs := range []resources.Amount{cores(4), {Memory: 40}, withGPUs(1, 1)} {
		simulate(t, Options{}, func(t *testing.T, sim *simulation) {
			sim.site("a", withGPUs(8, 2).Plus(resources.Amount{Memory: 100}))
			for i := range 3 {
				sim.submit(Job{Name: numbered("job", i), Needs: needs}, minute)
			}
			sim.jobs.Wait()
			assert.Zero(t, sim.startOf("job1").at, needs)
			assert.Equal(t, minute, sim.startOf("job2").at, needs)
		})
	}
}

func TestALargeJobIsNotStarved(t *testing.T) {
	for name, c := range map[string]struct {
		opts  Options
		small Job
		by    time.Duration
	}{
		"by its equals":               {small: Job{Remaining: hour}, by: 6 * second},
		"by more urgent jobs":         {small: Job{Remaining: 2 * hour}, by: maxOvertakes * second},
		"by jobs that overrun":        {small: Job{Remaining: minute, Expected: 900 * ms}, by: 5 * second},
		"by jobs that fill the cap":   {opts: Options{MaxCores: 4}, small: Job{Remaining: hour}, by: 6 * second},
		"by urgent jobs at their cap": {opts: Options{MaxCores: 4}, small: Job{Remaining: 2 * hour}, by: maxOvertakes * second},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, c.opts, func(t *testing.T, sim *simulation) {
				sim.site("a", cores(4))
				sim.site("b", cores(3))
				sim.flood(9, c.small, second)
				time.Sleep(100 * ms)
				sim.submit(Job{Name: "large", Needs: cores(4), Remaining: hour}, second)
				time.Sleep(c.by)
				assert.Positive(t, sim.startOf("large").at)
			})
		})
	}
}

func TestAReservationLeavesTheOtherSitesAtWork(t *testing.T) {
	simulate(t, Options{}, func(t *testing.T, sim *simulation) {
		sim.site("a", cores(2))
		sim.site("b", cores(2))
		for i, took := range []time.Duration{hour, second, hour, 2 * second} {
			sim.submit(Job{Name: numbered("first", i)}, took)
		}
		sim.submit(Job{Name: "large", Needs: cores(2)}, minute)
		sim.submit(Job{Name: "small"}, minute)
		sim.jobs.Wait()
		assert.Equal(t, start{"small", "b", 2 * second}, sim.startOf("small"))
		assert.Equal(t, hour, sim.startOf("large").at)
	})
}

func TestJobsBackfillOnlyWhereTheyDoNotDelayAReservation(t *testing.T) {
	simulate(t, Options{}, func(t *testing.T, sim *simulation) {
		sim.site("a", cores(6))
		sim.submit(Job{Name: "running", Needs: cores(2), Expected: hour}, hour)
		time.Sleep(second)
		sim.submit(Job{Name: "large", Needs: cores(5)}, minute)
		sim.submit(Job{Name: "spare"}, 2*hour)
		sim.submit(Job{Name: "too long", Expected: 2 * hour}, 2*hour)
		sim.submit(Job{Name: "short", Needs: cores(2), Expected: minute}, minute)
		sim.submit(Job{Name: "limited", TimeLimit: minute}, minute)
		sim.jobs.Wait()
		for _, name := range []string{"spare", "short", "limited"} {
			assert.Less(t, sim.startOf(name).at, 2*second, name)
		}
		assert.InDelta(t, hour, sim.startOf("large").at, float64(second))
		assert.Greater(t, sim.startOf("too long").at, hour)
	})
}

func TestJobsThatWaitForAGPULeaveTheCoresToOthers(t *testing.T) {
	simulate(t, Options{}, func(t *testing.T, sim *simulation) {
		sim.site("a", withGPUs(4, 1))
		for i := range 5 {
			sim.submit(Job{Name: numbered("train", i), Needs: withGPUs(1, 1)}, hour)
		}
		for i := range 30 {
			sim.submit(Job{Name: numbered("small", i)}, minute)
		}
		sim.jobs.Wait()
		assert.Equal(t, 9*minute, sim.startOf("small29").at)
		assert.Equal(t, 4*hour, sim.startOf("train4").at)
	})
}

func TestAJobTakesTheFullestSiteAndSparesGPUs(t *testing.T) {
	simulate(t, Options{}, func(t *testing.T, sim *simulation) {
		sim.site("gpu", withGPUs(1, 1))
		sim.site("large", cores(8))
		sim.site("small", cores(2))
		for i, want := range []string{"small", "small", "large"} {
			sim.submit(Job{Name: numbered("job", i)}, hour)
			assert.Equal(t, want, sim.startOf(numbered("job", i)).site)
		}
	})
}

func TestASuccessorGetsItsPredecessorsCores(t *testing.T) {
	for name, c := range map[string]struct {
		gap   time.Duration // until the successor arrives
		other time.Duration // the expected time of a job with a shorter path
		want  []string
	}{
		"in time":                    {gap: 20 * ms, other: 30 * minute, want: []string{"first", "successor", "other"}},
		"unless it is late":          {gap: second, other: 30 * minute, want: []string{"first", "other", "successor"}},
		"unless the other is short":  {gap: 20 * ms, other: 50 * ms, want: []string{"first", "other", "successor"}},
		"unless the other is urgent": {gap: 20 * ms, other: 90 * minute, want: []string{"first", "other", "successor"}},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, Options{}, func(t *testing.T, sim *simulation) {
				sim.site("a", cores(1))
				sim.spawn(func() {
					sim.run(Job{Name: "first", Expected: hour, Remaining: 2 * hour}, hour)
					time.Sleep(c.gap)
					sim.run(Job{Name: "successor", Expected: hour, Remaining: hour}, hour)
				})
				sim.submit(Job{Name: "other", Expected: c.other, Remaining: c.other}, c.other)
				sim.jobs.Wait()
				assert.Equal(t, c.want, sim.order())
			})
		})
	}
}

func TestOnlyLongJobsPauseForOthersThatArriveWithThem(t *testing.T) {
	simulate(t, Options{}, func(t *testing.T, sim *simulation) {
		sim.site("a", cores(1))
		sim.run(Job{Name: "before"}, hour)
		sim.submit(Job{Name: "long", Expected: minute, Remaining: minute}, minute)
		time.Sleep(3 * ms)
		sim.submit(Job{Name: "longer", Expected: hour, Remaining: hour}, hour)
		sim.jobs.Wait()
		assert.Equal(t, []string{"before", "longer", "long"}, sim.order())

		began := time.Now()
		for _, expected := range []time.Duration{0, ms, 10 * ms} {
			sim.run(Job{Expected: expected, Remaining: hour}, 0)
		}
		assert.Zero(t, time.Since(began))
	})
}

func TestSitesComeAndGo(t *testing.T) {
	simulate(t, Options{WorkerWait: second}, func(t *testing.T, sim *simulation) {
		for i := range 3 {
			sim.submit(Job{Name: numbered("job", i)}, hour)
		}
		total, changed := sim.Cores()
		assert.Zero(t, total)
		time.Sleep(minute) // with no worker at all, WorkerWait does not apply
		a := sim.AddSite(SiteSpec{Name: "a", Capacity: cores(2), Busy: cores(2)})
		<-changed
		assert.Equal(t, []Waiting{{Needs: cores(1), Count: 3}}, sim.Waiting())
		time.Sleep(minute)
		a.SetBusy(cores(1))
		a.Remove()
		a.Remove()
		a.SetBusy(cores(0))
		time.Sleep(minute)
		sim.site("b", cores(2))
		assert.Equal(t, start{"job0", "a", 2 * minute}, sim.startOf("job0"))
		assert.Equal(t, start{"job2", "b", 3 * minute}, sim.startOf("job2"))
		total, _ = sim.Cores()
		assert.Equal(t, 2, total)
	})
}

func TestADelayedSiteTakesOnlyJobsThatHaveWaited(t *testing.T) {
	simulate(t, Options{WorkerWait: second}, func(t *testing.T, sim *simulation) {
		sim.AddSite(SiteSpec{Name: "here", Capacity: cores(1), Local: true, Delay: minute})
		sim.submit(Job{Name: "large", Needs: cores(2)}, hour) // it waits for the first worker
		sim.submit(Job{Name: "small"}, hour)
		time.Sleep(2 * minute)
		sim.site("worker", cores(2))
		assert.Equal(t, start{"small", "here", minute}, sim.startOf("small"))
		assert.Equal(t, start{"large", "worker", 2 * minute}, sim.startOf("large"))
	})
}

func TestAJobDoesNotStartOnASiteThatEndsBeforeItsTimeLimit(t *testing.T) {
	simulate(t, Options{WorkerWait: second}, func(t *testing.T, sim *simulation) {
		sim.AddSite(SiteSpec{Name: "a", Capacity: cores(4), Deadline: time.Now().Add(hour)})
		sim.submit(Job{Name: "long", TimeLimit: 2 * hour}, minute)
		sim.submit(Job{Name: "short", TimeLimit: minute}, minute)
		sim.jobs.Wait()
		assert.Equal(t, []string{"short"}, sim.order())
		assert.EqualError(t, sim.errorOf("long"), "it cannot run, because its time limit is 2h0m0s, and the worker a has only 59m59s left")
	})
}

func TestAJobIsReportedIfItsSiteRunsOutOfTimeWhileItWaits(t *testing.T) {
	simulate(t, Options{WorkerWait: second}, func(t *testing.T, sim *simulation) {
		sim.AddSite(SiteSpec{Name: "a", Capacity: cores(1), Deadline: time.Now().Add(3 * hour)})
		sim.submit(Job{Name: "first", TimeLimit: 2 * hour}, 90*minute)
		sim.submit(Job{Name: "second", TimeLimit: 2 * hour}, minute)
		time.Sleep(91 * minute)
		assert.ErrorContains(t, sim.errorOf("second"), "the worker a has only 1h29m59s left")
	})
}

func TestWorkersThatJoinOneByOneCauseNoWarning(t *testing.T) {
	simulate(t, Options{WorkerWait: minute}, func(t *testing.T, sim *simulation) {
		sim.submit(Job{Name: "medium", Kind: "medium", Needs: cores(4)}, hour)
		sim.submit(Job{Name: "huge", Kind: "huge", Needs: cores(16)}, hour)
		sim.site("small", cores(2))
		time.Sleep(joinGap / 2)
		sim.site("large", cores(4))
		time.Sleep(joinGap / 2)
		assert.Equal(t, []string{"huge will fail unless a larger worker joins within 1m0s, because it needs 16 cores, " +
			"and the worker that comes closest, large, offers 4 cores"}, sim.warned())
		time.Sleep(minute - joinGap)
		assert.Error(t, sim.errorOf("huge"))
	})
}

func TestAJobThatDoesNotFitThisMachineFailsAtOnce(t *testing.T) {
	simulate(t, Options{Setting: func(name string) string { return "--" + name }}, func(t *testing.T, sim *simulation) {
		sim.AddSite(SiteSpec{Capacity: resources.Amount{Cores: 2, Memory: 1 << 30}, Local: true})
		sim.submit(Job{Name: "job", Needs: withGPUs(2, 1).Plus(resources.Amount{Memory: 3 << 29})}, hour)
		assert.EqualError(t, sim.errorOf("job"), "it cannot run, because it needs 1.5G of memory, gpu=1, and this machine offers "+
			"1G of memory, gpu=0; ask for less, or allow more with --memory and --gpu")
	})
}

func TestEveryResourceThatAJobLacksIsNamedWithItsSetting(t *testing.T) {
	opts := Options{Setting: func(name string) string { return "--" + name }}
	needs := resources.Amount{Cores: 4, Memory: 2 << 30, Named: map[string]int{"gpu": 1}}
	assert.Equal(t, "it needs 4 cores, 2G of memory, gpu=1, and this machine offers 2 cores, 1G of memory, gpu=0; "+
		"ask for less, or allow more with --cores, --memory and --gpu", opts.WhyUnfit(needs, resources.Amount{Cores: 2, Memory: 1 << 30}))
	assert.Empty(t, opts.WhyUnfit(needs, needs))
}

func TestAJobThatFitsNoWorkerWarnsAndThenFails(t *testing.T) {
	simulate(t, Options{WorkerWait: minute, MaxCores: 16}, func(t *testing.T, sim *simulation) {
		sim.site("tiny", cores(1))
		sim.site("small", cores(2))
		time.Sleep(joinGap)
		sim.submit(Job{Name: "over the cap", Needs: cores(17)}, hour)
		assert.ErrorContains(t, sim.errorOf("over the cap"), "it needs 17 cores, and the run is limited to 16")
		sim.submit(Job{Name: "medium", Needs: cores(4)}, hour)
		sim.submit(Job{Name: "huge", Needs: cores(16)}, hour)
		assert.Equal(t, []string{"medium will fail unless a larger worker joins within 1m0s, because it needs 4 cores, " +
			"and the worker that comes closest, small, offers 2 cores"}, sim.warned())

		time.Sleep(minute - 1)
		large := sim.site("large", cores(4))
		require.NoError(t, sim.errorOf("huge"))
		time.Sleep(time.Nanosecond)
		assert.ErrorContains(t, sim.errorOf("huge"), "it needs 16 cores, and the worker that comes closest, large, offers 4 cores")
		assert.Equal(t, "large", sim.startOf("medium").site)

		sim.submit(Job{Name: "stranded", Needs: cores(4)}, hour)
		large.Remove()
		time.Sleep(minute)
		assert.ErrorAs(t, sim.errorOf("stranded"), new(*UnfitError))
	})
}

func TestAProviderDecidesWhichJobsCannotRun(t *testing.T) {
	simulate(t, Options{WorkerWait: second}, func(t *testing.T, sim *simulation) {
		sim.ExpectLargerSites()
		sim.site("a", cores(1))
		sim.submit(Job{Name: "wide", Needs: cores(8)}, hour)
		sim.submit(Job{Name: "urgent", Needs: withGPUs(1, 2), TimeLimit: hour, Remaining: hour}, hour)
		time.Sleep(hour)
		assert.Equal(t, []Waiting{{withGPUs(1, 2), hour, 1}, {cores(8), 0, 1}}, sim.Waiting())
		sim.Refuse(withGPUs(1, 2), hour, "there are no GPUs")
		assert.EqualError(t, sim.errorOf("urgent"), "it cannot run, because there are no GPUs")
		assert.NoError(t, sim.errorOf("wide"))
		assert.Empty(t, sim.warned())
	})
}

func TestACancelledJobGivesUpItsReservation(t *testing.T) {
	simulate(t, Options{}, func(t *testing.T, sim *simulation) {
		sim.site("a", cores(2))
		sim.submit(Job{Name: "running"}, hour)
		cause := errors.New("no longer wanted")
		ctx, cancel := context.WithTimeoutCause(t.Context(), minute, cause)
		defer cancel()
		sim.spawn(func() {
			_, err := sim.NewTicket(Job{Needs: cores(2)}).Acquire(ctx)
			assert.Equal(t, cause, err)
		})
		sim.submit(Job{Name: "small"}, hour)
		sim.jobs.Wait()
		assert.Equal(t, minute, sim.startOf("small").at)
	})
}

func TestAGrantCanBeFreedBeforeItEnds(t *testing.T) {
	simulate(t, Options{}, func(t *testing.T, sim *simulation) {
		sim.site("a", cores(1))
		g := sim.attempt(sim.NewTicket(Job{}), func(*Site) time.Duration { return minute })
		sim.submit(Job{Name: "second"}, hour)
		sim.submit(Job{Name: "third"}, hour)
		g.Free()
		g.Succeeded()
		sim.jobs.Wait()
		assert.Equal(t, minute, sim.startOf("second").at)
		assert.Equal(t, minute+hour, sim.startOf("third").at)
	})
}

// The simulation checks that no site is oversubscribed, and that nothing is left at the end.
func TestEveryJobStartsAmidRandomFloodsAndSites(t *testing.T) {
	seeds := uint64(40)
	if testing.Short() {
		seeds = 8
	}
	for seed := range seeds {
		r := rand.New(rand.NewPCG(seed, 0))
		largest := withGPUs(6, 2).Plus(resources.Amount{Memory: 8})
		randomAmount := func() resources.Amount {
			return withGPUs(1+r.IntN(6), r.IntN(6)/4+r.IntN(6)/5).Plus(resources.Amount{Memory: r.Int64N(9)})
		}
		randomJob := func(name string, needs resources.Amount) (Job, time.Duration) { // the estimate is wrong or missing
			return Job{Name: name, Needs: needs, Expected: time.Duration(r.IntN(3)) * second, Remaining: time.Duration(r.IntN(9)) * second},
				time.Duration(500+r.IntN(2000)) * ms
		}
		simulate(t, Options{WorkerWait: minute, MaxCores: 8 * r.IntN(2)}, func(t *testing.T, sim *simulation) {
			sim.site("largest", largest)
			for range 3 {
				job, took := randomJob("flood", cores(1+r.IntN(2)))
				sim.flood(4, job, took)
			}
			const jobs = 12
			ended := make(chan bool, jobs)
			other := sim.site("other", randomAmount())
			for i := range jobs {
				job, took := randomJob(numbered("job", i), randomAmount())
				sim.spawn(func() { ended <- sim.run(job, took) })
				if time.Sleep(time.Duration(r.IntN(1000)) * ms); r.IntN(4) == 0 {
					other.Remove()
					other = sim.site("other", randomAmount())
				}
			}
			tooLate := time.After(hour)
			for range jobs {
				select {
				case ran := <-ended:
					require.True(t, ran, "seed %d", seed)
				case <-tooLate:
					require.FailNow(t, "a job has starved", "seed %d: %v", seed, sim.Waiting())
				}
			}
		})
	}
}
