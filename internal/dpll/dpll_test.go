package dpll_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/internal/dpll"
	"github.com/tarai/tarai/sched"
)

func Example() {
	f := dpll.Satisfiable(50, 1, 0)[0].Formula
	model, found, err := dpll.NewSolver(f, nil).Parallel(context.Background())
	fmt.Println(found, f.SatisfiedBy(model), err)
	// Output: true true <nil>
}

func TestSerialAgreesWithTruthTable(t *testing.T) {
	const variables = 10
	outcomes := map[bool]int{}
	for seed := range uint64(40) {
		f, satisfiable := dpll.Random(variables, seed), false
		row := make(dpll.Model, variables)
		for signs := 0; signs < 1<<variables && !satisfiable; signs++ {
			for v := range row {
				row[v] = dpll.Literal(2*v + signs>>v&1)
			}
			satisfiable = f.SatisfiedBy(row)
		}
		model, found := dpll.NewSolver(f, nil).Serial()
		assert.Equal(t, satisfiable, found, "seed %d", seed)
		assert.Equal(t, satisfiable, f.SatisfiedBy(model), "seed %d", seed)
		outcomes[found]++
	}
	assert.Len(t, outcomes, 2, "the seeds give formulas of both kinds")
}

func TestParallelFindsTheSerialModel(t *testing.T) {
	for _, instance := range dpll.Satisfiable(100, 6, 0) {
		for _, workers := range []int{1, 2, 8} {
			model, err := sched.Run(t.Context(), func(ctx context.Context) (dpll.Model, error) {
				model, _, err := dpll.NewSolver(instance.Formula, nil).Parallel(ctx)
				return model, err
			}, sched.Workers(workers))
			require.NoError(t, err)
			assert.Equal(t, instance.Model, model, "seed %d on %d workers", instance.Seed, workers)
		}
	}
}
