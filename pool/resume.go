package pool

import "github.com/tarai/tarai/internal/core"

// A handler that waits for answers gives up its seat and its slot, or those answers might never
// be computed. All of this file needs run.mu, and keeps to these rules:
//
//   - The handler's own goroutine goes on, from a Read or a join, only with the seat and the slot.
//   - So does the reader of its last outstanding answer, since the own goroutine may be waiting
//     for that reader in a way that the scheduler does not see.
//   - While other answers are outstanding, an operand goes on with the slot alone. The seat may
//     be running a unit that has lost a race, which nobody can abort until the winner returns.
//   - The seat is given up when the own goroutine sleeps while answers are outstanding, and when an
//     unseen wait begins. The slot is given up when, in addition, none of the handler's code runs.
//     During an unseen wait that cannot be known, so the slot is kept, unless the kind is recursive.
//
// stall.go has the exceptions.
//
// A wait that ends asks for the seat before the answering seat looks for more work. So the order
// of a pool with one worker never depends on how soon a goroutine wakes.

// pause is called when one of h's goroutines has stopped running its code.
func (r *run) pause(h *handler) {
	if h.stalledFor > 0 && !h.isHeld() {
		h.stopTimer() // it is getting on
	}
	if h.asleep.Load() && len(h.waits) > 0 && !h.hasAbortedReader() {
		r.stepAside(h)
		return
	}
	r.update(h)
	r.endIfQuiet()
}

// hasAbortedReader reports whether a reader's context has ended, so that it is about to wake. All the
// losers of a race are aborted together, so one of them is enough to look at.
func (h *handler) hasAbortedReader() bool {
	if len(h.waits) == 0 {
		return false
	}
	w := h.waits[len(h.waits)-1]
	return w.role != unseen && core.Ended(w.ctx)
}

// stepAside has h, which has outstanding waits, give up its seat.
func (r *run) stepAside(h *handler) {
	h.justAnswered = false
	if h.away {
		r.update(h)
		r.endIfQuiet()
		return
	}
	h.stopTimer()
	h.away, h.reclaim, r.away[h.goroutine] = true, h.host.ReleaseSlot(), h
	h.countAway(1)
	h.seat.current.Store(nil)
	r.update(h)
	r.handOver(h.seat)
}

func (h *handler) countAway(n int64) {
	counts := &h.countedAs().counts
	counts.Running -= n
	counts.Waiting += n
}

// update lets those of h's goroutines go on that may, asks for what the others need, and gives
// up a slot that has no use.
func (r *run) update(h *handler) {
	if h.finished.Load() {
		return
	}
	h.releaseHeld()
	if h.slotless && !h.asksForSlot && h.wantsSlot() {
		r.requestSlot(h)
		h.releaseHeld()
	}
	if h.away && !h.slotless && !h.wantsSlot() && (h.yieldsSlot() || h.asleep.Load() && h.operands.Load() == 0) {
		r.releaseSlot(h)
	}
	if h.wantsSeat() && (!h.slotless || h.attempt == nil) {
		r.queueResumption(h)
	}
	h.noteIfBlocked()
	h.watchForStall()
}

// noteIfBlocked lets the other processes find that the run is stuck, even if h keeps its slot.
func (h *handler) noteIfBlocked() {
	if h.attempt != nil {
		h.attempt.SetMayBeBlocked(h.away && h.unseen > 0)
	}
}

// releaseHeld releases the waits whose goroutines have what they need.
func (h *handler) releaseHeld() {
	if !h.isHeld() || h.away && (len(h.waits) == 0 || h.slotless && !h.yieldsSlot()) {
		return
	}
	for _, w := range h.held {
		w.release()
	}
	h.held = nil
	if h.ownHeld != nil && (!h.away || !h.ownNeedsSeat()) {
		h.ownHeld.release()
		h.ownHeld = nil
	}
	if !h.isHeld() {
		h.stopTimer()
	}
}

// ownNeedsSeat reports whether h's own goroutine is held until it has the seat. See stall.go for the exception.
func (h *handler) ownNeedsSeat() bool {
	return h.ownHeld != nil && (len(h.waits) == 0 || !h.countedAs().sharesSeat)
}

func (h *handler) wantsSeat() bool {
	return h.away && (len(h.waits) == 0 || h.ownNeedsSeat() || h.justAnswered)
}

// wantsSlot reports whether h should have its slot before it has its seat. In one process the two
// are usually taken together, so that a slot is not idle while a seat is busy.
func (h *handler) wantsSlot() bool {
	switch {
	case len(h.waits) > 0 && (len(h.held) > 0 || h.ownHeld != nil && !h.ownNeedsSeat()):
		return true // a goroutine can go on with the slot alone
	case !h.wantsSeat():
		return false
	case h.attempt != nil:
		return true // the slot comes from the server, which takes time
	}
	// Another of h's answers, which h may be about to abort, would otherwise take the slot that this one has freed.
	return h.countedAs().recursive && h.stalledFor == 0
}

