package pool

import (
	"cmp"
	"context"
	"slices"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/profhook"
)

// A localBackend is the [backend] of a run in one process. This file has the run's start, counts and end.
// local_queues.go, local_limits.go and local_ask.go have the rest.
type localBackend struct {
	run     *run
	limited []*kind // the kinds that have a limit

	// These are guarded by run.mu.
	queued     int // how many boxed units are in queues
	withdrawn  int // how many of those have been withdrawn
	unrunnable map[address]*unrunnableUnits
}

func (r *run) openLocalBackend() {
	l := &localBackend{run: r}
	for i := range r.kinds {
		if k := &r.kinds[i]; k.limited {
			l.limited = append(l.limited, k)
		}
	}
	r.backend, r.fastPath, r.idleScans = l, profhook.Current() == nil, idleScans
}

func (*localBackend) start(seed func(context.Context) error) func(context.Context) error { return seed }

func (*localBackend) close() {}

func (*localBackend) workerNumber(w *worker) int { return w.index }

func (l *localBackend) stop(_ context.Context, result any) bool {
	return l.run.end(ending{how: Stopped, result: result})
}

func (l *localBackend) stats() Stats {
	r := l.run
	r.mu.Lock()
	defer r.mu.Unlock()
	stats := Stats{Workers: len(r.workers), Kinds: map[string]Counts{}}
	for i := range r.workers {
		w := &r.workers[i]
		w.mu.Lock()
		for k := range r.kinds {
			c := w.counters[k]
			stats.addKind(r.kinds[k].name, Counts{Queued: int64(w.queues[k].len()), Running: c.started - c.done, Done: c.done})
		}
		w.mu.Unlock()
	}
	for k := range r.kinds {
		stats.addKind(r.kinds[k].name, r.kinds[k].counts)
	}
	for to, group := range l.unrunnable {
		stats.addKind(to.name, group.counts)
	}
	return stats
}

// handlerCrashed fails the run, so that Run repeats the panic or Goexit. If the run has already ended, the panic
// is dropped.
func (l *localBackend) handlerCrashed(call *core.Call[struct{}]) {
	if !l.run.end(ending{how: Failed, crash: call}) {
		call.Job.AbortFuture()
	}
}

// waitsChanged has nothing to record, since allWorkersIdle inspects the waits themselves.
func (*localBackend) waitsChanged(*handler) {}

// allWorkersIdle ends the run unless a suspended handler can continue. Only handlers put units, so without one
// nothing can change any more.
func (l *localBackend) allWorkersIdle() {
	if !l.someHandlerCanContinue() {
		l.run.endLocked(l.drainedOrStuck())
	}
}

// someHandlerCanContinue reports whether a suspended handler will make progress although every worker is idle.
// That is so if some of its code is running, or if one of its waits is about to end.
func (l *localBackend) someHandlerCanContinue() (can bool) {
	for w := range l.run.waits {
		switch h, job := w.handler, w.ask.job; {
		case h.runningOperands.Load() > 0:
			return true
		case !h.lacksPermit && h.untrackedWaits == 0: // an operand is in Leave, about to release the permit
			return true
		case job.Ended():
			can = true
			go job.AbortFuture() // no worker would notice the abort; this closes the job, which ends the wait
		case w.ctx != nil && core.Ended(w.ctx), w.ask.keyIsFinished != nil && w.ask.keyIsFinished():
			can = true
		}
	}
	return can
}

// drainedOrStuck returns the ending of a run in which nothing can change any more.
func (l *localBackend) drainedOrStuck() ending {
	stuck := &StuckError{Waiting: int64(len(l.run.suspended))}
	for to, group := range l.unrunnable {
		left := Left{Kind: to.name, Worker: -1, Reason: group.reason}
		if to.targeted {
			left.Worker = to.worker
		}
		group.units.remove(func(b *boxed) bool {
			if !b.withdrawn() && (b.ask == nil || !b.ask.job.Ended()) {
				left.Units++
			}
			return false // only count
		})
		if left.Units > 0 {
			stuck.Left = append(stuck.Left, left)
		}
	}
	if len(stuck.Left) == 0 && stuck.Waiting == 0 {
		return ending{how: Drained, noHandlers: true}
	}
	slices.SortFunc(stuck.Left, func(a, b Left) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Worker, b.Worker))
	})
	return ending{how: Stuck, err: stuck}
}
