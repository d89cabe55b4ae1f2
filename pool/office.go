package pool

import (
	"context"
	"math"
	"sync/atomic"

	"github.com/tarai/tarai/internal/core"
)

// Whatever needs agreement between seats goes through one lock, run.mu: units that have a
// target or a limit, handlers that wait, and seats with nothing to do. It comes before
// the seats' own locks.
//
// No unit is left behind by a seat that goes idle. Whoever puts one at a seat raises that
// seat's top and then reads idlers; whoever goes idle raises idlers and then reads every top.
// So one of them sees the other. Only handlers put units, so when every seat is idle and none has
// anything to be woken for, nothing can change any more, and the run is over.

// A desk is what the office keeps for one seat.
type desk struct {
	own      []queue[*boxed]   // by kind, the units targeted at it
	resumes  []queue[*handler] // by kind and then for no limit, its handlers that have their answers
	calls    int               // in all of those
	called   atomic.Bool       // calls > 0
	runner   *core.Job         // its latest
	inWanted bool              // see move.go
	idleAt   int               // one more than its place in run.idle, or zero
}

func (d *desk) call(n int) {
	if d.calls += n; d.called.Load() != (d.calls > 0) {
		d.called.Store(d.calls > 0)
	}
}

// A kind is a binding in one run.
type kind struct {
	binding
	index  int
	taken  int             // slots under its limit
	askers queue[*handler] // wait for a slot, and not for a seat
	shared queue[*boxed]   // if it has a limit, its units with no target
	counts Counts          // of its boxed units, and of all its handlers that wait

	limited   bool   // in this process or across them all
	awaits    []bool // by index, the kinds whose answers its handlers have waited for
	recursive bool   // those answers may wait for this kind in turn

	// These are what stall.go has learnt of its handlers in this run.
	sharesSeat bool // they give up the seat whenever an answer is outstanding
	sharesSlot bool // and the slot too
	evictions  evictions
}

func (k *kind) full() bool { return k.taken >= k.limit }

// A boxed unit is one that cannot wait in a typed lane.
type boxed struct {
	run      *run
	kind     *kind // nil if it has no handler
	handle   func(context.Context) error
	ask      *ask // if it was asked for; it then has no handle
	targeted bool
	counts   *Counts // where it is counted as queued; nil once it is not
}

func (b *boxed) withdrawn() bool { return b.counts == nil }

// enqueue queues b, which was put by a handler.
func (b *boxed) enqueue(by *handler, to address, priority int) error {
	r, k, from := b.run, b.kind, by.origin
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := by.mayPut(); err != nil {
		return err
	}
	if b.ask != nil && b.ask.settled {
		return nil
	}
	r.boxes++
	if reason := r.destination(k, to).WhyUnrunnable(); reason != "" {
		r.strand(b, to, reason)
		return nil
	}
	b.counts, b.targeted = &k.counts, to.targeted
	b.counts.Queued++

	// Tickets are a logical clock, so that all of one seat's are in order, and all of the office's.
	from.mu.Lock()
	r.tickets = max(r.tickets, from.tickets) + 1
	from.tickets = r.tickets
	e := entry[*boxed]{rank{priority, r.tickets}, b}
	if !to.targeted && k.limit == unlimited {
		from.asked.push(e)
		from.setFront(len(r.kinds), from.asked.front())
	}
	from.mu.Unlock()

	switch {
	case to.targeted:
		s := &r.seats[to.worker]
		if s.own == nil {
			s.own = make([]queue[*boxed], len(r.kinds))
		}
		s.own[k.index].push(e)
		r.callSeat(s)
	case k.limit == unlimited:
		r.wakeAny()
	default:
		k.shared.push(e)
		r.publishShared()
	}
	return nil
}

// bestOf returns the queue with the first front, among those of kinds that have room.
func bestOf[T any](r *run, queues []queue[T]) (best *queue[T]) {
	for i := range queues {
		q := &queues[i]
		if q.len() > 0 && (i == len(r.kinds) || !r.kinds[i].full()) && (best == nil || q.front().before(best.front())) {
			best = q
		}
	}
	return best
}

