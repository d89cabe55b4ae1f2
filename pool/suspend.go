package pool

import "github.com/tarai/tarai/internal/core"

// A handler that waits for answers gives up its worker and its permit, because the answers might otherwise never
// be computed. A handler may have several goroutines, whose roles are defined in wait.go. These are the rules:
//
//   - The main goroutine continues from a Read or a join only with the worker and the permit.
//   - So does the reader of the last outstanding answer, because the main goroutine may be waiting for that
//     reader in a way that the scheduler does not see.
//   - While other answers are outstanding, an operand continues with the permit alone. The worker may be running
//     a unit that has lost a race, and that unit cannot be aborted until the winning operand returns.
//   - The handler gives up its worker when its main goroutine sleeps while answers are outstanding, and when an
//     untracked wait begins.
//   - It gives up its permit when, in addition, none of its code is running. During an untracked wait that cannot
//     be known, so the handler keeps its permit, unless its kind is recursive.
//
// stall.go has the exceptions.
//
// When an answer arrives, its reader's handler is queued for its worker before the answering worker looks for more
// work. So the order of work in a pool with one worker never depends on how soon a goroutine wakes.
//
// Everything in this file needs run.mu.

// goroutinePaused is called when one of h's goroutines has stopped running h's code.
func (r *run) goroutinePaused(h *handler) {
	if h.stalledFor > 0 && !h.isHeld() {
		h.stopStallTimer() // h is making progress
	}
	if h.mainSleeps.Load() && len(h.waits) > 0 && !h.hasAbortedReader() {
		r.suspend(h)
		return
	}
	r.update(h)
	r.endIfAllIdle()
}

// hasAbortedReader reports whether a reader's context has ended, so that the reader is about to wake. The losers
// of a race are all aborted together, so it is enough to check one reader.
func (h *handler) hasAbortedReader() bool {
	if len(h.waits) == 0 {
		return false
	}
	w := h.waits[len(h.waits)-1]
	return w.role != untrackedGoroutine && core.Ended(w.ctx)
}

// suspend makes h, which has outstanding waits, give up its worker. h may be suspended already.
func (r *run) suspend(h *handler) {
	h.justAnswered = false
	if h.suspended {
		r.update(h)
		r.endIfAllIdle()
		return
	}
	h.stopStallTimer()
	h.suspended, h.retakeSlot, r.suspended[h.goroutine] = true, h.task.ReleaseSlot(), h
	h.countAsWaiting(1)
	h.worker.current.Store(nil)
	r.update(h)
	r.releaseWorker(h.worker)
}

// countAsWaiting moves n from the Running count of h's kind to its Waiting count.
func (h *handler) countAsWaiting(n int64) {
	counts := &h.kind().counts
	counts.Running -= n
	counts.Waiting += n
}

// update applies the rules after any change to h's state. It releases the goroutines that may continue, asks for
// what the others need, and gives up a permit that h is not using.
func (r *run) update(h *handler) {
	if h.finished.Load() {
		return
	}
	h.releaseHeld()
	if h.lacksPermit && !h.awaitsPermit && h.wantsPermitFirst() {
		r.backend.acquirePermit(h)
		h.releaseHeld()
	}
	if h.suspended && !h.lacksPermit && !h.wantsPermitFirst() && (h.runsWithoutPermit() || h.allGoroutinesSleep()) {
		r.releasePermit(h)
	}
	if h.wantsWorker() && (!h.lacksPermit || !r.backend.permitsAreSlow()) {
		r.queueForWorker(h)
	}
	r.backend.waitsChanged(h)
	h.watchForStall()
}

func (r *run) releasePermit(h *handler) {
	h.lacksPermit = true
	r.backend.releasePermit(h)
}

// releaseHeld releases the held waits whose goroutines have what they need.
func (h *handler) releaseHeld() {
	if !h.isHeld() || h.suspended && (len(h.waits) == 0 || h.lacksPermit && !h.runsWithoutPermit()) {
		return
	}
	for _, w := range h.held {
		w.release()
	}
	h.held = nil
	if h.mainHeld != nil && (!h.suspended || !h.mainNeedsWorker()) {
		h.mainHeld.release()
		h.mainHeld = nil
	}
	if !h.isHeld() {
		h.stopStallTimer()
	}
}

// isHeld reports whether any of h's goroutines is in a held wait.
func (h *handler) isHeld() bool { return h.mainHeld != nil || len(h.held) > 0 }

