package schedule

import (
	"container/list"
	"fmt"
	"sync"
	"time"
)

// Options configures a [Scheduler].
type Options struct {
	// MaxCores caps the cores in use on all sites together. Zero means no cap.
	MaxCores int
	// WorkerWait is how long a job that fits none of the workers waits for a larger one. Zero means that there
	// will be no workers, so a job that does not fit this machine fails at once.
	WorkerWait time.Duration
	// Setting returns the name of the flag or option that sets the capacity for a resource. It may be nil.
	Setting func(resource string) string
	// Warn tells the user of a problem that does not fail a job. It may be nil.
	Warn func(message string)
}

// A Scheduler grants the resources of sites to jobs. It is safe for concurrent use.
type Scheduler struct {
	opts Options

	// mu guards the fields below, and the state of all the scheduler's sites, tickets and grants.
	mu           sync.Mutex
	sites        []*Site       // in the order in which they were added
	open         []*Site       // the sites that have a free core, in no order
	sitesAdded   int           // for Site.number
	sitesChanged chan struct{} // closed and replaced when a site is added or removed
	joinedBy     time.Time     // when the workers that started together should all have joined; zero before the first
	coresInUse   int

	queues  map[size]*queue // the waiting jobs; no queue is empty
	ready   heap[*queue]    // the queues whose jobs fit some site
	tickets uint64          // how many tickets there have been
	arrived uint64          // how many times a ticket has begun to wait
	started uint64          // how many grants there have been
	began   time.Time       // when the first ticket began to wait

	byAge     list.List // the waiting tickets that are not overdue, the oldest first
	overtaken int       // how often the oldest of them has been overtaken
	promoted  uint64    // how many tickets have become overdue

	provided      bool            // see ExpectLargerSites
	warnedUnfit   map[string]bool // the kinds of job for which the user has been told that they fit no worker
	warnedReduced map[string]bool // those for which the user has been told that they get less than they ask for
	failsAnywhere map[string]bool // the kinds of job that have failed on a sound site since they last succeeded

	timer    *time.Timer // starts a pass at wakeAt
	wakeAt   time.Time   // zero if timer is not set
	warnings []string    // to be given once mu is unlocked
}

// New returns a scheduler with no sites.
func New(opts Options) *Scheduler {
	return &Scheduler{
		opts: opts, sitesChanged: make(chan struct{}), queues: map[size]*queue{},
		warnedUnfit: map[string]bool{}, warnedReduced: map[string]bool{}, failsAnywhere: map[string]bool{},
	}
}

// update calls change with mu locked, and then starts the jobs that can start.
func (s *Scheduler) update(change func()) {
	s.mu.Lock()
	change()
	s.runPass()
	warnings := s.warnings
	s.warnings = nil
	s.mu.Unlock()
	for _, message := range warnings { // Warn may block on a terminal
		s.opts.Warn(message)
	}
}

func (s *Scheduler) warnf(format string, args ...any) {
	if s.opts.Warn != nil {
		s.warnings = append(s.warnings, fmt.Sprintf(format, args...))
	}
}

// setTimer arranges for a pass at the given time, in place of the one that was arranged. The zero time means none.
func (s *Scheduler) setTimer(at time.Time) {
	if at.Equal(s.wakeAt) {
		return
	}
	if s.timer != nil {
		s.timer.Stop()
	}
	if s.wakeAt = at; !at.IsZero() {
		s.timer = time.AfterFunc(time.Until(at), func() { s.update(func() { s.setTimer(time.Time{}) }) })
	}
}

// Cores returns how many cores the jobs could use at once on the present sites, and a channel that is closed when
// that number may have changed.
func (s *Scheduler) Cores() (cores int, changed <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, site := range s.sites {
		cores += site.Capacity.Cores
	}
	if s.opts.MaxCores > 0 {
		cores = min(cores, s.opts.MaxCores)
	}
	return cores, s.sitesChanged
}
