package pool

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/shared/remote"
)

// A handler is one call of a kind's handler, or of the seed, as its context knows it.
//
// It starts with a seat, and with a slot under its kind's limit. It gives them up while it waits
// for answers, and gets them back before it goes on: see resume.go. Without its seat it is away.
type handler struct {
	run       *run
	origin    *seat        // where it started, and where the units that it puts are queued
	kind      *kind        // of a boxed unit; otherwise nil
	lane      atomic.Int32 // of a typed one; otherwise -1
	goroutine uintptr
	host      *core.Task     // what that is running
	attempt   remote.Attempt // if the run spans processes

	// These are written under run.mu.
	seat     *seat       // constant once pinned is set
	pinned   atomic.Bool // it has a target or has asked which worker it is, so it must keep its seat
	waited   atomic.Bool
	finished atomic.Bool

	// The scheduler keeps these up to date through Enter and Leave. They change without the lock
	// until the handler first waits. Each change is followed by a read of waited, and the first
	// wait sets waited before it reads them, so one of the two sees the other.
	asleep   atomic.Bool  // its own goroutine waits in a Read or a join
	operands atomic.Int32 // its other goroutines that are running operands
	tasks    sync.Map     // by goroutine, the *core.Task of each of those

	runner   *runner // of a typed lane's handler, until it finishes
	inTheWay bool    // it has kept a handler waiting; see move.go
	ask      *ask    // what it answers, until it finishes; guarded by run.mu, as is waiting
	waiting
}

// waiting is the state of a handler's waits.
type waiting struct {
	waits   []*wait // whose answers have not come
	unseen  int     // how many of those have the role unseen
	held    []*wait // have ended, but may not go on yet
	ownHeld *wait   // the same, for its own goroutine

	away         bool
	slotless     bool // it is away, and has given up its slot too
	justAnswered bool // a reader has had its answer, and may be about to end a race
	asksForSlot  bool
	queuedIn     *queue[*handler] // where it waits for its seat, or nil
	reclaim      func()           // ends the loan of its place in the scheduler

	// These are for stall.go. The first four are reset when it is resumed.
	abandoned  map[*ask]struct{} // the unanswered units that it has stopped reading
	givesUp    bool              // it is held in a Read that has timed out, or in an Abort
	timer      *time.Timer
	stalledFor time.Duration
	hasEvicted bool
}

// newHandler makes the handler that is about to run on s, on this goroutine.
func (s *seat) newHandler(host *core.Task, k *kind, typed *runner) *handler {
	h := &handler{run: s.run, origin: s, seat: s, kind: k, goroutine: core.GoroutineID(), host: host, runner: typed}
	h.lane.Store(-1)
	s.current.Store(h)
	return h
}

func handlerOf(ctx context.Context) *handler {
	h, _ := core.GuardOf(ctx).(*handler)
	return h
}

// ownHandlerOr returns the handler whose own goroutine this is, or if there is none, h. It needs run.mu.
func (r *run) ownHandlerOr(h *handler) *handler {
	me := core.GoroutineID()
	if h != nil && h.goroutine == me && !h.finished.Load() {
		return h
	}
	if away := r.away[me]; away != nil {
		return away
	}
	for i := range r.seats {
		if current := r.seats[i].current.Load(); current != nil && current.goroutine == me {
			return current
		}
	}
	return h
}

// countedAs returns the kind of h's unit, whether that is boxed or typed. The seed has one of its own.
func (h *handler) countedAs() *kind {
	if lane := h.lane.Load(); lane >= 0 {
		return &h.run.kinds[lane]
	}
	if h.kind != nil {
		return h.kind
	}
	return &h.run.seedKind
}

// fixedSeat returns h's seat, and makes sure that it is never moved to another.
func (h *handler) fixedSeat() *seat {
	if !h.pinned.Load() {
		h.run.mu.Lock()
		defer h.run.mu.Unlock()
		h.pinned.Store(true)
	}
	return h.seat
}

// finish notes that h, whose unit is b if that was boxed, has returned. It reports whether
// the goroutine still has a seat, which is then h.seat.
func (r *run) finish(h *handler, b *boxed) (seated bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	h.finished.Store(true)
	h.pinned.Store(true)
	if k := h.countedAs(); h.hasEvicted && k.evictions == untried {
		k.evictions = harmless
	}
	h.seat.current.CompareAndSwap(h, nil)
	h.ask, h.runner, seated = nil, nil, !h.away
	hadSlot := !h.slotless
	for len(h.waits) > 0 {
		w := h.waits[0]
		if r.withdraw(w); !w.isDone {
			w.release() // to go on as a reader that belongs to no handler
		}
	}
	r.endAbsence(h)
	if b != nil {
		b.kind.counts.Running--
		if b.ask == nil || b.ask.ran {
			b.kind.counts.Done++
		} else {
			b.kind.counts.Dropped++
		}
		// The readers ask for their slots before this one is free, so that no new unit takes it first.
		if b.ask != nil {
			r.settle(b.ask)
		}
		if hadSlot {
			r.vacate(b.kind)
		}
	}
	r.endIfQuiet()
	return seated
}
