package slurm

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/internal/shared/remote"
	"github.com/tarai/tarai/internal/shared/resources"
)

// simulate runs a test in a bubble, and checks that it leaves nothing in the queue.
func simulate(t *testing.T, test func(*testing.T, *simulation)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		s := newSimulation(t.TempDir())
		test(t, s)
		if !s.down {
			assert.Empty(t, s.live())
		}
	})
}

func coresOf(workers []*simulatedWorker) (cores []int) {
	for _, w := range workers {
		cores = append(cores, w.size.Needs.Cores)
	}
	return cores
}

func TestWorkersFollowTheQueue(t *testing.T) {
	simulate(t, func(t *testing.T, s *simulation) {
		s.add(1, cores(1), 0, 3*time.Minute)
		s.add(20, cores(1), 10*time.Second, 20*time.Second)
		at := map[time.Duration][]int{}
		s.onStep = func() { at[time.Since(s.began)] = coresOf(s.live()) }
		require.NoError(t, s.provide(Config{Workers: 4}))
		assert.Equal(t, []int{1}, at[5*time.Second])
		assert.Equal(t, []int{1, 8, 8, 4}, at[20*time.Second])
		assert.Equal(t, []int{1}, at[2*time.Minute])
		assert.Empty(t, s.notices)
	})
}

func TestAFewJobsGetASmallWorkerEach(t *testing.T) {
	simulate(t, func(t *testing.T, s *simulation) {
		size := remote.JobSize{Needs: resources.Amount{Cores: 2, Memory: 4 << 30, Named: map[string]int{"gpu": 1}}, TimeLimit: time.Hour}
		s.add(3, size, 0, time.Minute)
		require.NoError(t, s.provide(Config{Workers: 16}))
		require.Len(t, s.workers, 3)
		assert.Equal(t, size, s.workers[2].size)
	})
}

func TestTheCapOnCoresLimitsTheWorkers(t *testing.T) {
	simulate(t, func(t *testing.T, s *simulation) {
		s.maxCores = 3
		s.add(30, cores(1), 0, 5*time.Second)
		require.NoError(t, s.provide(Config{Workers: 16}))
		assert.Equal(t, []int{1, 1, 1}, coresOf(s.workers))
	})
}

func TestALongWaitIsExplainedAndCostsFewListings(t *testing.T) {
	simulate(t, func(t *testing.T, s *simulation) {
		s.queueTime = 10 * time.Minute
		s.onStep = func() {
			if waited := time.Since(s.began); waited < noticeTime || waited > noticeTime+time.Second {
				require.Equal(t, waited > noticeTime, len(s.notices) > 0, waited)
			}
		}
		s.add(1, cores(1), 0, time.Second)
		require.NoError(t, s.provide(Config{Workers: 16}))
		assert.Len(t, s.workers, 1)
		assert.LessOrEqual(t, s.listings, 17)
		assert.Equal(t, []string{"waiting for Slurm to start a worker (Priority)"}, s.notices)
	})
}

func TestALargeJobGetsAWorkerAlthoughSmallOnesFillTheCap(t *testing.T) {
	simulate(t, func(t *testing.T, s *simulation) {
		large := s.add(1, cores(12), 5*time.Second, time.Second)[0]
		small := s.add(100, cores(1), 0, 20*time.Second)
		require.NoError(t, s.provide(Config{Workers: 2}))
		assert.True(t, large.started.Before(small[50].started))
		assert.Equal(t, 2, s.mostLive)
		assert.Zero(t, s.jobsCutShort)
	})
}

func TestAWorkerShrinksUntilSlurmGrantsIt(t *testing.T) {
	simulate(t, func(t *testing.T, s *simulation) {
		s.node.Cores = 3
		fit, tooLarge := s.add(20, cores(1), 0, time.Second), s.add(2, cores(4), 0, time.Second)
		require.NoError(t, s.provide(Config{Workers: 1, Options: []string{"-p", "a"}}))
		assert.Equal(t, []int{2}, coresOf(s.workers))
		assert.Empty(t, fit[19].refusal)
		assert.Equal(t, "Slurm grants no worker with '--cpus-per-task=4' -p a: sbatch: Requested node configuration is not available", tooLarge[1].refusal)
	})
}

func TestAJobThatNoWorkerWillEverFitIsRefused(t *testing.T) {
	for want, c := range map[string]struct {
		options  []string
		onSubmit func(*simulatedWorker)
	}{
		"it would wait for ever (PartitionTimeLimit)": {onSubmit: func(w *simulatedWorker) { w.reason = "PartitionTimeLimit" }},
		"granted for it has only 1 core":              {onSubmit: func(w *simulatedWorker) { w.capacity.Cores = 1 }},
		"have --cpus-per-task=3":                      {options: []string{"-c3"}},
	} {
		simulate(t, func(t *testing.T, s *simulation) {
			s.onSubmit = c.onSubmit
			job := s.add(1, cores(4), 0, time.Second)[0]
			require.NoError(t, s.provide(Config{Workers: 4, Options: c.options}))
			assert.Contains(t, job.refusal, want)
			assert.LessOrEqual(t, len(s.workers), 1)
			assert.Less(t, time.Since(s.began), 5*time.Second)
		})
	}
}

