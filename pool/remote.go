package pool

import (
	"context"
	"reflect"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/shared/remote"
)

// A remoteBackend is the [backend] of a run that spans processes. It leaves the queues, the limits and the end of
// the run to a session, for which it is the [remote.Host]. Each handler has a [remote.Attempt], and the workers'
// own queues stay empty.
type remoteBackend struct {
	run     *run
	session remote.Session
}

func (r *run) openRemoteBackend(c remote.Config, result reflect.Type, submit bool) error {
	program := remote.Program{Result: result, Workers: len(r.workers)}
	for i := range r.kinds {
		k := &r.kinds[i]
		described := remote.Kind{Name: k.name, Limit: -1, Unit: k.unitType, Answer: k.answerType}
		if k.limited {
			described.Limit, k.limit = k.limit, unlimited // the session enforces it
		}
		program.Kinds = append(program.Kinds, described)
	}
	session, err := c.Backend(&r.scope.Task, program, submit)
	if err != nil {
		return err
	}
	rb := &remoteBackend{run: r, session: session}
	r.backend, r.fastPath, r.idleScans = rb, false, 0
	session.Start(&r.scope.Task, rb)
	return nil
}

// Wake implements [remote.Host].
func (rb *remoteBackend) Wake(worker int) {
	r := rb.run
	r.mu.Lock()
	defer r.mu.Unlock()
	if w := &r.workers[worker]; w.isIdle() && !r.ended.Load() {
		r.wake(w)
	}
}

// End implements [remote.Host].
func (rb *remoteBackend) End(e remote.Ending) {
	end := ending{how: Drained, result: e.Result, err: e.Err, panic: e.Panic}
	switch _, stuck := e.Err.(*StuckError); { //nolint:errorlint // a handler's error that wraps one is a failure
	case e.Stopped:
		end.how = Stopped
	case stuck:
		end.how = Stuck
	case e.Err != nil || e.Panic != nil:
		end.how = Failed
	}
	rb.run.end(end)
}

func (rb *remoteBackend) start(seed func(context.Context) error) func(context.Context) error {
	for worker := range rb.run.workers {
		rb.Wake(worker)
	}
	return func(ctx context.Context) error {
		if seed == nil {
			return nil
		}
		attempt := rb.session.Seed()
		handlerOf(ctx).attempt = attempt
		if err := seed(attempt.Context(ctx)); err != nil {
			return err
		}
		return rb.session.FinishSeed(ctx)
	}
}

func (rb *remoteBackend) close() { rb.session.Close(rb.run.ending.err) }

func (rb *remoteBackend) stop(ctx context.Context, result any) bool {
	return rb.session.Stop(ctx, result)
}

func (rb *remoteBackend) workerNumber(w *worker) int { return rb.session.WorkerNumber(w.index) }

func (rb *remoteBackend) stats() Stats {
	workers, kinds := rb.session.Stats()
	stats := Stats{Workers: workers, Kinds: map[string]Counts{}}
	for name, c := range kinds {
		stats.addKind(name, Counts(c))
	}
	return stats
}

func (a address) remote() remote.Address {
	return remote.Address{Kind: a.name, Targeted: a.targeted, Worker: a.worker}
}

func (*remoteBackend) put(ctx context.Context, by *handler, _ *kind, to address, unit any, priority int) error {
	return by.attempt.Put(ctx, to.remote(), unit, priority)
}

func (rb *remoteBackend) take(rn *runner, _ rank) (*boxed, *handler) {
	r := rb.run
	if r.ended.Load() {
		return nil, nil
	}
	attempt := rb.session.Next(rn.worker.index)
	if attempt == nil {
		return nil, nil
	}
	b := &boxed{kind: &r.kinds[attempt.Kind()]}
	h := rn.worker.newHandler(rn.task, b.kind, nil)
	h.attempt = attempt
	r.noteBoxedStart(h, attempt.Targeted())
	return b, h
}

// callHandler returns nil, because the attempt reports the handler's error to the session.
func (*remoteBackend) callHandler(ctx context.Context, b *boxed, h *handler) error {
	h.attempt.Run(h.attempt.Context(ctx), ctx.(*core.Task).Abort, b.kind.handleDecoded)
	return nil
}

// mayHaveUnit is always true. A worker must call Next before it goes idle, or the session would not wake it.
func (*remoteBackend) mayHaveUnit() bool { return true }

// sharedFront has no unit to report, since the session wakes workers itself.
func (*remoteBackend) sharedFront() rank { return noRank }

// These have nothing to do. The session holds the queues, learns how each handler ended from Attempt.Run, and
// calls End when the run ends.

func (*remoteBackend) unitFinished(*boxed, bool)           {}
func (*remoteBackend) handlerCrashed(*core.Call[struct{}]) {}
func (*remoteBackend) allWorkersIdle()                     {}
func (*remoteBackend) dropQueued() []*ask                  { return nil }

// waitsChanged lets the session find that the run is stuck, even if a blocked handler keeps its permit.
func (*remoteBackend) waitsChanged(h *handler) {
	h.attempt.SetMayBeBlocked(h.suspended && h.untrackedWaits > 0)
}

// permitsAreSlow is true because a permit comes from the server.
func (*remoteBackend) permitsAreSlow() bool { return true }

func (rb *remoteBackend) acquirePermit(h *handler) {
	h.awaitsPermit = !h.attempt.Resume(func() { rb.permitGranted(h) })
	h.lacksPermit = h.awaitsPermit
}

// permitGranted is called, without run.mu, when the permit that h asked for has arrived.
func (rb *remoteBackend) permitGranted(h *handler) {
	r := rb.run
	r.mu.Lock()
	defer r.mu.Unlock()
	if h.finished.Load() {
		h.attempt.Suspend() // give the permit back
		return
	}
	h.lacksPermit, h.awaitsPermit = false, false
	r.update(h)
}

func (*remoteBackend) releasePermit(h *handler) { h.attempt.Suspend() }

// mayBeRecursive is true for every query, because no one process knows all the kinds that wait for each other.
func (*remoteBackend) mayBeRecursive(k *kind) bool { return k.recursive || k.isQuery() }

// resolveStall cannot find out which ask a running unit is working for. So it assumes that any unit of a query
// that has h's worker, or one of its permits, is working for h.
func (rb *remoteBackend) resolveStall(h *handler) (evicted []*ask) {
	running := h.worker.current.Load()
	if h.isHeld() && (running != nil && running.kind().isQuery() || h.lacksPermit && h.kind().isQuery()) {
		rb.run.shareWorkerIfDue(h)
		for a := range h.abandoned {
			if !a.isAwaited() && h.hasGivenUpOn(a) {
				evicted = append(evicted, a)
			}
		}
	}
	if h.stalledFor >= stallTimeout && !h.lacksPermit && h.allGoroutinesSleep() {
		// The unit that has h's worker may be waiting for handlers that need this permit. h asks for a permit
		// again, behind those handlers.
		rb.run.releasePermit(h)
	}
	return evicted
}
