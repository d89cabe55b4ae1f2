package executor

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/tarai/tarai/flow/internal/dispatch"
	"github.com/tarai/tarai/sched"
)

// A submitter picks up the work of one that was killed, by Job.Key. It waits for an attempt that is still running,
// and finds one that has succeeded in resultsTable. A worker stores a success before it stops listing the attempt as
// running, and the submitter looks in the opposite order, so it cannot miss one.
//
// Only a success is picked up. The key does not cover limits or the machine, so an earlier failure does not show that
// the job would fail now.
//
// A job in a shared folder leaves its outputs there, and the next attempt overwrites them. So before a job whose
// attempt may have succeeded is run again, the earlier attempts under its key are made void.

// pickUps is a submitter's state for picking up.
type pickUps struct {
	stored func() (map[string]bool, error) // the keys of resultsTable, once every earlier worker has reported

	mu      sync.Mutex
	claimed map[string]*dispatch.Attempt // by Job.Key, the running attempts that nobody waits for yet
}

// StillRunning reports whether a worker is running an earlier submitter's attempt under job.Key. That attempt is
// then left alone until [Executor.PickUp], [Executor.Run] or [Executor.Withdraw] is called with the key.
func (e *Executor) StillRunning(ctx context.Context, job *Job) (running bool, err error) {
	if s := e.submitter; s.isResumed() {
		sched.Blocking(ctx, func() {
			var a *dispatch.Attempt
			if a, err = s.claim(ctx, job); a != nil {
				s.pickUps.mu.Lock()
				defer s.pickUps.mu.Unlock()
				running, s.pickUps.claimed[job.Key] = true, a
			}
		})
	}
	return running, err
}

// PickUp returns the result of an earlier submitter's attempt under job.Key, if that has succeeded, or is running
// and goes on to succeed. It never starts a command.
func (e *Executor) PickUp(ctx context.Context, job *Job) (r Result, found bool, err error) {
	sched.Blocking(ctx, func() { r, found, err = e.pickUp(ctx, job) })
	return r, found, err
}

// Withdraw aborts an earlier submitter's attempt at the job, and makes its result void. It returns when the
// attempt's processes have ended. The job needs only its ID, Key and Dir.
func (e *Executor) Withdraw(ctx context.Context, job *Job) (err error) {
	sched.Blocking(ctx, func() {
		if e.submitter.isResumed() {
			err = e.submitter.withdraw(ctx, job)
		}
		if err == nil {
			err = e.withLock(*job).Lock.awaitFree(ctx)
		}
	})
	return err
}

// isResumed reports whether there is a submitter, and an earlier one began its run.
func (s *submitter) isResumed() bool { return s != nil && s.link.Settings().Resumed }

// claim returns the earlier submitter's attempt that is running under the job's key, or nil.
func (s *submitter) claim(ctx context.Context, job *Job) (*dispatch.Attempt, error) {
	s.pickUps.mu.Lock()
	a := s.pickUps.claimed[job.Key]
	delete(s.pickUps.claimed, job.Key)
	s.pickUps.mu.Unlock()
	if a != nil {
		return a, nil
	}
	return s.dispatcher.Claim(ctx, specOf(job))
}

// pickUp is [Executor.PickUp] for a caller that may block.
func (e *Executor) pickUp(ctx context.Context, job *Job) (r Result, found bool, err error) {
	s := e.submitter
	if !s.isResumed() {
		return r, false, nil
	}
	ctx = s.link.WithBlobs(ctx)
	stored, running, err := s.findEarlier(ctx, job)
	var resp response
	if stored != nil {
		resp, err = unpack[response](ctx, stored.Response)
	} else if running != nil {
		resp.Site = running.Worker.Site
	}
	if err != nil || stored == nil && running == nil {
		return r, false, err
	}
	run := jobRun{Executor: e, job: job, attempts: 1}
	log, watched := s.newRemoteLog(job, resp.Site), run.watch(resp.Site)
	if running != nil {
		if resp, err = log.await(ctx, running, watched.Release); err == nil && resp.Failure != "" {
			err = errFailedEarlier
		}
	}
	r, err = s.receive(ctx, job, log, resp, err)
	r.PickedUp = err == nil
	watched.End(outcome(r, err))
	if errors.Is(err, errFailedEarlier) || errors.Is(err, ErrWorkerLost) || errors.Is(err, ErrPreempted) {
		return Result{}, false, nil
	}
	return r, err == nil, err
}

// findEarlier returns a stored success under the job's key, or else an attempt that is running under it, or neither.
// It aborts any other earlier attempt at the job.
func (s *submitter) findEarlier(ctx context.Context, job *Job) (stored *storedResponse, running *dispatch.Attempt, err error) {
	if running, err = s.claim(ctx, job); err != nil || job.Key == "" {
		return nil, nil, err
	}
	var void *dispatch.ID
	if stored, err = s.findStored(ctx, job.Key); err == nil && job.Dir != "" && (running != nil || stored != nil) {
		void, err = getRecord[dispatch.ID](ctx, s.link, voidsTable, job.Key)
	}
	counts := func(id dispatch.ID) bool { return err == nil && (void == nil || !id.Before(*void)) }
	if stored != nil && !counts(stored.Attempt) {
		stored = nil
	}
	if running != nil && (stored != nil || !counts(running.ID)) {
		running.Abort()
		running = nil
	}
	return stored, running, err
}

var errFailedEarlier = errors.New("it failed, but an earlier run started it, so it does not count")

// findStored returns the success that is stored under a key, or nil. It asks the server only if there may be one.
func (s *submitter) findStored(ctx context.Context, key string) (*storedResponse, error) {
	keys, err := s.pickUps.stored()
	if err != nil || !keys[Key(key)] && !s.dispatcher.HadOrphan(Key(key)) {
		return nil, err
	}
	return getRecord[storedResponse](ctx, s.link, resultsTable, key)
}

// void ensures that no later submitter picks up any of the attempts so far at a job in a shared folder.
func (s *submitter) void(ctx context.Context, job *Job) error {
	if job.Dir == "" || job.Key == "" {
		return nil
	}
	return putRecord(ctx, s.link, voidsTable, job.Key, s.dispatcher.NextID())
}

func (s *submitter) withdraw(ctx context.Context, job *Job) error {
	a, err := s.claim(ctx, job)
	if a != nil {
		a.Abort()
		_, _ = a.Wait(ctx, io.Discard, func() {}) // if its worker is lost, the job's lock shows when it has ended
	}
	if err != nil {
		return err
	}
	return s.void(ctx, job)
}
