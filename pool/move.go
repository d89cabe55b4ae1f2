package pool

import "slices"

// A handler that comes back from a wait needs its own seat, which may be running a long unit, or
// one that only ends when this handler aborts it. If that unit is movable, the next seat that is
// free takes it over: the unit's goroutine runs on undisturbed, and only its seat changes.
//
// r.wanted lists the seats that may have both a call and a movable occupant. All of this needs run.mu.

// occupy makes h the handler that has s.
func (r *run) occupy(s *seat, h *handler) {
	s.current.Store(h)
	r.noteIfWanted(s)
}

// allowMove is called for the handler of a boxed unit, which is about to start.
func (r *run) allowMove(h *handler, targeted bool) {
	if h.movable.Store(!targeted); r.noteIfWanted(h.seat) {
		r.publishShared()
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
	return s.calls > 0 && h != nil && h.movable.Load()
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
// free. It returns nil if none is wanted, or if s has calls of its own.
func (r *run) relieve(s *seat) *seat {
	if len(r.wanted) == 0 || r.canAnswerCall(s) {
		return nil
	}
	from := r.wantedSeat()
	if from != nil {
		h := from.current.Swap(nil)
		h.seat = s
		r.occupy(s, h)
	}
	r.publishShared()
	return from
}
