//go:build !tarai_explore

package program

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"runtime"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/tarai/tarai/sched"
)

func TestMain(m *testing.M) {
	// Defaults, which the command line overrides.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "600", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(2)
		}
	}
	goleak.VerifyTestMain(m, eventLoop)
}

var eventLoop = goleak.IgnoreAnyFunction("runtime.handleEvent") // the runtime's event loop on WebAssembly

func programs(schedule sched.Schedule) *rapid.Generator[*Node] {
	return rapid.Custom(func(t *rapid.T) *Node {
		// rapid favours small numbers, which would select only a few kinds. So the number is scrambled, in a way that
		// leaves 0 as the simplest choice.
		choose := func(n int) int { return int(rapid.Uint32().Draw(t, "choice") * 2654435761 >> 8 % uint32(n)) }
		return Generate(choose, Limits{Nodes: rapid.IntRange(2, 80).Draw(t, "nodes"), Burst: 17, Padding: 300, Rehearsals: 4}.For(schedule))
	})
}

func TestProgramsGiveTheSerialAnswer(t *testing.T) {
	for _, schedule := range Schedules {
		limits := map[string]int{"1": 1, "2": 2, "8": 8}
		if schedule == sched.Default {
			maps.Copy(limits, map[string]int{"3": 3, "64": 64, "default": 0, "no Run": -1})
		}
		for name, workers := range limits {
			t.Run(fmt.Sprint(schedule, "/", name), func(t *testing.T) {
				var total Report
				rapid.Check(t, func(t *rapid.T) {
					report, err := programs(schedule).Draw(t, "program").Check(context.Background(), schedule, workers)
					require.NoError(t, err)
					total.Add(report)
				})
				if workers > 1 {
					assert.Positive(t, total.Stolen)
					assert.Positive(t, total.AbortedBeforeStart)
					assert.Positive(t, total.AbortedWhileRunning)
					assert.Positive(t, total.DroppedPanics)
				}
				goleak.VerifyNone(t, eventLoop)
			})
		}
	}
}

// In a bubble computing takes no time, so all work is fine-grained however slow the machine is.
func TestElidedProgramsGiveTheSerialAnswer(t *testing.T) {
	eliding := []sched.Schedule{sched.Default, sched.WorkStealing, sched.DepthFirst}
	for name, c := range map[string]struct {
		programs int
		limits   Limits
	}{
		"single forks":    {1500, Limits{Nodes: 3, Burst: 4, Errors: 6, Padding: 2, Rehearsals: 30}},
		"rehearsed":       {150, Limits{Nodes: 12, Burst: 12, Padding: 8, Rehearsals: 60}},
		"very long loops": {40, Limits{Nodes: 12, Burst: 12, Padding: 200_000}},
	} {
		for _, workers := range []int{1, 2, 8} {
			t.Run(fmt.Sprint(name, "/", workers), func(t *testing.T) {
				var total Report
				programs := c.programs
				if testing.Short() {
					programs /= 4
				}
				// Elisions and steals depend on timing, so try more programs until both have occurred.
				incomplete := func() bool { return total.Elided == 0 || workers > 1 && total.Stolen == 0 }
				for seed := 0; seed < programs || seed < 10*c.programs && incomplete(); seed++ {
					program := Generate(rand.New(rand.NewPCG(uint64(seed), uint64(workers))).IntN, c.limits)
					synctest.Test(t, func(t *testing.T) {
						report, err := program.Check(context.Background(), eliding[seed%len(eliding)], workers)
						require.NoError(t, err, "%v", program)
						total.Add(report)
					})
				}
				t.Logf("%+v", total)
				assert.Positive(t, total.Elided)
				if workers > 1 {
					assert.Positive(t, total.Stolen)
				}
			})
		}
	}
}

func TestCancelledProgramsGiveTheSerialAnswerOrAnError(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		schedule := rapid.SampledFrom(Schedules).Draw(t, "schedule")
		program, delay := programs(schedule).Draw(t, "program"), rapid.IntRange(0, 50).Draw(t, "delay")
		ctx, cancel := context.WithCancel(context.Background())
		go func() {
			defer cancel()
			for range delay {
				runtime.Gosched()
			}
		}()
		_, err := program.Check(ctx, schedule, rapid.SampledFrom([]int{1, 2, 3, 8, 64}).Draw(t, "workers"))
		require.NoError(t, err)
	})
}

func TestCheckNoticesAWrongAnswer(t *testing.T) {
	program := programs(sched.Default).Example(1)
	program.want.code++
	_, err := program.Check(t.Context(), sched.Default, 2)
	assert.ErrorContains(t, err, "but serially")
}
