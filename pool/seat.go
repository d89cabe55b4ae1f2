package pool

import (
	"context"
	"math"
	"sync"
	"sync/atomic"

	"github.com/tarai/tarai/internal/atom"
)

// A seat is a worker: a number, and the right to run one handler at a time. It is not a
// goroutine, since a handler that waits for an answer keeps its goroutine and gives up its seat.
//
// Units that anyone may take wait at the seat from which they were put. Its lock is seldom
// contended, and top lets the others see what it has without taking that.
type seat struct {
	run    *run
	number int
	lanes  []lane // for each kind, and then asked; mu guards what is in them
	_      atom.CacheLine

	mu      sync.Mutex
	asked   typedLane[*boxed]
	fronts  []rank // of each lane
	best    int    // the lane whose front is first
	tickets uint64 // no unit here has a higher one
	tallies []tally
	hurried bool // its runner has a stride above one; top is then kept true only as to whether it is empty

	_   atom.CacheLine
	top atomic.Int64 // the best priority here, or empty; written under mu
	_   atom.CacheLine

	current atomic.Pointer[handler] // the latest to have had the seat

	// These are guarded by run.mu; see office.go.
	desk
	_ atom.CacheLine
}

const empty = math.MinInt64

// visible returns how a rank shows in a top.
func visible(r rank) int64 {
	if r == noRank {
		return empty
	}
	return max(int64(r.priority), empty+1)
}

// A tally counts the units of a typed lane that a seat has run.
type tally struct{ started, done int64 }

// A lane is the queue of one kind at one seat. The seat's lock guards it.
type lane interface {
	len() int
	front() rank
	// moveTo moves up to n units of priority above floor to another seat's lane of the same
	// kind, and returns the highest ticket among them.
	moveTo(other lane, n int, floor int64) uint64
	// start removes the first unit, unlocks the seat, and calls the handler.
	start(s *seat, index int, w *runner)
	clear()
}

type typedLane[U any] struct {
	queue[U]
	handle func(context.Context, U) error // nil in the lane of boxed units
	_      atom.CacheLine
}

func (s *seat) init(r *run, number int) {
	s.run, s.number = r, number
	// The spare room keeps these off the cache lines of another seat's.
	n := len(r.kinds) + 1
	s.lanes, s.fronts, s.tallies = make([]lane, n), make([]rank, n, n+8), make([]tally, n, n+8)
	for i := range r.kinds {
		s.lanes[i], s.fronts[i] = r.kinds[i].newLane(), noRank
	}
	s.lanes[n-1], s.fronts[n-1] = &s.asked, noRank
	s.top.Store(empty)
}

// put adds a unit to l, which is lane index of the seat where h started.
func (l *typedLane[U]) put(h *handler, index int, unit U, priority int) error {
	s := h.origin
	s.mu.Lock()
	if err := h.mayPut(); err != nil {
		s.mu.Unlock()
		return err
	}
	s.tickets++
	r := rank{priority, s.tickets}
	l.push(entry[U]{r, unit})
	if r.before(s.fronts[index]) {
		s.setFront(index, r)
	}
	s.mu.Unlock()
	s.run.wakeIfIdle()
	return nil
}

func (s *seat) setFront(index int, r rank) {
	s.fronts[index] = r
	best := 0
	for i := 1; i < len(s.fronts); i++ {
		if s.fronts[i].before(s.fronts[best]) {
			best = i
		}
	}
	s.best = best
	if !s.hurried || s.fronts[best] == noRank || s.top.Load() == empty {
		s.publish()
	}
}

func (s *seat) publish() {
	if top := visible(s.fronts[s.best]); top != s.top.Load() {
		s.top.Store(top)
	}
}

// setPace notes whether the seat is hurried, and brings top up to date.
func (s *seat) setPace(hurried bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hurried = hurried
	s.publish()
}

func (l *typedLane[U]) start(s *seat, index int, w *runner) {
	e := l.pop()
	s.setFront(index, l.front())
	if l.handle == nil {
		s.mu.Unlock()
		w.claim(any(e.unit).(*boxed))
		return
	}
	s.tallies[index].started++
	w.last = index
	s.mu.Unlock()
	if err := l.handle(w.context(index), e.unit); err != nil {
		s.run.end(ending{how: Failed, err: err})
	}
}

func (l *typedLane[U]) moveTo(other lane, n int, floor int64) (ticket uint64) {
	to := other.(*typedLane[U])
	for ; n > 0 && visible(l.front()) > floor; n-- {
		e := l.pop()
		to.push(e)
		ticket = max(ticket, e.ticket)
	}
	return ticket
}

func (l *typedLane[U]) clear() { l.queue = queue[U]{} }

// borrowFrom takes up to n units from victim that are better than any here, and never more
// than half of a lane, rounded up.
func (s *seat) borrowFrom(victim *seat, n int) {
	first, second := s, victim
	if first.number > second.number {
		first, second = second, first
	}
	first.mu.Lock()
	second.mu.Lock()
	if i := victim.best; !s.run.ended.Load() { // or they might escape being dropped
		from, to := victim.lanes[i], s.lanes[i]
		s.tickets = max(s.tickets, from.moveTo(to, min(n, (from.len()+1)/2), visible(s.fronts[s.best])))
		s.setFront(i, to.front())
		victim.setFront(i, from.front())
		victim.publish()
	}
	second.mu.Unlock()
	first.mu.Unlock()
	// A worker on its way to being idle may have looked here too early and there too late.
	s.run.wakeIfIdle()
}
