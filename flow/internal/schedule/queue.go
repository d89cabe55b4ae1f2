package schedule

import (
	"slices"
	"time"

	"github.com/tarai/tarai/internal/shared/resources"
)

// A size is what a job asks of a site, in a form that can be a map's key.
type size struct {
	cores     int
	memory    int64
	named     string
	timeLimit time.Duration
}

func sizeOf(needs resources.Amount, timeLimit time.Duration) size {
	key := size{cores: needs.Cores, memory: needs.Memory, timeLimit: timeLimit}
	if len(needs.Named) > 0 {
		key.named = resources.Amount{Named: needs.Named}.String()
	}
	return key
}

// A queue holds the waiting tickets of one size.
type queue struct {
	tickets heap[*Ticket] // all of them, except those that the current pass has skipped
	count   int           // all of them
	index   int           // in Scheduler.ready
	fits    bool          // some site could run its jobs
	giveUp  *time.Timer   // set while its jobs wait for a larger worker
}

func (q *queue) head() *Ticket                { return q.tickets[0] }
func (q *queue) moreUrgentThan(r *queue) bool { return q.head().moreUrgentThan(r.head()) }
func (q *queue) heapIndex() *int              { return &q.index }
func (t *Ticket) heapIndex() *int             { return &t.index }

// enqueue makes a ticket wait.
func (s *Scheduler) enqueue(t *Ticket) {
	if t.number == 0 {
		s.tickets++
		t.number = s.tickets
	}
	q := s.queues[t.size]
	if q == nil {
		q = &queue{index: -1}
		s.queues[t.size] = q
	}
	s.arrived++
	t.wait = wait{
		since: time.Now(), arrival: s.arrived, epoch: s.started,
		queue: q, index: -1, age: s.byAge.PushBack(t), over: make(chan struct{}),
	}
	if s.arrived == 1 {
		s.began = t.since
	}
	q.tickets.put(t)
	if q.count++; q.count == 1 {
		s.checkFit(q)
	} else {
		s.reorder(q)
	}
}

// dequeue ends a ticket's wait.
func (s *Scheduler) dequeue(t *Ticket) {
	q := t.queue
	t.queue = nil
	s.stopAgeing(t)
	q.tickets.remove(t)
	s.reorder(q)
	if q.count--; q.count == 0 {
		q.stopTimer()
		delete(s.queues, t.size)
	}
}

// reorder gives a queue its right place in Scheduler.ready, after its head or its fit has changed.
func (s *Scheduler) reorder(q *queue) {
	if q.fits && len(q.tickets) > 0 {
		s.ready.put(q)
	} else {
		s.ready.remove(q)
	}
}

// Waiting counts the waiting jobs of one size.
type Waiting struct {
	Needs     resources.Amount
	TimeLimit time.Duration
	Count     int
}

// Waiting returns the jobs that have no grant, by size. The size of the most urgent job comes first.
func (s *Scheduler) Waiting() []Waiting {
	s.mu.Lock()
	defer s.mu.Unlock()
	heads := make([]*Ticket, 0, len(s.queues))
	for _, q := range s.queues {
		heads = append(heads, q.head())
	}
	slices.SortFunc(heads, func(t, u *Ticket) int {
		if t.moreUrgentThan(u) {
			return -1
		}
		return 1
	})
	waiting := make([]Waiting, len(heads))
	for i, t := range heads {
		waiting[i] = Waiting{t.job.Needs, t.job.TimeLimit, t.queue.count}
	}
	return waiting
}
