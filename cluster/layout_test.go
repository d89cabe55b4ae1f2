package cluster

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/pool"
)

// program is a pool of the result R and of one kind, whose units are U.
func program[R, U any](c *Cluster) *pool.Pool[R] {
	p := pool.New[R](c.Pool("layouts"))
	pool.Handle(p, pool.NewKind[U]("k"), func(context.Context, U) error { return nil })
	return p
}

// join returns what a worker makes of a submitter's run. One that is let in works until its deadline.
func join[A, B any](t *testing.T, submitter *pool.Pool[A], worker *pool.Pool[B]) (refusal error) {
	_, err := submitter.Run(t.Context(), func(context.Context) error {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second) //tarai:ignore the worker stands for another process
		defer cancel()
		refusal = worker.Work(ctx)
		return nil
	})
	require.NoError(t, err)
	return refusal
}

func TestAProgramThatWouldMisreadValuesCannotJoin(t *testing.T) {
	type (
		precise struct {
			A float32
			B float64
			C float64
		}
		rounded struct {
			A float32
			B float64
			C float32
		}
	)
	c := connectTo(t, "")
	for name, refusal := range map[string]error{
		"an array's length":  join(t, program[int, [3]int](c), program[int, [2]int](c)),
		"a map's keys":       join(t, program[int, map[float64]int](c), program[int, map[float32]int](c)),
		"a type seen before": join(t, program[int, precise](c), program[int, rounded](c)),
		"the result":         join(t, program[Left, int](c), program[Sparse, int](c)),
	} {
		assert.ErrorContains(t, refusal, "than this program", name)
	}
}