func TestAWorkerAsksForLessTimeUntilSlurmGrantsIt(t *testing.T) {
	for _, reason := range []string{"PartitionTimeLimit", "QOSMaxWallDurationPerJobLimit", "PartitionConfig"} {
		simulate(t, func(t *testing.T, s *simulation) {
			s.onSubmit = func(w *simulatedWorker) {
				if w.size.TimeLimit+startTime+w.spareTime > 24*time.Hour {
					w.reason = reason
				}
			}
			fits := s.add(1, remote.JobSize{Needs: cores(1).Needs, TimeLimit: 13 * time.Hour}, 0, time.Second)[0]
			tooLong := s.add(1, remote.JobSize{Needs: cores(1).Needs, TimeLimit: 24 * time.Hour}, 5*time.Minute, time.Second)[0]
			require.NoError(t, s.provide(Config{Workers: 4}))
			assert.Empty(t, fits.refusal)
			assert.Contains(t, tooLong.refusal, reason)
		})
	}
}

func TestAWorkerThatSlurmMayYetStartIsWaitedFor(t *testing.T) {
	for name, c := range map[string]struct {
		options           []string
		reason            string
		severalPartitions bool
	}{
		"several partitions": {options: []string{"--time=60"}, reason: "PartitionTimeLimit", severalPartitions: true},
		"the user's minimum": {options: []string{"--time=60", "--time-min=5"}, reason: "PartitionTimeLimit"},
		"a new worker":       {reason: "PartitionConfig"},
	} {
		simulate(t, func(t *testing.T, s *simulation) {
			s.onSubmit = func(w *simulatedWorker) { w.reason, w.severalPartitions = c.reason, c.severalPartitions }
			s.onStep = func() {
				if time.Since(s.began) > 20*time.Second {
					s.workers[0].reason = "Priority"
				}
			}
			job := s.add(1, remote.JobSize{Needs: cores(1).Needs, TimeLimit: time.Minute}, 0, time.Second)[0]
			require.NoError(t, s.provide(Config{Workers: 4, Options: c.options}))
			assert.Empty(t, job.refusal, name)
			assert.Len(t, s.workers, 1, name)
		})
	}
}

func TestAMistakeInTheOptionsFailsTheRun(t *testing.T) {
	simulate(t, func(t *testing.T, s *simulation) {
		mistake := errors.New("sbatch: invalid partition specified: nope")
		s.reject = func(remote.JobSize) error { return mistake }
		s.add(100, cores(1), 0, time.Second)
		assert.ErrorIs(t, s.provide(Config{Workers: 4}), mistake)
	})
}

func TestAFullQueueIsWaitedOut(t *testing.T) {
	simulate(t, func(t *testing.T, s *simulation) {
		tries := 0
		s.reject = func(remote.JobSize) error {
			if tries++; time.Since(s.began) < 150*time.Second {
				return errors.New("sbatch: QOSMaxSubmitJobPerUserLimit; Job violates accounting/QOS policy")
			}
			return nil
		}
		job := s.add(1, cores(1), 0, time.Second)[0]
		require.NoError(t, s.provide(Config{Workers: 4}))
		assert.Empty(t, job.refusal)
		assert.Equal(t, 4, tries)
	})
}

func TestWorkersThatKeepFailingEndTheRunWithTheirLog(t *testing.T) {
	for want, fault := range map[string]func(*simulatedWorker){
		"ended before it joined the run (FAILED)": func(w *simulatedWorker) { w.crashes = true },
		"has not joined the run in 5m0s":          func(w *simulatedWorker) { w.silent = true },
		"could not be launched":                   func(w *simulatedWorker) { w.reason = "launch failed requeued held" },
	} {
		simulate(t, func(t *testing.T, s *simulation) {
			s.onSubmit = func(w *simulatedWorker) {
				fault(w)
				require.NoError(t, os.WriteFile(s.logFile(w.id), []byte("no such program\n"), 0o666))
			}
			s.add(1, cores(1), 0, time.Second)
			err := s.provide(Config{Workers: 4})
			assert.ErrorContains(t, err, want)
			assert.ErrorContains(t, err, s.logFile("2")+" ends: no such program")
			assert.FileExists(t, s.logFile("2"))
		})
	}
}

func TestManyWorkersThatAllFailEndTheRunToo(t *testing.T) {
	simulate(t, func(t *testing.T, s *simulation) {
		s.onSubmit = func(w *simulatedWorker) { w.crashes = true }
		s.add(200, cores(1), 0, time.Second)
		assert.ErrorContains(t, s.provide(Config{Workers: 16}), "the nodes may not share that folder")
		assert.Less(t, time.Since(s.began), time.Minute)
	})
}

