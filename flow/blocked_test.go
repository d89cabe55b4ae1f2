package flow_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/flow"
	"github.com/tarai/tarai/sched"
)

// A randomNode is a value of a random dataflow program: one more than the sum of some earlier values.
type randomNode struct {
	reads    []int
	shape    int  // how it is computed; see startNode
	fails    bool // after reading, and for a collection, after putting a part
	careless bool // it ignores the errors of its waits
}

// startNode starts the tasks of a node, and returns a function that waits for its value.
func startNode(ctx context.Context, name string, n randomNode, earlier []func(context.Context) (int, error)) func(context.Context) (int, error) {
	sum := func(ctx context.Context) (int, error) {
		total := 1
		for _, i := range n.reads {
			value, err := earlier[i](ctx)
			if err != nil && !n.careless {
				return 0, err
			}
			total += value
		}
		if n.fails {
			return 0, errEnough
		}
		return total, nil
	}
	if n.shape == 0 {
		return flow.Compute(ctx, name, sum).Get
	}
	c := flow.NewCollection[int, int](name)
	flow.Go(ctx, "part", func(ctx context.Context) error { return c.Put(ctx, 0, 0) }, c)
	flow.Go(ctx, name, func(ctx context.Context) error {
		total, err := sum(ctx)
		if err == nil {
			flow.Go(ctx, "put", func(ctx context.Context) error { return c.Put(ctx, 1, total) })
		}
		return err
	}, c)
	from := c
	switch n.shape {
	case 1:
		return func(ctx context.Context) (int, error) { return c.Get(ctx, 1) }
	case 2:
		from = flow.NewCollection[int, int]("copy")
		flow.ForEach(ctx, c, from.Put, from)
	}
	return flow.Reduce(ctx, from, 0, func(a, b int) int { return a + b }).Get
}

func TestKeepGoingComputesExactlyWhatDoesNotDependOnAFailure(t *testing.T) {
	random, blockedInAll := rand.New(rand.NewPCG(1, 2)), 0
	for range scaled(200, 50) {
		nodes, want, wantFailures := make([]randomNode, 12), map[int]int{}, []string{}
		for i := range nodes {
			n := randomNode{reads: random.Perm(i)[:min(i, random.IntN(3))], shape: random.IntN(4), fails: random.IntN(8) == 0, careless: random.IntN(2) == 0}
			total, blocked := 1, false
			for _, j := range n.reads {
				total, blocked = total+want[j], blocked || want[j] == 0
			}
			switch nodes[i] = n; {
			case blocked:
				blockedInAll++
			case n.fails:
				wantFailures = append(wantFailures, fmt.Sprintf("flow: n%02d: enough", i))
			default:
				want[i] = total
			}
		}
		var mu sync.Mutex
		got := map[int]int{}
		err := flow.Run(t.Context(), func(ctx context.Context) error {
			var values []func(context.Context) (int, error)
			for i, n := range nodes {
				get := startNode(ctx, fmt.Sprintf("n%02d", i), n, slices.Clip(values))
				values = append(values, get)
				flow.Go(ctx, "look", func(ctx context.Context) error {
					value, err := get(ctx)
					if err != nil {
						assert.ErrorIs(t, err, flow.ErrBlocked)
						return err
					}
					mu.Lock()
					defer mu.Unlock()
					got[i] = value
					return nil
				})
			}
			return nil
		}, flow.KeepGoing())
		require.Equal(t, want, got)
		if len(wantFailures) == 0 {
			require.NoError(t, err)
		} else {
			require.EqualError(t, err, strings.Join(wantFailures, "\n"))
		}
	}
	assert.Greater(t, blockedInAll, 20)
}

