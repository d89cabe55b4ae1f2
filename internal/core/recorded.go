package core

import (
	"context"
	"sync"
	"time"

	"github.com/tarai/tarai/internal/goruntime"
	"github.com/tarai/tarai/internal/profhook"
)

// recordedOwner is set in worker.owner for the workers of a scheduler that a recorded goroutine has made. The
// bit makes the ownership check fail, which every fork makes anyway, so the fast paths need no test for the
// profiler.
//
// Such a scheduler has one slot, so its futures run one at a time, when they are read.
const recordedOwner uintptr = 1

// recordedBody wraps the body of a job that was made by a recorded goroutine.
type recordedBody struct {
	body
	job    *Job
	future profhook.Future
	quiet  bool // the job is only being sampled, so its run is not recorded
}

// record tells the profiler that j has been made. No other goroutine may know of j yet.
func (j *Job) record(ctx context.Context, kind Kind) {
	th := profhook.Current()
	if th == nil {
		if t := nearestTask(ctx); t != nil && t.env.scheduler != nil && t.env.scheduler.thread != nil {
			j.body = &unrecordedBody{j.body, sync.OnceFunc(t.env.scheduler.thread.Stranger())}
		}
		return
	}
	r := &recordedBody{body: j.body, job: j, future: th.Spawn(kind == Queued|Joined)}
	j.body = r
	j.ensureDetails().future.Store(new(r.future))
}

func (r *recordedBody) call() (err error) {
	if r.quiet {
		return r.body.call()
	}
	r.future.Run(func() { err = r.body.call() }, func() (any, bool) { return r.result(), r.job.Ended() })
	return err
}

func (r *recordedBody) forget() {
	r.future.Skip()
	r.body.forget()
}

// unrecordedBody wraps the body of a job that is under a recording, but was made by a goroutine that is not
// being recorded.
type unrecordedBody struct {
	body
	ended func()
}

func (s *unrecordedBody) call() error {
	defer s.ended()
	return s.body.call()
}

func (s *unrecordedBody) forget() {
	s.ended()
	s.body.forget()
}

// recordedAs returns the record of j, or nil.
func (j *Job) recordedAs() profhook.Future {
	if e := j.details.Load(); e != nil {
		if f := e.future.Load(); f != nil {
			return *f
		}
	}
	return nil
}

// recorder returns this goroutine's Thread, if it has one and j has or may get a record.
func (j *Job) recorder() profhook.Thread {
	if th := profhook.Current(); th != nil && (j.env == promiseEnv || j.recordedAs() != nil) {
		return th
	}
	return nil
}

// recordWait calls wait, which waits for j. It tells the profiler, so that the wait does not count as work.
func (j *Job) recordWait(th profhook.Thread, wait func()) {
	th.Pause(false)
	defer func() {
		if j.Closed() {
			state := j.state.Load()
			th.Resume(j.recordedAs(), !isDiscard(state) && state&(abortedAsFuture|joined|failed) != abortedAsFuture|failed)
		} else {
			th.Resume(nil, false)
		}
	}()
	profhook.With(nil, wait)
}

func (j *Job) recordAwait(ctx context.Context, th profhook.Thread) (err error) {
	j.recordWait(th, func() { err = j.Await(ctx) })
	return err
}

// recordAbort tells the profiler that j is about to be aborted.
func (j *Job) recordAbort(sample profhook.Sampler) {
	if th := profhook.Current(); th != nil {
		if f := j.recordedAs(); f != nil {
			th.Abort(f, sample)
		}
	}
}

// DiscardUnneeded is Discard for a queued job. The profiler may first run the job, to see what it would have
// cost.
func (j *Job) DiscardUnneeded() {
	if profhook.Active() {
		j.recordAbort(func(budget time.Duration) (time.Duration, bool) {
			if !j.claim() {
				return 0, false
			}
			j.body.(*recordedBody).quiet = true
			return j.sample(budget)
		})
	}
	j.Discard()
}

// adjustRecorded is adjustLimit for a recorded scheduler, where an extra worker would disturb the timing. It
// adds slots only if nothing at all is running, or, as a last resort, if nothing has forked for seconds. In
// that case a task may be spinning, or blocked in a process that is busy with other work.
func (s *scheduler) adjustRecorded(policy *slotPolicy) {
	const patience = 2 * time.Second
	_, active := goruntime.ProcessorUse()
	taken, limit := running(s.state.Load()), int32(1)
	policy.procs = 1
	if active <= 0 {
		limit = max(limit, taken+policy.step)
		policy.step, policy.interval = min(max(2*policy.step, 1), maxSlotStep), minMonitorInterval
	} else {
		policy.step, policy.interval = 0, min(2*policy.interval, maxMonitorInterval)
	}
	computing := time.Duration(min(max(min(taken, active), 1), 16))
	switch {
	case policy.periodBegan.IsZero() || policy.steps != profhook.Steps():
		policy.periodBegan, policy.steps = time.Now(), profhook.Steps()
	case time.Since(policy.periodBegan) >= patience*computing*computing:
		policy.periodBegan, limit = time.Now(), max(limit, taken+1)
	}
	s.limit.Store(limit)
}
