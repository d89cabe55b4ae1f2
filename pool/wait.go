package pool

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/tarai/tarai/internal/core"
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

	// These are guarded by run.mu.
	waits    []*wait
	resuming []*wait // have ended, and go on when it is resumed
	away     bool
	queued   bool // for resumption
	finished bool
}

// A wait is a handler's, for one answer.
type wait struct {
	handler *handler
	ask     *ask
	over    chan struct{} // nil if it is on the Done channel
	reclaim func()        // ends the loan of the handler's place in the scheduler
	index   int           // in handler.waits; -1 once it has ended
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

// An ask is a unit that has an answer, and the [core.Keeper] of its future.
type ask struct {
	boxed
	job      *core.Job
	asker    *handler
	to       address
	priority int
	ran      bool // it may be aborted between being taken and starting

	// These are guarded by run.mu.
	answerer *handler
	waits    []*wait
	settled  bool
}

func (a *ask) Keep(j *core.Job) {
	a.job = j
	if a.enqueue(a.asker.seat, a.to, a.priority) != nil {
		j.Cancel()
	} else if !j.SamePool(&a.run.scope.Task) {
		// A sched.Run in a handler aborts its futures and waits for them, seat and all.
		context.AfterFunc(&j.Task, j.Cancel)
	}
}

func (a *ask) Skipped() {
	r := a.run
	r.mu.Lock()
	defer r.mu.Unlock()
	if a.counts != nil {
		a.counts.Queued--
		a.counts.Dropped++
		a.counts = nil
		r.noteWithdrawal()
	}
	r.settle(a)
}

func (a *ask) Await(ctx context.Context) {
	r, h := a.run, handlerOf(ctx)
	for h != nil && h.seat.run != r { // a pool in a handler of this one
		h = handlerOf(&h.seat.run.scope.Task)
	}
	w := &wait{handler: h, ask: a, over: make(chan struct{})}
	if h == nil || !r.begin(w) {
		return
	}
	core.Blocking(ctx, func() {
		select {
		case <-w.over:
		case <-ctx.Done():
			r.mu.Lock()
			r.conclude(w)
			a.waits = slices.DeleteFunc(a.waits, func(other *wait) bool { return other == w })
			r.mu.Unlock()
			<-w.over
		}
	})
}

// Watch has no context to go by, so it takes the waiter to be the handler that has this
// goroutine, or else the one that asked.
func (a *ask) Watch() {
	h := a.asker
	for i := range a.run.seats {
		if current := a.run.seats[i].current.Load(); current != nil && current.goroutine == core.Me() {
			h = current
		}
	}
	a.run.begin(&wait{handler: h, ask: a})
}

// begin starts a wait, unless there is no need of it.
func (r *run) begin(w *wait) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	h := w.handler
	repeats := func(other *wait) bool { return other.handler == h && other.over == nil }
	if w.ask.settled || h.finished || w.over == nil && slices.ContainsFunc(w.ask.waits, repeats) {
		return false
	}
	w.index, h.waits, w.ask.waits = len(h.waits), append(h.waits, w), append(w.ask.waits, w)
	w.reclaim = h.host.Lend()
	h.waited.Store(true)
	h.release()
	if !h.away {
		r.setAway(h, true)
		h.seat.current.Store(nil)
		if h.kind != nil {
			r.vacate(h.kind)
		}
		r.handOver(h.seat)
	}
	return true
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
	if w.over == nil {
		w.reclaim() // the Done channel is closed already
	} else {
		h.resuming = append(h.resuming, w)
	}
	switch s := h.seat; {
	case len(h.waits) > 0 || h.finished:
		h.release()
	case !h.queued:
		if s.resumes == nil {
			s.resumes = make([]queue[*handler], len(r.kinds)+1)
		}
		index := len(r.kinds)
		if h.kind != nil {
			index = h.kind.index
		}
		r.tickets++
		s.resumes[index].push(entry[*handler]{rank{0, r.tickets}, h})
		h.queued = true
		s.call(1)
		r.wakeIfCalled(s)
	}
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
	if h.queued = false; h.finished || len(h.waits) > 0 {
		return false
	}
	r.setAway(h, false)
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
	h.finished, seated = true, !h.away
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
