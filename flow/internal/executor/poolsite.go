package executor

import (
	"context"
	"math"

	"github.com/tarai/tarai/flow/internal/schedule"
	"github.com/tarai/tarai/internal/shared/resources"
)

// A poolSite is all the workers of a pool, as one site.
type poolSite struct{ *Executor }

func (e *Executor) addPoolSite() {
	capacity := resources.Amount{Cores: e.config.MaxJobs(), Memory: math.MaxInt64 / 2}
	e.scheduler.AddSite(schedule.SiteSpec{Name: "the cluster", Capacity: capacity, Value: poolSite{e}})
}

func (s poolSite) Attempt(ctx context.Context, job *Job, _ func()) (Result, error) {
	r, final, err := s.runRemotely(ctx, job, 1)
	if final && err == nil {
		err = lostError(r.Failure)
	}
	return r, err
}

type lostError string

func (e lostError) Error() string { return string(e) }
func (lostError) Unwrap() error   { return ErrWorkerLost }

func (e *Executor) pickUp(context.Context, *Job) (r Result, ok bool, err error) { return r, false, nil }
