package schedule

// Ageing keeps an endless stream of urgent jobs from starving the others.
//
// A job is overtaken when a more urgent job starts that belongs to a later epoch, which means that some job started
// between their arrivals. So jobs that arrive together never overtake each other, and they start strictly in order
// of urgency. When the oldest waiting job has been overtaken maxOvertakes times, it becomes overdue. Overdue jobs
// are more urgent than all others, and the next oldest job begins its own count.
//
// An epoch has finitely many jobs, so only finitely many more urgent jobs start before the oldest job has started or
// is overdue. By induction that holds for every job. Only finitely many became overdue before it, so in the end it
// is the most urgent of all, and then its reservation makes it start.

// maxOvertakes also bounds the cost of ageing: at most one job in so many starts out of its turn.
const maxOvertakes = 64

// countOvertaking notes that t is about to start.
func (s *Scheduler) countOvertaking(t *Ticket) {
	if front := s.byAge.Front(); front != nil && t.overdue == 0 {
		if oldest := front.Value.(*Ticket); t.epoch > oldest.epoch && t.moreUrgentThan(oldest) {
			s.overtaken++
		}
	}
}

// promoteOverdue makes the oldest ticket overdue if it has been overtaken often enough.
func (s *Scheduler) promoteOverdue() {
	if s.overtaken >= maxOvertakes {
		t := s.byAge.Front().Value.(*Ticket)
		s.stopAgeing(t)
		s.promoted++
		t.overdue = s.promoted
		t.queue.tickets.put(t)
		s.reorder(t.queue)
	}
}

func (s *Scheduler) stopAgeing(t *Ticket) {
	if t.age == nil {
		return
	}
	if t.age == s.byAge.Front() {
		s.overtaken = 0
	}
	s.byAge.Remove(t.age)
	t.age = nil
}
