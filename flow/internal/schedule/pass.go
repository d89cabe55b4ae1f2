package schedule

import (
	"cmp"
	"time"

	"github.com/tarai/tarai/internal/shared/resources"
)

// maxSkips is how many tickets and queues a pass may skip. It bounds the cost of a pass when the jobs have very
// many sizes, at the price of not finding a job far back that could backfill.
const maxSkips = 128

// A pass goes through the waiting jobs from the most urgent down, and starts those that can start. What it sets
// aside for a job therefore binds only the less urgent ones, and is worked out afresh by the next pass.
type pass struct {
	*Scheduler
	now    time.Time
	nextAt time.Time // when the passing of time alone may next let a job start; zero for never

	pledgedCores   int
	reservations   int
	marked         []*Site // the sites that have a pledge or a reservation
	skippedTickets []*Ticket
	skippedQueues  []*queue
}

func (s *Scheduler) runPass() {
	s.promoteOverdue()
	if len(s.ready) == 0 || len(s.open) == 0 {
		s.setTimer(time.Time{})
		return
	}
	p := pass{Scheduler: s, now: time.Now()}
	for len(s.ready) > 0 && len(s.open) > 0 && len(p.skippedTickets)+len(p.skippedQueues) < maxSkips {
		if !p.consider(s.ready[0].head()) {
			break
		}
	}
	p.finish()
}

// consider starts or skips the most urgent ticket that is left, and reports whether the pass should go on.
func (p *pass) consider(t *Ticket) bool {
	site := p.bestSite(t)
	if site == nil {
		// The next job of this size needs its own look only if it might get a reservation too, or if it might be
		// welcome on a site that this one avoids.
		if p.reserve(t) || len(t.excusedFrom) > 0 {
			p.skip(t)
		} else {
			p.ready.remove(t.queue)
			p.skippedQueues = append(p.skippedQueues, t.queue)
		}
		return true
	}
	needs := t.job.Needs
	if limit := p.opts.MaxCores; limit > 0 && p.coresInUse+p.pledgedCores+needs.Cores > limit {
		return false // smaller jobs could otherwise keep the cap reached for ever
	}
	site.reservation.admit(t, p.now)
	if p.isFuture(p.pauseEnd(t, site)) {
		site.pledged, p.marked = site.pledged.Plus(needs), append(p.marked, site)
		p.pledgedCores += needs.Cores
		p.skip(t)
		return true
	}
	if site.reservation == nil {
		site.unreservedStarts++
	}
	p.start(t, site, p.now)
	return true
}

// skip takes a ticket out of its queue until the end of the pass.
func (p *pass) skip(t *Ticket) {
	t.queue.tickets.remove(t)
	p.reorder(t.queue)
	p.skippedTickets = append(p.skippedTickets, t)
}

func (p *pass) finish() {
	for _, t := range p.skippedTickets {
		t.queue.tickets.put(t)
		p.skippedQueues = append(p.skippedQueues, t.queue)
	}
	for _, q := range p.skippedQueues {
		p.restore(q)
	}
	for _, site := range p.marked {
		site.pledged, site.reservation = resources.Amount{}, nil
	}
	p.setTimer(p.nextAt)
}

// restore lets the next pass see a queue again. If its jobs have a time limit, the deadlines of the sites may have
// come too near for them while they waited.
func (p *pass) restore(q *queue) {
	if q.count > 0 && q.head().job.TimeLimit > 0 {
		p.checkFit(q)
	} else {
		p.reorder(q)
	}
}

// isFuture reports whether a time is still to come. If so, there will be another pass by then.
func (p *pass) isFuture(at time.Time) bool {
	if !at.After(p.now) {
		return false
	}
	if p.nextAt.IsZero() || at.Before(p.nextAt) {
		p.nextAt = at
	}
	return true
}

// bestSite returns the site on which t should start now, or nil if there is none.
func (p *pass) bestSite(t *Ticket) (best *Site) {
	for _, site := range p.open {
		if t.job.Needs.Fits(site.room()) && (best == nil || t.prefers(site, best)) && p.takes(site, t) && site.reservation.allows(t, p.now) {
			best = site
		}
	}
	return best
}

// takes reports whether a site would take t now, if it had room.
func (p *pass) takes(site *Site, t *Ticket) bool {
	return site.couldRun(&t.job, p.now) && (site.Delay == 0 || !p.isFuture(t.since.Add(site.Delay))) && !p.isBackedOff(site, t)
}

// prefers reports whether a is a better site for t than b. Other things being equal it chooses the fuller site,
// which leaves room for large jobs, and lets workers that are not needed become idle and leave.
func (t *Ticket) prefers(a, b *Site) bool {
	return cmp.Or(
		cmp.Compare(a.Delay, b.Delay),
		cmp.Compare(a.distrust(t), b.distrust(t)),
		cmp.Compare(len(a.Capacity.Named), len(b.Capacity.Named)), // keep a site with GPUs for those who need them
		cmp.Compare(a.free.Cores-a.pledged.Cores, b.free.Cores-b.pledged.Cores),
		cmp.Compare(a.number, b.number),
	) < 0
}
