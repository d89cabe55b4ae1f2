package core

import (
	"context"
	"sync"
	"time"

	"github.com/tarai/tarai/internal/goruntime"
	"github.com/tarai/tarai/internal/profhook"
)

// A pool that is made by a recorded goroutine has one place, so its futures run one at a
// time, when they are read. Its workers have this bit in their owner. That fails the
// ownership check that every fork makes anyway, so the fast paths need no other.
const recordedOwner uintptr = 1

// recordedBody is the body of a job that was made by a recorded goroutine.
type recordedBody struct {
	body
	job    *Job
	future profhook.Future
	quiet  bool // it is only being sampled
}

// record notes the making of j, which nobody else knows of yet.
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

// unrecordedBody is the body of a job that is under a recording, but was made by a goroutine
// that is not being recorded.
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

// recordWait calls wait, which waits for j, between two strands.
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

// recordAbort notes that j is about to be aborted.
func (j *Job) recordAbort(sample profhook.Sampler) {
	if th := profhook.Current(); th != nil {
		if f := j.recordedAs(); f != nil {
			th.Abort(f, sample)
		}
	}
}

// DiscardUnneeded is Discard for a queued job, which a recording may first run to see what it costs.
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

// adjustRecorded is adjust for a recorded pool, where a spare would disturb the timing. It
// gets one only if nothing at all is running, or at last, if nothing has forked
// for seconds: a task may be spinning, or blocked in a busy process.
func (p *scheduler) adjustRecorded(s *slotPolicy) {
	const patience = 2 * time.Second
	_, active := goruntime.ProcessorUse()
	taken, limit := running(p.state.Load()), int32(1)
	s.procs = 1
	if active <= 0 {
		limit = max(limit, taken+s.step)
		s.step, s.interval = min(max(2*s.step, 1), maxSlotStep), minMonitorInterval
	} else {
		s.step, s.interval = 0, min(2*s.interval, maxMonitorInterval)
	}
	computing := time.Duration(min(max(min(taken, active), 1), 16))
	switch {
	case s.periodBegan.IsZero() || s.steps != profhook.Steps():
		s.periodBegan, s.steps = time.Now(), profhook.Steps()
	case time.Since(s.periodBegan) >= patience*computing*computing:
		s.periodBegan, limit = time.Now(), max(limit, taken+1)
	}
	p.limit.Store(limit)
}