func TestCancelledWorkersAreReplacedWithoutEnd(t *testing.T) {
	simulate(t, func(t *testing.T, s *simulation) {
		s.onSubmit = func(w *simulatedWorker) {
			if len(s.workers) <= 2*maxFailedStarts {
				w.state = "CANCELLED"
			}
		}
		s.add(1, cores(1), 0, time.Second)
		require.NoError(t, s.provide(Config{Workers: 1}))
		assert.Empty(t, s.notices)
	})
}

func TestTheUserIsToldOnceThatWorkersRunOutOfTime(t *testing.T) {
	simulate(t, func(t *testing.T, s *simulation) {
		s.onStep = func() {
			if live := s.live(); len(live) > 0 && len(s.workers) <= 2 && time.Since(live[0].starts) > time.Minute {
				live[0].state = "TIMEOUT"
			}
		}
		s.add(1, cores(1), 0, 2*time.Minute)
		require.NoError(t, s.provide(Config{Workers: 1}))
		assert.Len(t, s.workers, 3)
		require.Len(t, s.notices, 1)
		assert.Contains(t, s.notices[0], "has reached its time limit")
	})
}

func TestTheWorkersOfAKilledSubmitterAreTakenOver(t *testing.T) {
	simulate(t, func(t *testing.T, s *simulation) {
		s.queueTime = 10 * time.Second
		s.enqueue(cores(2))
		s.enqueue(cores(2))
		outdated := s.enqueue(remote.JobSize{})
		stray := s.enqueue(remote.JobSize{})
		stray.state, stray.stray = "RUNNING", true
		s.onStep = func() { assert.True(t, outdated.ended() && stray.ended()) }
		s.add(4, cores(1), 0, time.Second)
		require.NoError(t, s.provide(Config{Workers: 16}))
		assert.Len(t, s.workers, 4)
	})
}

func TestAWorkerThatSbatchMadeBeforeItTimedOutIsNotDoubled(t *testing.T) {
	simulate(t, func(t *testing.T, s *simulation) {
		s.queueTime = 10 * time.Second
		s.reject = func(size remote.JobSize) error {
			s.enqueue(size)
			return errors.New("sbatch: Socket timed out on send/recv operation")
		}
		s.add(1, cores(1), 0, time.Second)
		require.NoError(t, s.provide(Config{Workers: 16}))
		assert.Len(t, s.workers, 1)
	})
}

func TestAnOutageFailsTheRunOnlyIfItStallsItForLong(t *testing.T) {
	simulate(t, func(t *testing.T, s *simulation) {
		s.onStep = func() { s.down = time.Since(s.began) > 5*time.Second }
		first := s.add(1, cores(1), 0, outageTime+time.Minute)[0]
		s.add(1, cores(2), time.Minute, time.Second)
		assert.ErrorIs(t, s.provide(Config{Workers: 4}), errDown)
		assert.True(t, first.done)
		assert.Greater(t, time.Since(s.began), 2*outageTime)
	})
}

// Jobs of random sizes arrive while workers are pre-empted or requeued, and Slurm goes down now and then.
func TestEveryJobRunsWithinTheCapAndNoneIsCutShort(t *testing.T) {
	preempted, refused := 0, 0
	for seed := range uint64(25) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			simulate(t, func(t *testing.T, s *simulation) {
				r := rand.New(rand.NewPCG(seed, 0))
				upTo := func(d time.Duration) time.Duration { return time.Duration(r.Int64N(int64(d))) }
				for range 1 + r.IntN(5) {
					needs := resources.Amount{Cores: 1 << r.IntN(6), Memory: r.Int64N(3) << 34, Named: map[string]int{"gpu": r.IntN(2)}}
					s.add(1+r.IntN(8), remote.JobSize{Needs: needs}, upTo(time.Minute), upTo(10*time.Second))
				}
				s.onSubmit = func(w *simulatedWorker) { w.starts = time.Now().Add(upTo(40 * time.Second)) }
				s.onStep = func() {
					if r.IntN(30) == 0 {
						s.down = r.IntN(5) == 0
					}
					if live := s.live(); len(live) > 0 && r.IntN(200) == 0 {
						live[r.IntN(len(live))].state = []string{"PREEMPTED", "PENDING"}[r.IntN(2)]
						preempted++
					}
				}
				workers := 1 + r.IntN(4)
				require.NoError(t, s.provide(Config{Workers: workers}))
				assert.LessOrEqual(t, s.mostLive, workers)
				assert.Zero(t, s.jobsCutShort)
				for _, j := range s.jobs {
					if assert.Equal(t, j.size.Needs.Fits(s.node), j.refusal == "", j.refusal); j.refusal != "" {
						refused++
					}
				}
			})
		})
	}
	assert.Positive(t, preempted)
	assert.Positive(t, refused)
}
