package pool

import (
	"context"
	"errors"
	"slices"

	"github.com/tarai/tarai/internal/core"
)

// A wait stands for one goroutine of a handler that is waiting. It passes through three states:
//
//   - It is outstanding until the answer arrives or the reader's context ends.
//   - It is then held until the handler has what the goroutine needs in order to continue: see suspend.go.
//   - Last it is released, and the goroutine continues.
//
// A goroutine that has no answer to wait for, but whose handler is suspended, starts with a held wait.
//
// The functions in this file need run.mu, unless they take it themselves.
type wait struct {
	handler       *handler
	role          role
	ask           *ask            // nil if it waits for no answer
	ctx           context.Context // the reader's context; nil unless the wait is a Read
	isDoneChannel bool            // released is the channel that the future's Done method has returned
	released      chan struct{}
	retakeSlot    func() // takes back the scheduler's slot that an operand released, or is nil
	index         int    // in handler.waits, or -1 unless the wait is outstanding
}

// A role says how a waiting goroutine is related to its handler.
type role uint8

const (
	// mainGoroutine is the goroutine on which the handler was called.
	mainGoroutine role = iota
	// operandGoroutine is another goroutine, running an operand that the handler has forked and will join.
	operandGoroutine
	// untrackedGoroutine is any other goroutine, and also the role of every wait on a Done channel. The main
	// goroutine may be blocked on such a wait, through a channel or a WaitGroup, without the scheduler knowing.
	untrackedGoroutine
)

func newWait(h *handler, role role) *wait {
	return &wait{handler: h, role: role, released: make(chan struct{}), index: -1}
}

// beginRead starts the wait of a Read of a. h is the handler that ctx belongs to, or nil. beginRead returns nil if
// the Read needs no wait.
func (r *run) beginRead(ctx context.Context, h *handler, a *ask) *wait {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.settle(a) // so that a Done channel is never seen open after a Read
	role := operandGoroutine
	if h == nil || h.operandTask() == nil {
		if h, role = r.handlerOnThisGoroutine(h), untrackedGoroutine; h != nil && h.goroutine == core.GoroutineID() {
			role = mainGoroutine
		}
	}
	if !h.mustWait(a) || (!h.suspended || role != mainGoroutine) && core.Ended(ctx) {
		return nil
	}
	w := newWait(h, role)
	w.ask, w.ctx = a, ctx
	r.beginWait(w)
	return w
}

// beginDone starts a wait on the Done channel of a, and returns that channel. It returns nil if no wait is needed.
func (r *run) beginDone(a *ask) <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	h := r.handlerOnThisGoroutine(a.asker)
	if !h.mustWait(a) {
		return nil
	}
	for _, w := range a.waits {
		if w.handler == h && w.isDoneChannel { // h has taken this channel before
			if w.index >= 0 && !h.suspended {
				r.suspend(h)
			}
			return w.released
		}
	}
	w := newWait(h, untrackedGoroutine)
	w.ask, w.isDoneChannel = a, true
	if t := h.operandTask(); t != nil {
		w.retakeSlot = t.ReleaseSlot() // the operand may hold the only slot in which the unit could run
	}
	r.beginWait(w)
	return w.released
}

// mustWait reports whether h, which may be nil, has to wait either for a or for its worker.
func (h *handler) mustWait(a *ask) bool {
	return h != nil && !h.finished.Load() && (h.suspended || !a.job.Closed())
}

// beginWait makes w outstanding, or held if its answer has arrived already.
func (r *run) beginWait(w *wait) {
	h, a := w.handler, w.ask
	h.waited.Store(true)
	h.noteRunning(w.role, false)
	a.waits = append(a.waits, w)
	if a.settled {
		h.hold(w)
		r.update(h)
		return
	}
	w.index, h.waits = len(h.waits), append(h.waits, w)
	r.waits[w] = struct{}{}
	delete(h.abandoned, a)
	r.noteDependency(h.kind(), a.kind)
	if w.role == untrackedGoroutine {
		h.untrackedWaits++
	}
	if w.role == untrackedGoroutine || h.kind().sharesWorker {
		r.suspend(h)
	} else {
		r.goroutinePaused(h)
	}
}

// settle ends the outstanding waits for a, if its job has closed. The code that closes the job must call settle
// afterwards.
func (r *run) settle(a *ask) {
	if !a.job.Closed() || a.settled {
		return
	}
	a.settled = true
	delete(a.asker.abandoned, a)
	if root := a.job.RunRoot(); r.nestedAsks[root] != nil {
		if delete(r.nestedAsks[root], a); len(r.nestedAsks[root]) == 0 {
			delete(r.nestedAsks, root)
		}
	}
	waits := a.waits
	a.waits = nil
	for _, w := range waits {
		if w.index >= 0 {
			r.endOutstanding(w)
		} else if w.isDoneChannel { // its handler has finished
			w.release()
		}
	}
}

// abandon ends a wait whose reader's context has ended with cause. It reports false if the answer arrived first.
func (r *run) abandon(w *wait, cause error) (unanswered bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	h, a := w.handler, w.ask
	r.settle(a) // an answer wins a tie
	if unanswered = w.index >= 0; unanswered {
		a.removeWait(w)
		if h.suspended && h == a.asker {
			if h.abandoned == nil {
				h.abandoned = map[*ask]struct{}{}
			}
			h.abandoned[a] = struct{}{}
		}
		r.endOutstanding(w)
	}
	if !w.isReleased() {
		h.gaveUp = h.gaveUp || !errors.Is(cause, core.ErrAborted)
		r.update(h)
	}
	return unanswered
}

// endOutstanding moves the outstanding wait w on, to be held or released.
func (r *run) endOutstanding(w *wait) {
	h := w.handler
	r.removeOutstanding(w)
	h.justAnswered = h.untrackedWaits == 0 && w.role != untrackedGoroutine
	h.hold(w)
	r.update(h)
}

// removeOutstanding takes w off the handler's and the run's lists of outstanding waits.
func (r *run) removeOutstanding(w *wait) {
	h := w.handler
	n := len(h.waits) - 1
	last := h.waits[n]
	h.waits[w.index], last.index = last, w.index
	h.waits[n] = nil
	h.waits, w.index = h.waits[:n], -1
	delete(r.waits, w)
	if w.role == untrackedGoroutine {
		h.untrackedWaits--
	}
}

func (a *ask) removeWait(w *wait) {
	if i := slices.Index(a.waits, w); i >= 0 {
		a.waits = slices.Delete(a.waits, i, i+1)
	}
}

// hold keeps w, which is not outstanding, until its goroutine may continue.
func (h *handler) hold(w *wait) {
	switch {
	case w.role == mainGoroutine:
		h.mainHeld = w
	case w.role == untrackedGoroutine && len(h.waits) > 0:
		w.release() // the other answers may depend on what the goroutine does next
	default:
		h.held = append(h.held, w)
	}
}

// release lets w's goroutine continue.
func (w *wait) release() {
	if w.ask != nil {
		w.ask.removeWait(w)
	}
	if w.retakeSlot != nil {
		w.retakeSlot()
	}
	w.handler.noteRunning(w.role, true)
	close(w.released)
}

// isReleased needs no lock.
func (w *wait) isReleased() bool {
	select {
	case <-w.released:
		return true
	default:
		return false
	}
}
