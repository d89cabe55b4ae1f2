package executor

import (
	"context"
	"errors"
	"fmt"

	"github.com/tarai/tarai/flow/internal/monitor"
	"github.com/tarai/tarai/flow/internal/schedule"
	"github.com/tarai/tarai/internal/shared/localpath"
	"github.com/tarai/tarai/sched"
)

// preemptionsPerTry is how many pre-emptions count as much as one lost worker. A job cannot cause its own
// pre-emption, but it may be longer than any allocation that its workers get, and then it must end some time.
const preemptionsPerTry = 10

// Run runs a job until an attempt succeeds or the retries are used up. It returns the last attempt's result
// and the number of attempts. A failed command, or a job that fits no site, is reported in Result.Failure: Run
// returns an error only if ctx ends or something fails on this machine.
func (e *Executor) Run(ctx context.Context, job *Job) (r Result, attempts int, err error) {
	sched.Blocking(ctx, func() {
		run := jobRun{Executor: e, job: e.withLock(*job)}
		r, err = run.untilFinal(ctx)
		attempts = run.attempts
	})
	return r, attempts, err
}

// A jobRun is the state of one call of Run.
type jobRun struct {
	*Executor
	job      *Job
	attempts int // those that started
	failures int // the failed attempts that count against the job
	losses   int // the attempts without a result, in units of one pre-emption
}

// untilFinal makes attempts until one has the job's final result.
func (run *jobRun) untilFinal(ctx context.Context) (Result, error) {
	job := run.job
	if r, ok, err := run.pickUp(ctx, job); err != nil {
		return r, err
	} else if ok {
		run.attempts++
		return r, nil
	}
	if err := run.submitter.prepare(ctx, job); err != nil {
		return Result{}, err
	}
	ticket := run.scheduler.NewTicket(schedule.Job{
		Name: job.Name, Kind: job.Kind, Needs: job.Needs, Elastic: job.Elastic, TimeLimit: job.TimeLimit,
		Expected: job.Expected, Remaining: job.Remaining, Created: job.Created, MayFail: job.MayFail,
	})
	for {
		grant, err := ticket.Acquire(ctx)
		if unfit, ok := errors.AsType[*schedule.UnfitError](err); ok && ctx.Err() == nil {
			return Result{Failure: unfit.Error(), ExitStatus: -1}, nil
		} else if err != nil {
			return Result{}, err
		}
		if r, final, err := run.attempt(ctx, grant); final {
			return r, err
		}
	}
}

// attempt makes one attempt, ends its grant, and reports whether its result is final.
func (run *jobRun) attempt(ctx context.Context, grant *schedule.Grant) (r Result, final bool, err error) {
	run.attempts++
	run.job.Needs = grant.Needs()
	watched := run.watch(grant.Site.Name)
	r, err = grant.Site.Value.(Site).Attempt(ctx, run.job, func() {
		watched.Release()
		grant.Free()
	})
	watched.End(outcome(r, err))
	switch {
	case err == nil && r.Failure == "":
		grant.Succeeded()
		return r, true, nil
	case err == nil:
		if !grant.Failed(ctx, describeFailure(r)) {
			run.failures++
		}
		return r, run.failures > run.config.Retries, nil
	}
	grant.Abandon()
	switch {
	case errors.Is(err, ErrNotStarted):
		run.attempts--
		return r, false, nil
	case errors.Is(err, ErrPreempted):
		run.losses++
	case errors.Is(err, ErrWorkerLost):
		run.losses += preemptionsPerTry
	default:
		return r, true, err
	}
	r.Site, r.Failure, r.ExitStatus = grant.Site.Name, err.Error(), -1
	return r, run.losses >= run.tries*preemptionsPerTry, nil
}

// watch tells the monitor that the latest attempt starts.
func (run *jobRun) watch(site string) *monitor.Attempt {
	return run.config.Monitor.Start(monitor.Job{Name: run.job.Name, Kind: run.job.Kind, Needs: run.job.Needs}, site, run.attempts)
}

// outcome describes the end of an attempt for the monitor.
func outcome(r Result, err error) monitor.Result {
	o := monitor.Result{Failure: r.Failure, Took: r.Took, CPU: r.CPU, PeakMemory: r.PeakMemory, Log: r.Log, PickedUp: r.PickedUp}
	switch {
	case errors.Is(err, ErrNotStarted):
		o.Status = monitor.AttemptNotStarted
	case errors.Is(err, ErrWorkerLost), errors.Is(err, ErrPreempted):
		o.Status, o.Failure = monitor.AttemptLost, err.Error()
	case err != nil:
		o.Status, o.Failure = monitor.AttemptInterrupted, err.Error()
	case r.Failure != "":
		o.Status = monitor.AttemptFailed
	}
	return o
}

// describeFailure describes a failed attempt for the scheduler.
func describeFailure(r Result) schedule.Failure {
	const notExecutable, notFound = 126, 127 // the statuses by which a shell says so
	f := schedule.Failure{Took: r.Took, TimedOut: r.TimedOut, Summary: r.Failure}
	f.NotStarted = r.ExitStatus == notExecutable || r.ExitStatus == notFound || r.ExitStatus < 0 && r.CPU == 0
	if r.Log != "" {
		f.Summary = fmt.Sprintf("%s (log: %s)", r.Failure, localpath.Short(r.Log))
	}
	return f
}
