package pool

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/remote"
)

// A handler is the call of one, or of the seed, as its context knows it.
//
// It has its seat, and a place under its kind's limit, unless it is away: from its first
// wait for an answer until it is resumed, which is after its last has ended. Each answer
// queues that resumption before the answering seat looks for more work, so the order of a
// pool with one worker never depends on how soon a goroutine wakes.
type handler struct {
	seat      *seat
	kind      *kind        // of a boxed unit; otherwise nil
	lane      atomic.Int32 // of a typed one; otherwise -1
	goroutine uintptr
	host      *core.Task // what that is running
	waited    atomic.Bool
	finished  atomic.Bool    // written under run.mu
	attempt   remote.Attempt // if the run spans processes

	// These are guarded by run.mu.
	waits    []*wait
	resuming []*wait // have ended, and go on when it is resumed
	away     bool
	queued   bool // for resumption
	told     bool // since it went away, a Read has failed for want of the seat
}

// A wait is a handler's, for one answer.
type wait struct {
	handler *handler
	ask     *ask
	ctx     context.Context // the reader's
	over    chan struct{}   // nil if it is on the Done channel
	reclaim func()          // ends the loan of the handler's place in the scheduler
	index   int             // in handler.waits; -1 once it has ended
}

func (s *seat) newHandler(host *core.Task, k *kind) *handler {
	h := &handler{seat: s, kind: k, goroutine: core.Me(), host: host}
	h.lane.Store(-1)
	s.current.Store(h)
	return h
}

func handlerOf(ctx context.Context) *handler {
	h, _ := core.Local(ctx).(*handler)
	return h
}

// ownHandlerOr returns the handler that is running on this goroutine, or if there is none, h.
func (r *run) ownHandlerOr(h *handler) *handler {
	if me := core.Me(); h == nil || h.goroutine != me || h.finished.Load() {
		for i := range r.seats {
			if current := r.seats[i].current.Load(); current != nil && current.goroutine == me {
				return current
			}
		}
	}
	return h
}

// begin starts a wait, unless there is no need of it.
func (r *run) begin(w *wait) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	h := w.handler
	repeats := func(other *wait) bool { return other.handler == h && other.over == nil }
	switch {
	case h.finished.Load() || w.over == nil && (w.ask.settled || slices.ContainsFunc(w.ask.waits, repeats)):
		return false
	case !w.ask.settled && !w.ask.job.Closed():
	case w.ask.settled && h.away && len(h.waits) == 0: // it has waited on Done, and is yet to be resumed
		w.index, w.reclaim, h.resuming = -1, h.host.Lend(), append(h.resuming, w)
		return true
	case w.ask.settled || !h.away:
		return false
	}
	w.index, h.waits, w.ask.waits = len(h.waits), append(h.waits, w), append(w.ask.waits, w)
	w.reclaim, r.waits[w] = h.host.Lend(), struct{}{}
	h.waited.Store(true)
	h.release()
	if !h.away {
		r.setAway(h, true)
		h.seat.current.Store(nil)
		if h.attempt != nil {
			h.attempt.Away()
		}
		if h.kind != nil {
			r.vacate(h.kind)
		}
		r.handOver(h.seat)
	}
	return true
}

// anyWaitIsOver reports whether a context has ended under a waiting handler that has yet
// to hear of it. It sees to it that the handler will.
func (r *run) anyWaitIsOver() (over bool) {
	for w := range r.waits {
		if job := w.ask.job; job.Ended() {
			over = true
			go job.Cancel()
		} else if w.ctx != nil && core.Ended(w.ctx) {
			over = true
		}
	}
	return over
}

func (r *run) setAway(h *handler, away bool) {
	n := int64(-1)
	if h.away = away; away {
		n = 1
	}
	r.away += n
	k := h.kind
	if lane := h.lane.Load(); lane >= 0 {
		k = &r.kinds[lane]
	}
	if k != nil {
		k.counts.Running -= n
		k.counts.Waiting += n
	}
}

// settle ends the waits for an answer that is there.
func (r *run) settle(a *ask) {
	for _, w := range a.waits {
		r.conclude(w)
	}
	a.settled, a.waits = true, nil
}

