package flow_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tarai/tarai/flow"
	"github.com/tarai/tarai/sched"
)

func TestARecursiveStepRunsOnceForEachTag(t *testing.T) {
	var runs atomic.Int64
	require.NoError(t, flow.Run(t.Context(), func(ctx context.Context) error {
		fibs := flow.NewCollection[int, int]("fibs")
		var fib *flow.Step[int]
		fib = flow.NewStep("fib", func(ctx context.Context, n int) error {
			if runs.Add(1); n < 2 {
				return fibs.Put(ctx, n, n)
			}
			fib.Put(ctx, n-1)
			fib.Put(ctx, n-2)
			a, errA := fibs.Get(ctx, n-1)
			b, errB := fibs.Get(ctx, n-2)
			return errors.Join(errA, errB, fibs.Put(ctx, n, a+b))
		}, fibs)
		fib.Put(ctx, 40)
		all, err := fibs.All(ctx)
		assert.Equal(t, 102334155, all[40])
		return err
	}))
	assert.EqualValues(t, 41, runs.Load())
}

func TestASplitMayTriggerItsJoin(t *testing.T) {
	for _, n := range []int{0, 1, 50} {
		require.NoError(t, flow.Run(t.Context(), func(ctx context.Context) error {
			parts := flow.NewCollection[int, int]("parts")
			work := flow.NewStep("work", func(ctx context.Context, i int) error { return parts.Put(ctx, i, i) }, parts)
			join := flow.NewStep("join", func(ctx context.Context, count int) error {
				all, err := flow.Sorted(ctx, parts)
				assert.Len(t, all, count)
				return err
			})
			flow.Go(ctx, "split", func(ctx context.Context) error {
				join.Put(ctx, n)
				for i := range n {
					work.Put(ctx, i)
				}
				return nil
			}, parts)
			return nil
		}))
	}
}

func mix(sum, v int) int { return (31*sum + v) % 1_000_003 }

// Each node folds some earlier ones. They are started in any order, as tasks or as steps.
func TestRandomGraphsGiveTheSerialResult(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(1, 40).Draw(t, "nodes")
		needs, want, ids, wantGroups, wantSum := make([][]int, n), make([]int, n), make([]int, n), map[int][]int{}, 0
		for i := range n {
			if ids[i], want[i] = i, i; i > 0 {
				needs[i] = rapid.SliceOfN(rapid.IntRange(0, i-1), 0, 4).Draw(t, "needs")
			}
			for _, j := range needs[i] {
				want[i] = mix(want[i], want[j])
			}
			wantGroups[want[i]%3], wantSum = append(wantGroups[want[i]%3], want[i]), mix(wantSum, want[i])
		}
		order, asStep := rapid.Permutation(ids).Draw(t, "order"), rapid.SliceOfN(rapid.Bool(), n, n).Draw(t, "as step")
		var groups map[int][]int
		var sum int
		main := func(ctx context.Context) (err error) {
			values, copies := flow.NewCollection[int, int]("values"), flow.NewCollection[int, int]("copies")
			node := func(ctx context.Context, i int) error {
				value := i
				for _, j := range needs[i] {
					v, err := values.Get(ctx, j)
					if err != nil {
						return err
					}
					value = mix(value, v)
				}
				return values.Put(ctx, i, value)
			}
			grouped, reduced := flow.GroupBy(ctx, copies, func(v int) int { return v % 3 }), flow.Reduce(ctx, copies, 0, mix)
			flow.ForEach(ctx, values, copies.Put, copies)
			step := flow.NewStep("node", node, values)
			for _, i := range order {
				if asStep[i] {
					step.Put(ctx, i)
				} else {
					flow.Go(ctx, fmt.Sprint(i), func(ctx context.Context) error { return node(ctx, i) }, values)
				}
			}
			if groups, err = grouped.All(ctx); err == nil {
				sum, err = reduced.Get(ctx)
			}
			return err
		}
		_, err := sched.Run(t.Context(), func(ctx context.Context) (int, error) { return 0, flow.Run(ctx, main) },
			sched.Workers(rapid.IntRange(1, 8).Draw(t, "workers")))
		require.NoError(t, err)
		assert.Empty(t, cmp.Diff(wantGroups, groups))
		assert.Equal(t, wantSum, sum)
	})
}
