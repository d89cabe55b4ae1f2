package pool

import (
	"context"
	"errors"
	"slices"

	"github.com/tarai/tarai/internal/core"
)

// A wait is one goroutine of a handler that waits for an answer, or only for what it needs to go on.
// It is outstanding until the answer comes or its context ends. It is then held until the
// handler has what that goroutine needs, and last it is released.
type wait struct {
	handler  *handler
	role     role
	ask      *ask            // nil if it waits for no answer
	ctx      context.Context // the reader's; nil if it is not a Read
	isDone   bool            // released is the channel that Done has returned
	released chan struct{}
	reclaim  func() // ends the loan of an operand's place, or is nil
	index    int    // in handler.waits; -1 unless it is outstanding
}

// A role says what the pool knows of a goroutine that waits.
type role uint8

const (
	// own is the goroutine on which the handler was called.
	own role = iota
	// operand is another that runs what the handler forked and will join.
	operand
	// unseen is any other, and whoever has a Done channel. The handler's own goroutine may be
	// blocked on such a wait, through a channel or a WaitGroup, without the scheduler knowing.
	unseen
)

func newWait(h *handler, role role) *wait {
	return &wait{handler: h, role: role, released: make(chan struct{}), index: -1}
}

// beginRead starts the wait of a Read under ctx, which belongs to h or to no handler. It returns
// nil if there is no need of one.
func (r *run) beginRead(ctx context.Context, h *handler, a *ask) *wait {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.settle(a) // so that a Done channel is never seen open after a Read
	role := operand
	if h == nil || h.operandTask() == nil {
		if h, role = r.ownHandlerOr(h), unseen; h != nil && h.goroutine == core.GoroutineID() {
			role = own
		}
	}
	if !h.mustWait(a) || (!h.away || role != own) && core.Ended(ctx) {
		return nil
	}
	w := newWait(h, role)
	w.ask, w.ctx = a, ctx
	r.begin(w)
	return w
}

// beginDone starts the wait on a Done channel, and returns that channel, or nil if there is no need of one.
func (r *run) beginDone(a *ask) <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	h := r.ownHandlerOr(a.asker)
	if !h.mustWait(a) {
		return nil
	}
	for _, w := range a.waits {
		if w.handler == h && w.isDone {
			if w.index >= 0 && !h.away {
				r.stepAside(h)
			}
			return w.released
		}
	}
	w := newWait(h, unseen)
	w.ask, w.isDone = a, true
	if t := h.operandTask(); t != nil {
		w.reclaim = t.ReleaseSlot() // it may hold the only place in which the unit could run
	}
	r.begin(w)
	return w.released
}

func (h *handler) mustWait(a *ask) bool {
	return h != nil && !h.finished.Load() && (h.away || !a.job.Closed())
}

func (r *run) begin(w *wait) {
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
	r.noteAwaits(h.countedAs(), a.kind)
	if w.role == unseen {
		h.unseen++
	}
	if w.role == unseen || h.countedAs().sharesSeat {
		r.stepAside(h)
	} else {
		r.pause(h)
	}
}

// settle ends the waits for an answer, if that is there. Whoever closes its future calls this afterwards.
func (r *run) settle(a *ask) {
	if !a.job.Closed() || a.settled {
		return
	}
	a.settled = true
	delete(a.asker.abandoned, a)
	if root := a.job.RunRoot(); r.nested[root] != nil {
		if delete(r.nested[root], a); len(r.nested[root]) == 0 {
			delete(r.nested, root)
		}
	}
	waits := a.waits
	a.waits = nil
	for _, w := range waits {
		if w.index >= 0 {
			r.conclude(w)
		} else if w.isDone { // its handler has finished
			w.release()
		}
	}
}

// abandon ends a wait whose reader's context has ended with cause. It reports false if the answer came first.
func (r *run) abandon(w *wait, cause error) (unanswered bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	h, a := w.handler, w.ask
	r.settle(a) // an answer wins a tie
	if unanswered = w.index >= 0; unanswered {
		a.forget(w)
		if h.away && h == a.asker {
			if h.abandoned == nil {
				h.abandoned = map[*ask]struct{}{}
			}
			h.abandoned[a] = struct{}{}
		}
		r.conclude(w)
	}
	if !w.isReleased() {
		h.givesUp = h.givesUp || !errors.Is(cause, core.ErrAborted)
		r.update(h)
	}
	return unanswered
}

// conclude ends the outstanding wait w.
func (r *run) conclude(w *wait) {
	h := w.handler
	r.withdraw(w)
	h.justAnswered = h.unseen == 0 && w.role != unseen
	h.hold(w)
	r.update(h)
}

// withdraw takes w off the lists of outstanding waits.
func (r *run) withdraw(w *wait) {
	h := w.handler
	n := len(h.waits) - 1
	last := h.waits[n]
	h.waits[w.index], last.index = last, w.index
	h.waits[n] = nil
	h.waits, w.index = h.waits[:n], -1
	delete(r.waits, w)
	if w.role == unseen {
		h.unseen--
	}
}

func (a *ask) forget(w *wait) {
	if i := slices.Index(a.waits, w); i >= 0 {
		a.waits = slices.Delete(a.waits, i, i+1)
	}
}

// hold keeps the ended wait w until its goroutine may go on.
func (h *handler) hold(w *wait) {
	switch {
	case w.role == own:
		h.ownHeld = w
	case w.role == unseen && len(h.waits) > 0:
		w.release() // the other answers may depend on what it does next
	default:
		h.held = append(h.held, w)
	}
}

// release lets w's goroutine go on.
func (w *wait) release() {
	if w.ask != nil {
		w.ask.forget(w)
	}
	if w.reclaim != nil {
		w.reclaim()
	}
	w.handler.noteRunning(w.role, true)
	close(w.released)
}

func (w *wait) isReleased() bool {
	select {
	case <-w.released:
		return true
	default:
		return false
	}
}

// mayGoOn reports whether a waiting handler can still get on, although every seat is idle:
// some of its code is running, or it has yet to hear that a context or a key has ended. It sees to
// it that the handler will hear.
func (r *run) mayGoOn() (may bool) {
	for w := range r.waits {
		switch h, job := w.handler, w.ask.job; {
		case h.operands.Load() > 0:
			return true
		case !h.slotless && h.unseen == 0: // an operand is in Leave, and is about to give up the slot
			return true
		case job.Ended():
			may = true
			go job.AbortFuture()
		case w.ctx != nil && core.Ended(w.ctx), w.ask.keyIsFinished != nil && w.ask.keyIsFinished():
			may = true
		}
	}
	return may
}