// conclude ends a wait. If the handler has others, this one goes on without the seat:
// they may depend on what it does next.
func (r *run) conclude(w *wait) {
	h := w.handler
	if w.index < 0 {
		return
	}
	last := h.waits[len(h.waits)-1]
	h.waits[w.index], last.index = last, w.index
	h.waits, w.index = h.waits[:len(h.waits)-1], -1
	delete(r.waits, w)
	if w.over == nil {
		w.reclaim() // the Done channel is closed already
	} else {
		h.resuming = append(h.resuming, w)
	}
	switch {
	case len(h.waits) > 0 || h.finished.Load():
		h.release()
	case !h.queued:
		h.queued = true
		if h.attempt == nil || h.attempt.Back(func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.queueResumption(h)
		}) {
			r.queueResumption(h)
		}
	}
}

// abandon ends a wait whose reader's context has ended. The handler goes on without its seat,
// which may be running the very unit that it is to abort. It reports whether the Read must fail
// even if the answer is there: a handler that has seen only success takes its seat for granted.
func (r *run) abandon(w *wait) (fail bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	h := w.handler
	r.conclude(w)
	h.release()
	w.ask.waits = slices.DeleteFunc(w.ask.waits, func(other *wait) bool { return other == w })
	fail, h.told = h.away && !h.told, h.away
	return fail
}

// Rejoin returns once the handler that ctx belongs to has its worker and its place under a
// [Limit]. It has those after any plain Read of an answer that succeeds. It may not after it has
// given up on one, as a time-out does, or as future.Any and plet.Or do on their losers.
//
// Abort first the units that are not wanted: Rejoin waits for any whose Done channel was taken,
// and for one that has the worker. It fails if ctx ends, or the handler has returned.
func Rejoin(ctx context.Context) (err error) {
	h := handlerOf(ctx)
	if h == nil {
		return errNoRun
	}
	for r := h.seat.run; ; {
		var w *wait
		if w, err = r.awaitResumption(h); w == nil {
			return err
		}
		core.Blocking(ctx, func() {
			select {
			case <-w.over:
			case <-ctx.Done():
				r.mu.Lock()
				defer r.mu.Unlock()
				h.release()
				err = context.Cause(ctx)
			}
		})
		if err != nil {
			return err
		}
	}
}

// awaitResumption returns a wait that ends when h is resumed, or sooner. It returns nil if h is not away.
func (r *run) awaitResumption(h *handler) (*wait, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if h.finished.Load() {
		return nil, errReturned
	} else if !h.away {
		return nil, nil
	}
	w := &wait{handler: h, over: make(chan struct{}), index: -1, reclaim: h.host.Lend()}
	h.resuming = append(h.resuming, w)
	return w, nil
}

func (r *run) queueResumption(h *handler) {
	s := h.seat
	if s.resumes == nil {
		s.resumes = make([]queue[*handler], len(r.kinds)+1)
	}
	index := len(r.kinds)
	if h.kind != nil {
		index = h.kind.index
	}
	r.tickets++
	s.resumes[index].push(entry[*handler]{rank{0, r.tickets}, h})
	s.call(1)
	r.wakeIfCalled(s)
}

func (h *handler) release() {
	for _, w := range h.resuming {
		w.reclaim()
		close(w.over)
	}
	h.resuming = nil
}

// resume gives h its seat again, and reports false if it has no use for that any more.
func (r *run) resume(h *handler) bool {
	if h.queued = false; h.finished.Load() || len(h.waits) > 0 {
		if h.attempt != nil {
			h.attempt.Away()
		}
		return false
	}
	r.setAway(h, false)
	h.told = false
	h.seat.current.Store(h)
	if h.kind != nil {
		h.kind.taken++
		r.publishShared()
	}
	h.release()
	return true
}

// finish notes that h, whose unit is b if that was boxed, has returned. It reports whether
// the goroutine still has the seat.
func (r *run) finish(h *handler, b *boxed) (seated bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	h.finished.Store(true)
	h.seat.current.CompareAndSwap(h, nil)
	seated = !h.away
	for len(h.waits) > 0 {
		r.conclude(h.waits[0])
	}
	h.release()
	if !seated {
		r.setAway(h, false)
	}
	if b != nil {
		b.kind.counts.Running--
		if b.ask == nil || b.ask.ran {
			b.kind.counts.Done++
		} else {
			b.kind.counts.Dropped++
		}
		if seated {
			r.vacate(b.kind)
		}
		if b.ask != nil {
			r.settle(b.ask)
		}
	}
	r.endIfQuiet()
	return seated
}
