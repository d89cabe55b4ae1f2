package core

import (
	"context"
	"sync"
	"time"

	"github.com/tarai/tarai/internal/profhook"
)

// sampler returns a function with which the profiler can run the discarded operand fn, to see what it costs. fn
// runs as it would for a thief.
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

// sample runs the claimed job j, and aborts it once budget has passed. The job has a goroutine of its own, in
// case it calls Goexit. The caller keeps its slot until the budget is spent, so that nothing else starts.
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
	case <-overdue: // the job may need other work to run before it can stop
		defer caller.releaseSlot().end()
		<-done
	}
	return took, finished
}

var samples sync.Map // maps a goroutine's ID to the *Job that it is sampling

// currentSample returns the job that this goroutine is sampling, or nil.
func currentSample() *Job {
	found, _ := samples.Load(GoroutineID())
	sample, _ := found.(*Job)
	return sample
}

// endSampleOutside is called before this goroutine waits for j. If the goroutine is running a sample, and j is
// outside the sample or has an executor, it aborts the sample. Starting such a job would change what the
// program runs.
func (j *Job) endSampleOutside() {
	if sample := currentSample(); sample != nil && (j.executor() != nil || !j.isUnder(&sample.Task)) {
		sample.Abort()
	}
}