func TestAStreamGoesOnPastMoreFailuresThanItHolds(t *testing.T) {
	var handled atomic.Int32
	err := flow.Run(t.Context(), func(ctx context.Context) error {
		stream, out := flow.NewStream[int, int]("stream", 2), flow.NewCollection[int, int]("out")
		flow.ForEach(ctx, stream, func(ctx context.Context, i, _ int) error {
			if handled.Add(1); i%2 == 0 {
				return errEnough
			}
			return out.Put(ctx, i, i)
		}, out)
		fill(ctx, stream, 20)
		odd, err := out.Get(ctx, 19)
		assert.Equal(t, []any{19, nil}, []any{odd, err})
		_, err = out.Get(ctx, 18)
		assert.NotErrorIs(t, err, flow.ErrAbsent)
		return err
	}, flow.KeepGoing())
	assert.EqualValues(t, 20, handled.Load())
	assert.Equal(t, 10, strings.Count(err.Error(), "enough"))
}

func TestABlockedTaskAssignsNothingAndTakesNoTag(t *testing.T) {
	var stepped atomic.Bool
	err := flow.Run(t.Context(), func(ctx context.Context) error {
		bad, x := flow.Compute(ctx, "bad", func(context.Context) (int, error) { return 0, errEnough }), flow.NewVar[int]("x")
		step := flow.NewStep("step", func(context.Context, int) error { stepped.Store(true); return nil })
		tried := make(chan struct{})
		flow.Go(ctx, "careless", func(ctx context.Context) error {
			defer close(tried)
			value, _ := bad.Get(ctx)
			step.Put(ctx, 1)
			flow.Go(ctx, "child", func(context.Context) error { panic("it ran") })
			assert.ErrorIs(t, x.Set(ctx, value), flow.ErrBlocked)
			return nil
		})
		flow.Go(ctx, "reader", func(ctx context.Context) error {
			_, err := x.Get(ctx)
			assert.ErrorIs(t, err, flow.ErrBlocked)
			return err
		})
		sched.Blocking(ctx, func() { <-tried })
		step.Put(ctx, 1)
		return nil
	}, flow.KeepGoing())
	require.EqualError(t, err, "flow: bad: enough")
	assert.True(t, stepped.Load())
}

func TestAWaitForWhatAFailedTaskMightHaveSetIsNoDeadlock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		finished := false
		err := flow.Run(t.Context(), func(ctx context.Context) error {
			flow.Go(ctx, "setter", func(context.Context) error { return errEnough })
			flow.Go(ctx, "slow", func(context.Context) error { time.Sleep(time.Hour); finished = true; return nil })
			return await(flow.NewVar[int]("x"))(ctx)
		}, flow.KeepGoing())
		assert.EqualError(t, err, "flow: setter: enough")
		assert.True(t, finished)
	})
}

func TestKeepGoingStillEndsAtADeadlockAMistakeOrACancellation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		err := flow.Run(t.Context(), await(flow.NewVar[int]("x")), flow.KeepGoing())
		assert.ErrorAs(t, err, new(*flow.DeadlockError))

		err = flow.Run(t.Context(), func(ctx context.Context) error {
			x := flow.NewVar[int]("x")
			flow.Go(ctx, "endless", func(ctx context.Context) error { <-ctx.Done(); return nil })
			return errors.Join(x.Set(ctx, 1), x.Set(ctx, 2))
		}, flow.KeepGoing())
		assert.Equal(t, 1, strings.Count(err.Error(), "twice"))
		assert.ErrorAs(t, err, new(*flow.AssignmentError))

		ctx, cancel := context.WithCancel(t.Context())
		err = flow.Run(ctx, func(ctx context.Context) error {
			defer cancel()
			return await(flow.Compute(ctx, "bad", func(context.Context) (int, error) { return 0, errEnough }))(ctx)
		}, flow.KeepGoing())
		assert.ErrorIs(t, err, errEnough)

		err = flow.Run(t.Context(), func(context.Context) error { return flow.ErrBlocked }, flow.KeepGoing())
		assert.ErrorIs(t, err, flow.ErrBlocked, "nothing blocked it, so it has failed")
	})
}