func (r *run) bestShared() (best *queue[*boxed]) {
	for _, k := range r.limited {
		if k.shared.len() > 0 && !k.full() && (best == nil || k.shared.front().before(best.front())) {
			best = &k.shared
		}
	}
	return best
}

func (r *run) publishShared() {
	top := int64(empty)
	if r.wantedSeat() != nil {
		top = math.MaxInt64
	} else if q := r.bestShared(); q != nil {
		top = visible(q.front())
	}
	if top != empty {
		r.wakeAny()
	}
	if top != r.sharedTop.Load() {
		r.sharedTop.Store(top)
	}
}

// visitOffice runs what the office has for the seat, or gives up the seat. It reports false
// if the seat's own best unit comes first.
func (w *runner) visitOffice() bool {
	s, r := w.seat, w.seat.run
	r.mu.Lock()
	if q := bestOf(r, s.resumes); q != nil {
		s.call(-1)
		w.seated = !r.resumeFrom(q)
		r.mu.Unlock()
		return true
	}
	if next := r.relieve(s); next != nil {
		if r.mu.Unlock(); next != s {
			w.changeSeat(next)
		}
		return true
	}
	s.mu.Lock()
	local := s.fronts[s.best]
	s.mu.Unlock()
	q := bestOf(r, s.own)
	if q != nil {
		s.call(-1)
	} else if q = r.bestShared(); q == nil || local.before(q.front()) {
		if b, h := w.nextRemote(); b != nil {
			r.mu.Unlock()
			w.runBoxed(b, h)
			return true
		}
		w.seated = local != noRank || !r.goIdle(s)
		r.mu.Unlock()
		return local == noRank
	}
	b := q.pop().unit
	h := w.admit(b)
	r.publishShared()
	r.mu.Unlock()
	if h != nil {
		w.runBoxed(b, h)
	}
	return true
}

// admit counts b as running, and returns its handler, or nil if it was withdrawn.
func (w *runner) admit(b *boxed) *handler {
	r := w.seat.run
	if r.boxes--; b.withdrawn() {
		r.withdrawals--
		return nil
	}
	b.counts.Queued--
	b.counts.Running++
	b.counts = nil
	b.kind.taken++
	h := w.seat.newHandler(w.host, b.kind, nil)
	if h.ask = b.ask; b.ask != nil {
		b.ask.answerer = h
	}
	r.noteBoxed(h, b.targeted)
	return h
}

// goIdle gives up s, unless there turns out to be something for it.
func (r *run) goIdle(s *seat) bool {
	r.idlers.Add(1)
	for i := range r.seats {
		if r.seats[i].top.Load() != empty {
			r.idlers.Add(-1)
			return false
		}
	}
	s.current.Store(nil)
	r.idle = append(r.idle, s)
	s.idleAt = len(r.idle)
	r.endIfQuiet()
	return true
}

// handOver gives up s, for a goroutine that has other things to do than look for work.
func (r *run) handOver(s *seat) {
	if s.called.Load() || r.session != nil || r.bestShared() != nil || r.wantedSeat() != nil || !r.goIdle(s) {
		s.startRunner()
	}
}

func (r *run) wakeIfIdle() {
	if r.idlers.Load() > 0 {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.wakeAny()
	}
}

func (r *run) wakeAny() {
	if n := len(r.idle); n > 0 && !r.ended.Load() {
		r.wake(r.idle[n-1])
	}
}

func (r *run) wakeIfCalled(s *seat) {
	if s.idleAt > 0 && r.canAnswerCall(s) {
		r.wake(s)
	}
}

// canAnswerCall reports whether a handler or a unit waits for s itself, and is not kept back by a limit.
func (r *run) canAnswerCall(s *seat) bool {
	return s.calls > 0 && (bestOf(r, s.resumes) != nil || bestOf(r, s.own) != nil)
}

func (r *run) wake(s *seat) {
	last := r.idle[len(r.idle)-1]
	r.idle[s.idleAt-1], last.idleAt = last, s.idleAt
	r.idle, s.idleAt = r.idle[:len(r.idle)-1], 0
	r.idlers.Add(-1)
	s.startRunner()
}
