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
	p := pool.New[R](c.Pool("types", Lease(time.Minute)))
	pool.Handle(p, pool.NewKind[U]("k"), func(context.Context, U) error { return nil })
	return p
}

// join returns the error with which a worker's process is rejected from a submitter's run. A worker that is
// accepted works until its deadline.
func join[A, B any](t *testing.T, submitter *pool.Pool[A], worker *pool.Pool[B]) (rejection error) {
	_, err := submitter.Run(t.Context(), func(context.Context) error {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second) //tarai:ignore the worker stands for another process
		defer cancel()
		rejection = worker.Work(ctx)
		return nil
	})
	require.NoError(t, err)
	return rejection
}

func TestAProgramThatWouldMisreadValuesCannotJoin(t *testing.T) {
	t.Parallel()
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
	c := MustConnect(t, "")
	for name, rejection := range map[string]error{
		"an array's length":  join(t, program[int, [3]int](c), program[int, [2]int](c)),
		"a map's keys":       join(t, program[int, map[float64]int](c), program[int, map[float32]int](c)),
		"a type seen before": join(t, program[int, precise](c), program[int, rounded](c)),
		"the result":         join(t, program[struct{ X int }, int](c), program[struct{ N int }, int](c)),
	} {
		assert.ErrorContains(t, rejection, "than this program", name)
	}
}

func TestZonesSurviveUnitsAnswersAndResults(t *testing.T) {
	t.Parallel()
	later := pool.NewQuery[time.Time, time.Time]("later")
	p := pool.New[time.Time](MustConnect(t, "").Pool("zones"))
	pool.Answer(p, later, func(_ context.Context, at time.Time) (time.Time, error) { return at.AddDate(0, 6, 0), nil })
	winter := time.Date(2024, time.January, 2, 3, 4, 5, 6, must(time.LoadLocation("America/New_York")))
	outcome, err := p.Run(t.Context(), func(ctx context.Context) error {
		summer, err := later.Ask(ctx, winter, 0).Read(ctx)
		p.Stop(ctx, summer)
		return err
	})
	require.NoError(t, err)
	assert.Equal(t, "2024-07-02 03:04:05.000000006 -0400 EDT", outcome.Result.String())
	assert.Equal(t, "America/New_York", outcome.Result.Location().String())
}
