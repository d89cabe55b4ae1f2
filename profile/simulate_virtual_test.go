package profile_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/examples/dpll/sat"
	"github.com/tarai/tarai/par"
	"github.com/tarai/tarai/profile"
	"github.com/tarai/tarai/sched"
)

// These tests run the real scheduler on virtual cores. In a synctest bubble, each node of a program sleeps for
// the time that it would compute, so any number of workers can run at full speed.

const nodeTime = 10 * time.Microsecond

// An outcome is a speed-up, and waste as a share of the serial program's work.
type outcome struct{ speedup, waste float64 }

// A virtualProgram is a program whose nodes call a visitor.
type virtualProgram func(visitor) subject

func solving(in sat.Instance) virtualProgram {
	return func(v visitor) subject {
		return func(ctx context.Context) (int, error) {
			_, _, err := sat.NewSolver(in.Formula, v).Leftmost(ctx)
			return 0, err
		}
	}
}

func together(programs ...virtualProgram) virtualProgram {
	return func(v visitor) subject {
		return func(ctx context.Context) (int, error) {
			return 0, par.For(ctx, len(programs), func(ctx context.Context, i int) error {
				_, err := programs[i](v)(ctx)
				return err
			})
		}
	}
}

func fibOf(n int) virtualProgram { return func(v visitor) subject { return v.fib(n) } }

func firstQueensOf(n int) virtualProgram {
	return func(v visitor) subject { return on(firstQueens, v.board(n)) }
}

func alphaBetaOf(seed uint64, depth int, shared bool) virtualProgram {
	return func(v visitor) subject { return v.alphaBeta(seed, depth, shared) }
}

func (program virtualProgram) record(t *testing.T) *profile.Profile {
	return record(t, func(ctx context.Context) { must(program(sleeper(nodeTime))(ctx)) }, profile.Limit(1<<20))
}

// compare returns what p predicts for the given number of workers, and the mean of real runs on as many virtual
// cores.
func (program virtualProgram) compare(t *testing.T, p *profile.Profile, workers, runs int) (predicted, measured outcome) {
	work, s := float64(p.Totals().Work), simulate(t, p, profile.Default, workers)
	var took time.Duration
	var nodes atomic.Int64
	for range runs {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			_, err := sched.Run(t.Context(), program(func() {
				nodes.Add(1)
				time.Sleep(nodeTime)
			}), sched.Workers(workers))
			require.NoError(t, err)
			took += time.Since(began)
		})
	}
	all := work * float64(runs)
	return outcome{s.Speedup, float64(s.Wasted) / work}, outcome{all / float64(took), float64(nodes.Load())*float64(nodeTime)/all - 1}
}

type namedProgram struct {
	name    string
	program virtualProgram
}

// On 64 workers these small searches vary too much from run to run, so that is left to the benchmark.
func TestDefaultPredictsVirtualCores(t *testing.T) {
	programs := []namedProgram{{"fib", fibOf(15)}, {"alpha-beta with fixed bounds", alphaBetaOf(2, 5, false)}}
	if !testing.Short() {
		programs = append(programs,
			namedProgram{"DPLL", solving(sat.Satisfiable(175, 1, 5)[0])},
			namedProgram{"first queens", firstQueensOf(17)})
	}
	for _, c := range programs {
		t.Run(c.name, func(t *testing.T) {
			p := c.program.record(t)
			for _, workers := range sized([]int{4, 16}, []int{4}) {
				predicted, measured := c.program.compare(t, p, workers, 1)
				assert.InEpsilon(t, measured.speedup, predicted.speedup, 0.2, "on %d", workers)
			}
		})
	}
}

// BenchmarkVirtualCores compares the speed-up and the waste that Default predicts with those of b.N runs on
// virtual cores.
func BenchmarkVirtualCores(b *testing.B) {
	programs := []namedProgram{{"fib", fibOf(20)}}
	var formulas []virtualProgram
	for _, in := range sat.Satisfiable(175, 12, 0) {
		formulas = append(formulas, solving(in))
		programs = append(programs, namedProgram{fmt.Sprint("DPLL/seed=", in.Seed), solving(in)})
	}
	programs = append(programs, namedProgram{"DPLL/four at once", together(formulas[:4]...)})
	for _, n := range []int{14, 16, 17, 18} {
		programs = append(programs, namedProgram{fmt.Sprint("first queens/n=", n), firstQueensOf(n)})
	}
	for _, shared := range []bool{false, true} {
		for seed := range uint64(4) {
			programs = append(programs, namedProgram{fmt.Sprintf("alpha-beta/shared=%t/seed=%d", shared, seed), alphaBetaOf(seed, 5+int(seed%2), shared)})
		}
	}
	for _, c := range programs {
		for _, workers := range []int{4, 16, 64} {
			b.Run(fmt.Sprintf("%s/workers=%d", c.name, workers), func(b *testing.B) {
				t := new(testing.T) // only a test can make a bubble
				predicted, measured := c.program.compare(t, c.program.record(t), workers, b.N)
				require.False(b, t.Failed())
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(predicted.speedup, "predicted")
				b.ReportMetric(measured.speedup, "measured")
				b.ReportMetric(100*predicted.waste, "%-waste-predicted")
				b.ReportMetric(100*measured.waste, "%-waste-measured")
			})
		}
	}
}
