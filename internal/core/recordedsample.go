package core

import (
	"context"
	"sync"
	"time"

	"github.com/tarai/tarai/internal/profhook"
)

// sampler returns a sampler of the discarded operand fn. It runs as it would have for a thief.
func sampler[R any](ctx context.Context, fn func(context.Context) (R, error)) profhook.Sampler {
	return func(budget time.Duration) (time.Duration, bool) {
		j := NewCall(fn).Job
		profhook.With(nil, func() { j.Prepare(ctx, Immediate|Joined) })
		j.claim()
		took, finished := j.sample(budget)
		j.Discard()
		j.dropPanic(j.failure())
		return took, finished
	}
}

// sample runs the claimed job j, and aborts it after budget. It has a goroutine of its
// own, in case it calls Goexit, and the caller keeps its place until the budget is spent, so that
// nothing else starts.
func (j *Job) sample(budget time.Duration) (took time.Duration, finished bool) {
	done, overdue, caller := make(chan struct{}), make(chan struct{}), j.parent.Load()
	go func() {
		samples.Store(GoroutineID(), j)
		defer samples.Delete(GoroutineID())
		timer := time.AfterFunc(budget, func() {
			j.Abort()
			close(overdue)
		})
		began := time.Now()
		defer func() {
			took, finished = time.Since(began), timer.Stop() && !j.AbortedItself()
			close(done)
		}()
		j.runHere(false, nil)
	}()
	select {
	case <-done:
	case <-overdue: // it may need other work to run before it can stop
		defer caller.releaseSlot().end()
		<-done
	}
	return took, finished
}

var samples sync.Map // by goroutine, the *Job that it is sampling

// currentSample returns the job that this goroutine is sampling, or nil.
func currentSample() *Job {
	found, _ := samples.Load(GoroutineID())
	sample, _ := found.(*Job)
	return sample
}

// endSampleOutside ends this goroutine's sample, if that is about to wait for a job j that is
// not its own, or that a keeper runs. Starting one would change what the program runs.
func (j *Job) endSampleOutside() {
	if sample := currentSample(); sample != nil && (j.executor() != nil || !j.isUnder(&sample.Task)) {
		sample.Abort()
	}
}
