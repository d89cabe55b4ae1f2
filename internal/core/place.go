package core

import (
	"context"

	"go.uber.org/atomic"

	"github.com/tarai/tarai/internal/atom"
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
	hasPlace      uint64 = 1
	oneLoan       uint64 = 2
	oneGeneration uint64 = 1 << 32
	loanMask             = oneGeneration - oneLoan
)

// loan is a lent place, and through host those of the tasks that its worker stands in for.
type loan struct {
	worker *Worker
	seat   uint64 // as it was when lent
	host   *loan
	ended  atom.Bool
}

// Blocking runs fn, lending the place of the task behind ctx, if any, meanwhile.
func Blocking(ctx context.Context, fn func()) {
	if th := profhook.Current(); th != nil {
		th.Pause(true)
		defer th.Resume(nil, false)
		profhook.With(nil, func() { Blocking(ctx, fn) })
		return
	}
	t := taskBehind(ctx)
	if timeline := timelineOf(t); timeline != nil {
		timeline.Pause()
		defer timeline.Resume()
	}
	t.countWaiter(1)
	defer t.countWaiter(-1)
	defer t.lendToken().end()
	defer t.lend().end()
	fn()
}

// blockingCalls counts the calls of UserBlocking that are in progress.
var blockingCalls atomic.Int32

// UserBlocking is Blocking for a function that may be a system call. It keeps the place if threads are
// scarce, since the task that got the place might well block a thread too.
func UserBlocking(ctx context.Context, fn func()) {
	defer blockingCalls.Dec()
	if blockingCalls.Inc() > maxBlockedThreads && threadsAreScarce() {
		fn()
	} else {
		Blocking(ctx, fn)
	}
}

// lend lends t's place, if it has one, until the loan's end.
func (t *Task) lend() (first *loan) {
	for link := &first; t != nil && t.worker != nil; {
		w := t.worker
		// If t is still running after this read, the generation is that of its job.
		seat := w.seat.Load()
		host := w.host.Load()
		if w.Mine() {
			w.share()                // spares a thief the heavy barrier
			w.permit.Load().unlink() // or each abort would visit every sleeper
		} else if !t.running() {
			break
		}
		if !w.seat.CompareAndSwap(seat, seat+oneLoan) {
			continue
		}
		if seat&(loanMask|hasPlace) == hasPlace {
			w.pool.lendPlace(t.env)
		}
		*link = &loan{worker: w, seat: seat}
		link, t = &(*link).host, host
	}
	return first
}

// lendPlace frees a place. A nested Run that has yielders passes it straight to a searcher of its own: in
// the pool around it, another Run might take the place for good, and the yielders may be what this one waits for.
func (p *pool) lendPlace(from *env) {
	if p.host == nil || p.yielders.count.Load() == 0 {
		p.giveUp(oneRunning, from)
		return
	}
	p.state.Add(oneSearching)
	p.vigil.rise()
	p.host.launch(p.newTicket(nil, claimed))
}

// end takes the places back. It may be called again, and by any goroutine.
func (l *loan) end() {
	if l != nil && l.ended.CompareAndSwap(false, true) {
		for ; l != nil; l = l.host {
			l.worker.reclaim(l.seat)
		}
	}
}

// running reports whether t's function, or that of the task a flag was made in, is.
func (t *Task) running() bool {
	t = t.pastFlags()
	return t != nil && t.state.Load()&closed == 0
}

// reclaim ends a loan that was made when the seat was lentAt.
func (w *Worker) reclaim(lentAt uint64) {
	for {
		seat := w.seat.Load()
		if seat/oneGeneration != lentAt/oneGeneration {
			return
		}
		if w.seat.CompareAndSwap(seat, seat-oneLoan) {
			if seat&(loanMask|hasPlace) == oneLoan|hasPlace {
				w.pool.state.Add(oneRunning)
			}
			return
		}
	}
}

// cancelLoans is called by w's owner when a job has ended. It also clears bits.
func (w *Worker) cancelLoans(bits uint64) {
	for {
		seat := w.seat.Load()
		if w.seat.CompareAndSwap(seat, seat&^(loanMask|bits)+oneGeneration) {
			if seat&loanMask != 0 && seat&hasPlace != 0 {
				w.pool.state.Add(oneRunning)
			}
			return
		}
	}
}
