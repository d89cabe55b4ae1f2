package pool

import (
	"context"
	"runtime"
	"time"

	"github.com/tarai/tarai/internal/atom"
	"github.com/tarai/tarai/internal/core"
)

// A runner is the goroutine that has a seat. It is a job of the scheduler, so it takes one of
// the places that its handlers' forks would otherwise spread to, and ends when it finds no work.
type runner struct {
	seat *seat
	call *core.Call[struct{}]
	host *core.Task

	handler *handler           // of the units that are put, for as long as they leave nothing behind
	entry   *core.GuardedEntry // their context
	last    int                // the lane of a unit that is not yet counted as done, or -1; written under the seat's lock
	boxed   *boxed             // the one that is running
	seated  bool

	stride   int // how many units it runs between looks at the other seats
	left     int // of those
	lookedAt time.Time
	began    time.Time
	next     int // the seat to look at first
	_        atom.CacheLine
}

const (
	// A look at the other seats costs cache misses, so units that are shorter than lookEvery
	// share one, up to maxStride of them.
	lookEvery = 8 * time.Microsecond
	maxStride = 128
	// turn is how long a runner keeps its place while another seat's waits for one.
	turn = 10 * time.Millisecond
	// seatsPerLook bounds what a look costs in a large pool.
	seatsPerLook = 8
	// spins is how often an empty seat looks again before it goes idle: about as long as waking takes.
	spins = 256
)

// startRunner has a new goroutine take s, which nobody has. It needs run.mu.
func (s *seat) startRunner() {
	w := &runner{seat: s, last: -1, seated: true, stride: 1, next: s.number}
	w.call = core.NewCall(w.serve)
	w.call.PrepareInternal(&s.run.scope.Task)
	s.runner = w.call.Job
	if s.run.unstarted.Add(1); s.run.ended.Load() {
		w.call.Job.StartAndWatch()
	} else {
		w.call.Job.SubmitInternal()
	}
}

func (w *runner) serve(ctx context.Context) (_ struct{}, _ error) {
	growStack()
	w.host, w.began = ctx.(*core.Task), time.Now()
	w.seat.run.unstarted.Add(-1)
	w.seat.setPace(false)
	returned := false
	defer func() {
		if !returned {
			w.crashed()
		}
		w.retireContext()
	}()
	for w.seated {
		w.step()
	}
	returned = true
	return struct{}{}, nil
}

// growStack takes a new runner's stack to 8 KB while there is little on it to copy. A handler that
// waits for an answer needs that much, and each wait starts a runner.
//
//go:noinline
func growStack() byte {
	var frame [4000]byte
	return frame[core.GoroutineID()%uintptr(len(frame))]
}

// step runs one unit, or gives up the seat.
func (w *runner) step() {
	s, r := w.seat, w.seat.run
	if w.left--; w.left <= 0 {
		if w.pace(); r.unstarted.Load() > 0 && w.lookedAt.Sub(w.began) > turn {
			if w.countLast(); w.wasMoved() {
				w.finishTyped()
			} else {
				w.passSeatOn()
			}
			return
		}
		w.look(seatsPerLook)
	}
	if s.top.Load() == empty {
		w.refill()
	}

	if !r.scope.KnownLive() {
		r.failIfCancelled()
	}
	s.mu.Lock()
	if w.last >= 0 {
		s.tallies[w.last].done++
		w.last = -1
	}
	if w.wasMoved() {
		s.mu.Unlock()
		w.finishTyped()
		return
	}
	if s.called.Load() || r.sharedTop.Load() >= visible(s.fronts[s.best]) || r.ended.Load() {
		s.mu.Unlock()
		if w.visitOffice() {
			return
		}
		if s.mu.Lock(); s.fronts[s.best] == noRank {
			s.mu.Unlock()
			return
		}
	}
	s.lanes[s.best].start(s, s.best, w)
	if h := w.handler; h != nil && (h.waited.Load() || w.entry.InUse()) {
		w.countLast()
		w.finishTyped()
	}
}

// wasMoved reports, between units, whether the last was moved to another seat as it ended.
func (w *runner) wasMoved() bool { return w.handler != nil && w.handler.waited.Load() }

func (w *runner) finishTyped() {
	w.finish(w.handler, nil)
	w.retireContext()
}