// mainNeedsWorker reports whether h's main goroutine is held until h has its worker.
func (h *handler) mainNeedsWorker() bool {
	return h.mainHeld != nil && (len(h.waits) == 0 || !h.kind().sharesWorker)
}

// wantsWorker reports whether h is suspended and should be resumed.
func (h *handler) wantsWorker() bool {
	return h.suspended && (len(h.waits) == 0 || h.mainNeedsWorker() || h.justAnswered)
}

// wantsPermitFirst reports whether h should have its permit before it has its worker. In one process a handler
// usually takes the two together, so that a permit does not lie unused while the worker is busy.
func (h *handler) wantsPermitFirst() bool {
	switch {
	case len(h.waits) > 0 && (len(h.held) > 0 || h.mainHeld != nil && !h.mainNeedsWorker()):
		return true // a goroutine can continue with the permit alone
	case !h.wantsWorker():
		return false
	}
	// If the kind is recursive, the answer that has just arrived may have freed a permit. Another of h's asks,
	// which h may be about to abort, must not take that permit.
	return h.kind().recursive && h.stalledFor == 0 || h.run.backend.permitsAreSlow()
}

// runsWithoutPermit reports whether h gives up its permit even though its code may be running.
func (h *handler) runsWithoutPermit() bool {
	k := h.kind()
	return h.untrackedWaits > 0 && (k.recursive || !k.limited) || len(h.waits) > 0 && k.sharesPermit
}

// noteDependency records that a handler of the kind from is waiting for a unit of the kind to. It then marks the
// limited kinds that have become recursive. Only those can deadlock by keeping a permit while they wait.
func (r *run) noteDependency(from, to *kind) {
	if to == nil || from.dependsOn != nil && from.dependsOn[to.index] {
		return
	}
	if from.dependsOn == nil {
		from.dependsOn = make([]bool, len(r.kinds))
	}
	from.dependsOn[to.index] = true
	for i := range r.kinds {
		if k := &r.kinds[i]; k.limited && !k.recursive && r.reaches(k, k, make([]bool, len(r.kinds))) {
			k.recursive = true
			r.updateSuspended(k)
		}
	}
}

// reaches reports whether the kind from depends on goal, directly or through other kinds.
func (r *run) reaches(from, goal *kind, visited []bool) bool {
	for i, depends := range from.dependsOn {
		if depends && !visited[i] {
			if visited[i] = true; i == goal.index || r.reaches(&r.kinds[i], goal, visited) {
				return true
			}
		}
	}
	return false
}

// updateSuspended calls update for each suspended handler of k.
func (r *run) updateSuspended(k *kind) {
	for _, h := range r.suspended {
		if h.kind() == k {
			r.update(h)
		}
	}
}

// queueForWorker puts h in its worker's inbox, to wait for the worker and, if it lacks one, for a permit. If h was
// in another queue of the inbox, its entry there becomes stale.
func (r *run) queueForWorker(h *handler) {
	w := h.worker
	if w.resumable == nil {
		w.resumable = make([]queue[*handler], len(r.kinds)+1)
	}
	q := &w.resumable[len(r.kinds)]
	if h.lacksPermit && h.boxedKind != nil {
		q = &w.resumable[h.boxedKind.index]
	}
	if h.queuedIn != q {
		h.queuedIn = q
		q.push(entry[*handler]{r.nextInLine(), h})
		r.notifyInbox(w)
	}
}

// resumeFirst removes the first handler from q, a queue of a worker's inbox, and gives it that worker. It reports
// false if the entry was stale, or the handler cannot be resumed after all.
func (r *run) resumeFirst(q *queue[*handler]) bool {
	h := q.pop().unit
	if h.queuedIn != q {
		return false
	}
	if h.queuedIn = nil; h.finished.Load() || !h.wantsWorker() {
		return false
	}
	if h.lacksPermit {
		if r.backend.permitsAreSlow() {
			return false // h is queued again when it has its permit
		}
		r.backend.acquirePermit(h)
	}
	r.endSuspension(h)
	r.setCurrent(h.worker, h)
	r.publishSharedTop()
	r.backend.waitsChanged(h)
	h.watchForStall()
	return true
}

// endSuspension is called when h has its worker again, or has finished.
func (r *run) endSuspension(h *handler) {
	if h.suspended {
		h.retakeSlot()
		h.countAsWaiting(-1)
		delete(r.suspended, h.goroutine)
	}
	h.stopStallTimer()
	h.suspended, h.lacksPermit, h.justAnswered, h.gaveUp = false, false, false, false
	h.retakeSlot, h.abandoned = nil, nil
	h.releaseHeld()
}
