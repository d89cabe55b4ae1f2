package schedule

import (
	"container/list"
	"slices"
	"time"

	"github.com/tarai/tarai/internal/shared/resources"
)

// A SiteSpec describes a site.
type SiteSpec struct {
	Name     string
	Capacity resources.Amount
	Busy     resources.Amount // what is in use without a grant at first; see [Site.SetBusy]
	Deadline time.Time        // when the site will go; a job whose time limit ends later does not start there
	Local    bool             // it is this machine, and not a worker
	Delay    time.Duration    // it takes only jobs that have waited this long
	Value    any              // for the caller
}

// A Site is a machine or a worker on which jobs run. Its SiteSpec does not change.
type Site struct {
	SiteSpec
	scheduler *Scheduler
	number    int // in the order of adding

	busy      resources.Amount // in use without a grant
	free      resources.Amount // Capacity without busy and the grants; negative only if busy has grown
	grants    list.List        // the oldest first
	openIndex int              // its index in Scheduler.open, or -1
	removed   bool

	unreservedStarts uint64 // how many jobs have started here without having to respect a reservation
	holds            []hold
	health           health

	// These fields are set only during a pass.
	pledged     resources.Amount // for jobs that pause before they start
	reservation *reservation
}

// joinGap is ample time between the first and the last to join of the workers that were waiting for the run.
const joinGap = time.Second

// AddSite adds a site, which begins to take jobs at once.
func (s *Scheduler) AddSite(spec SiteSpec) *Site {
	site := &Site{SiteSpec: spec, scheduler: s, busy: spec.Busy, openIndex: -1}
	s.update(func() {
		if s.joinedBy.IsZero() && isWorker(site) {
			s.joinedBy = time.Now().Add(min(joinGap, s.opts.WorkerWait/2))
		}
		s.sitesAdded++
		site.number, s.sites = s.sitesAdded, append(s.sites, site)
		site.setFree(spec.Capacity.Minus(spec.Busy))
		s.noteSitesChanged()
	})
	return site
}

// Remove gives the site no more jobs. Its grants stay valid until they end. Only the first call has an effect.
func (site *Site) Remove() {
	s := site.scheduler
	s.update(func() {
		if !site.removed {
			site.removed, s.sites = true, slices.DeleteFunc(s.sites, func(other *Site) bool { return other == site })
			site.setFree(site.free)
			s.noteSitesChanged()
		}
	})
}

// SetBusy says how much of the site is in use without a grant, as it is by the jobs of an earlier submitter.
func (site *Site) SetBusy(busy resources.Amount) {
	site.scheduler.update(func() {
		site.setFree(site.free.Plus(site.busy).Minus(busy))
		site.busy = busy
	})
}

func (s *Scheduler) noteSitesChanged() {
	close(s.sitesChanged)
	s.sitesChanged = make(chan struct{})
	for _, q := range s.queues {
		s.checkFit(q)
	}
}

// setFree sets the site's free resources, and keeps Scheduler.open up to date.
func (site *Site) setFree(free resources.Amount) {
	s := site.scheduler
	site.free = free
	switch isOpen := free.Cores > 0 && !site.removed; {
	case isOpen && site.openIndex < 0:
		site.openIndex, s.open = len(s.open), append(s.open, site)
	case !isOpen && site.openIndex >= 0:
		last := s.open[len(s.open)-1]
		s.open[site.openIndex], last.openIndex = last, site.openIndex
		site.openIndex, s.open = -1, s.open[:len(s.open)-1]
	}
}

// room returns what a job could use now.
func (site *Site) room() resources.Amount { return site.free.Minus(site.pledged) }

// couldRun reports whether a job could start on the site now, if the site were idle.
func (site *Site) couldRun(job *Job, now time.Time) bool {
	return job.Needs.Fits(site.Capacity) && (site.Deadline.IsZero() || job.TimeLimit == 0 || job.TimeLimit <= site.Deadline.Sub(now))
}
