package core

import (
	"context"

	"go.uber.org/atomic"

	"github.com/tarai/tarai/internal/atom"
	"github.com/tarai/tarai/internal/goruntime"
	"github.com/tarai/tarai/internal/profhook"
)

// A worker's place is lent while anybody waits on the context of a task that it is
// running: its own goroutine, or one that the user started from it. Worker.seat
// counts those loans. The first frees the place in the pool, and the last takes it
// back, without waiting: the pool is crowded for a moment, and the next worker to
// finish a job retires.
//
// Another goroutine's loan can outlast the job. The worker then cancels all loans by
// advancing the seat's generation, and a lender from an older one does nothing more.
const (
	hasSlot       uint64 = 1
	oneHandoff    uint64 = 2
	oneGeneration uint64 = 1 << 32
	handoffMask          = oneGeneration - oneHandoff
)

// slotHandoff is a lent place, and through host those of the tasks that its worker stands in for.
type slotHandoff struct {
	worker    *worker
	slotState uint64 // as it was when lent
	host      *slotHandoff
	ended     atom.Bool
}

// Blocking runs fn, lending the place of the task behind ctx, if any, meanwhile.
func Blocking(ctx context.Context, fn func()) {
	if th := profhook.Current(); th != nil {
		th.Pause(true)
		defer th.Resume(nil, false)
		profhook.With(nil, func() { Blocking(ctx, fn) })
		return
	}
	t := nearestTask(ctx)
	if timeline := timelineOf(t); timeline != nil {
		timeline.Pause()
		defer timeline.Resume()
	}
	t.countWaiter(1)
	defer t.countWaiter(-1)
	defer t.releaseToken().end()
	defer t.releaseSlot().end()
	fn()
}

// blockingCalls counts the calls of UserBlocking that are in progress.
var blockingCalls atomic.Int32

// UserBlocking is Blocking for a function that may be a system call. It keeps the place if threads are
// scarce, since the task that got the place might well block a thread too.
func UserBlocking(ctx context.Context, fn func()) {
	defer blockingCalls.Dec()
	if blockingCalls.Inc() > goruntime.MaxBlockedThreads && goruntime.ThreadsAreScarce() {
		fn()
	} else {
		Blocking(ctx, fn)
	}
}

// releaseSlot lends t's place, if it has one, until the loan's end.
func (t *Task) releaseSlot() (first *slotHandoff) {
	for link := &first; t != nil && t.worker != nil; {
		w := t.worker
		// If t is still running after this read, the generation is that of its job.
		seat := w.slotState.Load()
		host := w.host.Load()
		if w.isOwner() {
			w.deque.MakePublic()     // spares a thief the heavy barrier
			w.permit.Load().unlink() // or each abort would visit every sleeper
		} else if !t.running() {
			break
		}
		if !w.slotState.CompareAndSwap(seat, seat+oneHandoff) {
			continue
		}
		if seat&(handoffMask|hasSlot) == hasSlot {
			w.scheduler.releaseSlot(t.env)
		}
		*link = &slotHandoff{worker: w, slotState: seat}
		link, t = &(*link).host, host
	}
	return first
}

// releaseSlot frees a place. A nested Run that has yielders passes it straight to a searcher of its own: in
// the pool around it, another Run might take the place for good, and the yielders may be what this one waits for.
func (p *scheduler) releaseSlot(from *env) {
	if p.host == nil || p.yielders.count.Load() == 0 {
		p.release(oneRunning, from)
		return
	}
	p.state.Add(oneSearching)
	p.detector.addActive()
	p.host.launch(p.newHostedWorker(nil, claimed))
}

// end takes the places back. It may be called again, and by any goroutine.
func (l *slotHandoff) end() {
	if l != nil && l.ended.CompareAndSwap(false, true) {
		for ; l != nil; l = l.host {
			l.worker.reclaimSlot(l.slotState)
		}
	}
}

// running reports whether t's function, or that of the task a flag was made in, is.
func (t *Task) running() bool {
	t = t.skipFlags()
	return t != nil && t.state.Load()&closed == 0
}

// reclaimSlot ends a loan that was made when the seat was lentAt.
func (w *worker) reclaimSlot(lentAt uint64) {
	for {
		seat := w.slotState.Load()
		if seat/oneGeneration != lentAt/oneGeneration {
			return
		}
		if w.slotState.CompareAndSwap(seat, seat-oneHandoff) {
			if seat&(handoffMask|hasSlot) == oneHandoff|hasSlot {
				w.scheduler.state.Add(oneRunning)
			}
			return
		}
	}
}

// cancelHandoffs is called by w's owner when a job has ended. It also clears bits.
func (w *worker) cancelHandoffs(bits uint64) {
	for {
		seat := w.slotState.Load()
		if w.slotState.CompareAndSwap(seat, seat&^(handoffMask|bits)+oneGeneration) {
			if seat&handoffMask != 0 && seat&hasSlot != 0 {
				w.scheduler.state.Add(oneRunning)
			}
			return
		}
	}
}
