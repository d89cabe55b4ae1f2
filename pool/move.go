package pool

import "slices"

// A handler that comes back from a wait needs its own seat, which may be running a long unit, or
// one that only ends when this handler aborts it. If that unit is movable, the next seat that is
// free takes it over: the unit's goroutine runs on undisturbed, and only its seat changes.
// A unit of a typed lane is usually short, so it is moved only after it has kept a handler waiting.
//
// r.wanted lists the seats that may have both a call and a movable occupant. All of this needs run.mu.

// occupy makes h the handler that has s.
func (r *run) occupy(s *seat, h *handler) {
	s.current.Store(h)
	r.noteIfWanted(s)
}

// noteBoxed is called for the handler of a boxed unit, which is about to start.
func (r *run) noteBoxed(h *handler, targeted bool) {
	if h.pinned.Store(targeted); r.noteIfWanted(h.seat) {
		r.publishShared()
	}
}

// askToMove has the occupant of s moved, if it can be, even if it is of a typed lane.
func (r *run) askToMove(s *seat) {
	if h := s.current.Load(); h != nil {
		if h.inTheWay = true; r.noteIfWanted(s) {
			r.publishShared()
		}
	}
}

// callSeat counts one more handler or unit that needs s itself, and sees to it that s hears.
func (r *run) callSeat(s *seat) {
	s.call(1)
	if r.wakeIfCalled(s); r.noteIfWanted(s) {
		r.publishShared()
	}
}

func (r *run) noteIfWanted(s *seat) bool {
	if !s.isWanted() || len(r.seats) == 1 {
		return false
	}
	if !s.inWanted {
		s.inWanted, r.wanted = true, append(r.wanted, s)
	}
	return true
}

func (s *seat) isWanted() bool {
	h := s.current.Load()
	return s.calls > 0 && h != nil && !h.pinned.Load() && (h.kind != nil || h.inTheWay)
}

// wantedSeat returns a seat that would have something to do at once if its occupant were moved, or nil.
func (r *run) wantedSeat() *seat {
	r.wanted = slices.DeleteFunc(r.wanted, func(s *seat) bool {
		s.inWanted = s.isWanted()
		return !s.inWanted
	})
	for _, s := range r.wanted {
		if r.canAnswerCall(s) {
			return s
		}
	}
	return nil
}

// relieve moves the occupant of a wanted seat to the free seat s, and returns the seat that is then
// free. That is s itself if the caller should look again. It returns nil if no seat is wanted, or if s
// has calls of its own.
func (r *run) relieve(s *seat) *seat {
	if len(r.wanted) == 0 || r.canAnswerCall(s) {
		return nil
	}
	defer r.publishShared()
	from := r.wantedSeat()
	if from == nil {
		return nil
	}
	h := from.current.Load()
	if h.kind == nil && !h.waited.Load() && !h.interruptRunner() {
		h.inTheWay = false
		return s
	}
	from.current.Store(nil)
	h.seat = s
	r.occupy(s, h)
	return from
}

// interruptRunner makes the runner of h, a typed lane's handler, call finish before it uses its seat again,
// as it would if h had waited. The runner reads waited after it has counted a unit as done, so this
// succeeds only before that.
func (h *handler) interruptRunner() bool {
	h.origin.mu.Lock()
	defer h.origin.mu.Unlock()
	if h.runner.last < 0 {
		return false
	}
	h.waited.Store(true)
	return true
}
