package given_test

import (
	"context"
	"errors"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/tarai/tarai/examples/prove/given"
	"github.com/tarai/tarai/sched"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type newCalculus = func(*given.Desk[*residue]) given.Calculus[*residue]

func run(ctx context.Context, workers int, calculus newCalculus, opts given.Options) (given.Outcome[*residue], error) {
	return sched.Run(ctx, func(ctx context.Context) (given.Outcome[*residue], error) {
		return given.Run(ctx, calculus, opts)
	}, sched.Workers(workers))
}

// inferring is sums with another rule.
type inferring struct {
	sums
	infer func(sums, *residue)
}

func (c inferring) Infer(r *residue) { c.infer(c.sums, r) }

func (r *residues) with(infer func(sums, *residue)) newCalculus {
	return func(desk *given.Desk[*residue]) given.Calculus[*residue] { return inferring{sums{r, desk}, infer} }
}

func TestEveryPairIsCombinedExactlyOnce(t *testing.T) {
	for _, workers := range []int{1, 2, 4, 8} {
		o, err := run(t.Context(), workers, (&residues{seeds: []int{2}}).calculus, given.Options{AgeEvery: 3})
		require.NoError(t, err)
		assert.True(t, o.Saturated)
		assert.Equal(t, given.Counts{Generated: 500 * 501 / 2, Kept: 500, Given: 500}, o.Counts, "%d workers", workers)
	}
}

func TestClausesThatAreGivenAtTheSameTimeAreCombined(t *testing.T) {
	var both sync.WaitGroup
	both.Add(2)
	shared := &residues{seeds: []int{200, 500}}
	o, err := run(t.Context(), 2, shared.with(func(s sums, r *residue) {
		if r.Turn() <= 2 {
			both.Done()
			both.Wait()
			s.Infer(r)
		}
	}), given.Options{})
	require.NoError(t, err)
	assert.True(t, shared.kept[700].Load())
	assert.EqualValues(t, 3, o.Generated)
}

func TestTheLightestClauseGoesFirstAndSometimesTheOldest(t *testing.T) {
	for ageEvery, want := range map[int][]int{0: {10, 1, 2, 3, 900}, 2: {10, 1, 900, 2, 3}} {
		var order []int
		_, err := run(t.Context(), 1, (&residues{seeds: []int{900, 10}}).with(func(s sums, r *residue) {
			if order = append(order, r.n); r.n == 10 {
				for _, n := range []int{3, 1, 2} {
					s.desk.Offer(&residue{n: n}, n, 0)
				}
			}
		}), given.Options{AgeEvery: ageEvery})
		require.NoError(t, err)
		assert.Equal(t, want, order)
	}
}

func TestARunThatDiscardsIsNotSaturated(t *testing.T) {
	o, err := run(t.Context(), 1, (&residues{seeds: []int{1}}).calculus, given.Options{Room: 3})
	require.NoError(t, err)
	assert.Positive(t, o.TooHeavy)
	assert.False(t, o.Saturated)

	o, err = run(t.Context(), 2, (&residues{seeds: []int{1}}).with(func(s sums, _ *residue) { s.desk.Lost() }), given.Options{})
	require.NoError(t, err)
	assert.False(t, o.Saturated)

	o, err = run(t.Context(), 2, (&residues{seeds: []int{1}}).calculus, given.Options{Memory: 5000})
	require.ErrorIs(t, err, given.ErrMemory)
	assert.False(t, o.Saturated)
}

func TestAnEndlessUnitStopsWithItsContext(t *testing.T) {
	enough := errors.New("enough")
	ctx, cancel := context.WithCancelCause(t.Context())
	o, err := run(ctx, 2, (&residues{seeds: []int{1}}).with(func(s sums, _ *residue) {
		for s.desk.Spend(1) {
			cancel(enough)
		}
	}), given.Options{})
	require.ErrorIs(t, err, enough)
	assert.False(t, o.Saturated)
}