// yieldsSlot reports whether h gives up its slot although its code may be running.
func (h *handler) yieldsSlot() bool {
	k := h.countedAs()
	return h.unseen > 0 && (k.recursive || !k.limited) || len(h.waits) > 0 && k.sharesSlot
}

// noteAwaits records that a handler of the kind from waits for a unit of the kind to, and finds the kinds that
// this makes recursive. Only those can deadlock by keeping a slot while they wait.
func (r *run) noteAwaits(from, to *kind) {
	if to == nil || from.awaits != nil && from.awaits[to.index] {
		return
	}
	if from.awaits == nil {
		from.awaits = make([]bool, len(r.kinds))
	}
	from.awaits[to.index] = true
	for i := range r.kinds {
		if k := &r.kinds[i]; k.limited && !k.recursive && r.leadsTo(k, k, make([]bool, len(r.kinds))) {
			k.recursive = true
			r.updateAll(k)
		}
	}
}

// leadsTo reports whether handlers of from have waited for goal, directly or through other kinds.
func (r *run) leadsTo(from, goal *kind, visited []bool) bool {
	for i, awaits := range from.awaits {
		if awaits && !visited[i] {
			if visited[i] = true; i == goal.index || r.leadsTo(&r.kinds[i], goal, visited) {
				return true
			}
		}
	}
	return false
}

// updateAll updates the handlers of k that are away.
func (r *run) updateAll(k *kind) {
	for _, h := range r.away {
		if h.countedAs() == k {
			r.update(h)
		}
	}
}

func (r *run) requestSlot(h *handler) {
	switch k := h.kind; {
	case h.attempt != nil:
		h.asksForSlot = !h.attempt.Resume(func() { r.grantRemoteSlot(h) })
		h.slotless = h.asksForSlot
	case k == nil:
		h.slotless = false
	case k.full():
		h.asksForSlot = true
		r.tickets++
		k.askers.push(entry[*handler]{rank{0, r.tickets}, h})
	default:
		h.slotless = false
		k.taken++
	}
}

func (r *run) grantRemoteSlot(h *handler) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if h.finished.Load() {
		h.attempt.Suspend()
		return
	}
	h.slotless, h.asksForSlot = false, false
	r.update(h)
}

func (r *run) releaseSlot(h *handler) {
	h.slotless = true
	if h.attempt != nil {
		h.attempt.Suspend()
	} else if h.kind != nil {
		r.vacate(h.kind)
	}
}

// vacate frees one of k's slots, for whoever has been waiting for one.
func (r *run) vacate(k *kind) {
	wasFull := k.full()
	if k.taken--; !wasFull {
		return
	}
	for k.askers.len() > 0 && !k.full() {
		h := k.askers.pop().unit
		h.asksForSlot = false
		r.update(h)
	}
	for i := len(r.idle) - 1; i >= 0; i-- {
		r.wakeIfCalled(r.idle[i])
	}
	r.publishShared()
}

// queueResumption has h wait for its seat, and for a slot too if it has none.
func (r *run) queueResumption(h *handler) {
	s := h.seat
	if s.resumes == nil {
		s.resumes = make([]queue[*handler], len(r.kinds)+1)
	}
	q := &s.resumes[len(r.kinds)]
	if h.slotless && h.kind != nil {
		q = &s.resumes[h.kind.index]
	}
	if h.queuedIn != q {
		h.queuedIn = q
		r.tickets++
		q.push(entry[*handler]{rank{0, r.tickets}, h})
		r.callSeat(s)
	}
}

// resumeFrom gives a seat to the first handler of q, which is one of that seat's queues. It reports
// false if the handler no longer waits there.
func (r *run) resumeFrom(q *queue[*handler]) bool {
	h := q.pop().unit
	if h.queuedIn != q {
		return false
	}
	if h.queuedIn = nil; h.finished.Load() || !h.wantsSeat() {
		return false
	}
	if h.slotless {
		if h.attempt != nil {
			return false // it is queued again when it has its slot
		}
		r.requestSlot(h)
	}
	r.endAbsence(h)
	r.occupy(h.seat, h)
	r.publishShared()
	h.noteIfBlocked()
	h.watchForStall()
	return true
}

// endAbsence is called when h has its seat again, or has finished.
func (r *run) endAbsence(h *handler) {
	if h.away {
		h.reclaim()
		h.countAway(-1)
		delete(r.away, h.goroutine)
	}
	h.stopTimer()
	h.away, h.slotless, h.justAnswered, h.reclaim, h.abandoned, h.givesUp = false, false, false, nil, nil, false
	h.releaseHeld()
}