// finish ends h, and goes on with the seat that it had last, if it has one.
func (w *runner) finish(h *handler, b *boxed) {
	if w.seated = h.run.finish(h, b); w.seated && h.seat != w.seat {
		w.changeSeat(h.seat)
	}
}

func (w *runner) countLast() {
	if s := w.seat; w.last >= 0 {
		s.mu.Lock()
		s.tallies[w.last].done++
		w.last = -1
		s.mu.Unlock()
	}
}

// pace sets the next stride by how long the last took.
func (w *runner) pace() {
	now, was := time.Now(), w.stride
	fit := time.Duration(w.stride) * lookEvery / max(now.Sub(w.lookedAt), 1)
	w.stride = max(min(int(fit), 2*w.stride, maxStride), 1)
	if w.left, w.lookedAt = w.stride, now; max(was, w.stride) > 1 {
		w.seat.setPace(w.stride > 1)
	}
}

// look borrows a stride of units from the best of some seats, if that is better than this one.
func (w *runner) look(among int) {
	s, seats := w.seat, w.seat.run.seats
	best, top := s, s.top.Load()
	for range min(among, len(seats)) {
		if w.next++; w.next == len(seats) {
			w.next = 0
		}
		if other := seats[w.next].top.Load(); other > top {
			best, top = &seats[w.next], other
		}
	}
	if best != s {
		s.borrowFrom(best, w.stride)
	}
}

// refill looks for units elsewhere, for a moment, if other workers may be about to put some.
func (w *runner) refill() {
	s, r := w.seat, w.seat.run
	for spin := 0; spin < spins && r.session == nil; spin += len(r.seats) {
		w.look(len(r.seats))
		if s.top.Load() != empty || s.called.Load() || r.sharedTop.Load() != empty || int(r.idlers.Load()) >= len(r.seats)-1 {
			return
		}
		runtime.Gosched()
	}
}

// context returns the one for a unit of a typed lane. It is made again only when a handler
// has waited, left futures running or taken its Done channel, which could otherwise be taken for the next one's.
func (w *runner) context(index int) context.Context {
	if w.handler == nil {
		w.handler = w.seat.newHandler(w.host, nil, w)
		w.entry = core.EnterOn(&w.seat.run.scope.Task, w.host, w.handler)
	}
	if int(w.handler.lane.Load()) != index {
		w.handler.lane.Store(int32(index))
	}
	return &w.entry.Task
}

func (w *runner) retireContext() {
	if w.entry != nil {
		w.entry.Leave()
		w.handler, w.entry = nil, nil
	}
}

// claim runs an asked unit from the seat's own lane, unless it has been withdrawn.
func (w *runner) claim(b *boxed) {
	r := w.seat.run
	r.mu.Lock()
	h := w.admit(b)
	r.mu.Unlock()
	if h != nil {
		w.runBoxed(b, h)
	}
}

func (w *runner) runBoxed(b *boxed, h *handler) {
	r := w.seat.run
	w.retireContext()
	w.boxed, w.handler = b, h
	if b.ask != nil {
		b.ask.job.RunOn(w.host)
	} else {
		w.entry = core.EnterOn(&r.scope.Task, w.host, h)
		if err := b.handle(&w.entry.Task); err != nil {
			r.end(ending{how: Failed, err: err})
		}
		w.retireContext()
	}
	w.boxed, w.handler = nil, nil
	w.finish(h, b)
}

// changeSeat is called when a unit has been moved, and this goroutine has s in place of its old seat.
func (w *runner) changeSeat(s *seat) {
	w.retireContext()
	w.seat, w.stride, w.left = s, 1, 0
	s.setPace(false)
}

// crashed is called as a panic or Goexit ends the goroutine. Another takes over the seat.
func (w *runner) crashed() {
	r := w.seat.run
	w.countLast()
	// An answer's future has its handler's Goexit, as has a session. Otherwise this job has it, for Run to read.
	if r.session == nil && (w.boxed == nil || w.boxed.ask == nil) && !r.end(ending{how: Failed, crash: w.call}) {
		w.call.Job.AbortFuture()
	}
	if w.finish(w.handler, w.boxed); w.seated {
		w.passSeatOn()
	}
}

func (w *runner) passSeatOn() {
	r := w.seat.run
	r.mu.Lock()
	defer r.mu.Unlock()
	w.seat.current.Store(nil)
	w.seat.startRunner()
	w.seated = false
}
