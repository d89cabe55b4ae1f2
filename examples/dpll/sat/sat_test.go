package sat_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/examples/dpll/sat"
	"github.com/tarai/tarai/sched"
)

func Example() {
	f, err := sat.ReadDIMACS(strings.NewReader("p cnf 3 2\n1 2 0\n-1 3 0\n"))
	if err != nil {
		panic(err)
	}
	model, found, err := sat.NewSolver(f, nil).Leftmost(context.Background())
	fmt.Println(found, f.SatisfiedBy(model), err)
	fmt.Println(sat.NewSolver(f, nil).Count(context.Background()))
	// Output:
	// true true <nil>
	// 4 <nil>
}

// randomClauses have up to six literals, which may repeat or be opposite. A few have one, or none.
func randomClauses(r *rand.Rand, variables int) (clauses [][]int, dimacs string) {
	clauses = make([][]int, r.IntN(5*variables))
	dimacs = fmt.Sprintln("p cnf", variables, len(clauses))
	for i := range clauses {
		length := 2 + r.IntN(5)
		if r.IntN(20) == 0 {
			length = min(r.IntN(10), 1)
		}
		for range length {
			clauses[i] = append(clauses[i], (1+r.IntN(variables))*(1-2*r.IntN(2)))
			dimacs += fmt.Sprint(clauses[i][len(clauses[i])-1], " ")
		}
		dimacs += "0\n"
	}
	return clauses, dimacs
}

func satisfies(clauses [][]int, trueVariables int) bool {
	holds := func(n int) bool { return (trueVariables>>(max(n, -n)-1)&1 == 1) == (n > 0) }
	return !slices.ContainsFunc(clauses, func(c []int) bool { return !slices.ContainsFunc(c, holds) })
}

func TestSerialAgreesWithTruthTable(t *testing.T) {
	const variables = 9
	outcomes := map[bool]int{}
	for seed := range uint64(300) {
		clauses, dimacs := randomClauses(rand.New(rand.NewPCG(seed, 0)), variables)
		models := int64(0)
		for row := range 1 << variables {
			if satisfies(clauses, row) {
				models++
			}
		}
		f, err := sat.ReadDIMACS(strings.NewReader(dimacs))
		require.NoError(t, err)
		assert.Equal(t, models, sat.NewSolver(f, nil).CountSerial().Int64(), dimacs)
		model, found := sat.NewSolver(f, nil).Serial()
		row := 0
		for _, l := range model {
			row |= int(l&1^1) << (l / 2)
		}
		assert.Equal(t, []bool{models > 0, found, found}, []bool{found, satisfies(clauses, row), f.SatisfiedBy(model)}, dimacs)
		outcomes[found]++
	}
	assert.Greater(t, min(outcomes[true], outcomes[false]), 20, "the seeds give formulas of both kinds")
}

func TestParallelAgreesWithSerial(t *testing.T) {
	for seed := range uint64(8) {
		f := sat.Random(100, seed)
		s := sat.NewSolver(f, nil) // which each search leaves as it was
		leftmost, satisfiable := s.Serial()
		models := s.CountSerial()
		for _, workers := range []int{1, 2, 8} {
			_, err := sched.Run(t.Context(), func(ctx context.Context) (int, error) {
				model, found, err := s.Leftmost(ctx)
				assert.Equal(t, []any{leftmost, satisfiable, nil}, []any{model, found, err})
				model, found, err = s.Any(ctx)
				assert.Equal(t, []any{satisfiable, satisfiable, nil}, []any{f.SatisfiedBy(model), found, err})
				count, err := s.Count(ctx)
				assert.Equal(t, models.String(), count.String())
				return 0, err
			}, sched.Workers(workers))
			require.NoError(t, err)
		}
	}
}
