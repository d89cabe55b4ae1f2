package pool

import "github.com/tarai/tarai/internal/core"

// A run finishes in two steps. First it ends: the outcome is fixed, the queued units are dropped and the handlers
// are aborted. Then, when the last handler has returned, it is over, and Run returns.

// An ending says how a run ended.
type ending struct {
	how        End
	noHandlers bool // every handler had already returned, so there is none to abort
	result     any
	err        error
	panic      any                  // the value of a panic that the remote backend has reported
	crash      *core.Call[struct{}] // the job of a runner whose handler panicked or called Goexit
}

// failIfCancelled ends the run if the context that was given to Run has ended.
func (r *run) failIfCancelled() {
	if err := r.scope.Check(); err != nil {
		r.end(ending{how: Failed, err: err})
	}
}

// end ends the run. It reports false if the run had already ended.
func (r *run) end(e ending) bool {
	if r.ended.Load() {
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.endLocked(e)
}

// endLocked is end for a caller that holds run.mu. It releases the lock for a time.
func (r *run) endLocked(e ending) bool {
	if r.ended.Swap(true) {
		return false
	}
	if err := r.scope.Check(); err != nil && (e.how != Stopped && e.crash == nil) {
		e = ending{how: Failed, err: err} // report the cause, not the error that a handler made of it
	}
	r.ending = e
	dropped := r.backend.dropQueued()
	for i := range r.workers {
		if job := r.workers[i].latestRunner; job != nil {
			job.StartAndWatch() // do not wait for a slot, since unrelated work may hold them all
		}
	}
	r.mu.Unlock() // aborting an ask takes the lock
	if !e.noHandlers {
		r.scope.Abort()
	}
	for _, a := range dropped {
		a.job.AbortFuture()
	}
	r.mu.Lock()
	r.mayBeOver = true
	r.endIfAllIdle()
	return true
}

// endIfAllIdle does nothing unless every worker is idle. It then lets the backend end the run or, if the run has
// ended and no handler is left, lets Run return. The caller holds run.mu, which may be released for a time.
func (r *run) endIfAllIdle() {
	switch {
	case len(r.idle) < len(r.workers):
	case !r.ended.Load():
		r.backend.allWorkersIdle()
	case r.mayBeOver && len(r.suspended) == 0:
		r.mayBeOver = false
		close(r.over)
	}
}
