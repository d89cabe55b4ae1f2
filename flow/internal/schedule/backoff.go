package schedule

import (
	"slices"
	"time"
)

// A broken site, such as one with a full disk or without a program, fails each job at once. So it is always free,
// and would soon fail the whole queue. A broken job also fails at once, and must not be run more often than the user
// allows. The scheduler tells the two apart by what else happens on the site.
//
// A site is proven once a job has succeeded on it. It is suspect while its last suspectAfter attempts have all failed
// quickly. A suspect site is backed off: it gets one job at a time, called a probe, after a pause that doubles with
// each failure. A failure for which the site is blamed is excused, and the job runs elsewhere without using a retry.
//
// Nothing is backed off or excused unless another site could run the job and looks sound. So with a single site, or
// when the jobs fail everywhere, each failure counts at once.
const (
	quickFailure = 10 * time.Second // a site on which an attempt lasts this long is doing real work
	suspectAfter = 3

	firstBackOff, maxBackOff = time.Second, 5 * time.Minute
)

// health is what a site's attempts have shown about it.
type health struct {
	proven   bool
	streak   *streak   // nil unless its last attempt failed quickly
	warnedAt time.Time // when the user was last told that it is failing its jobs
}

// A streak is a series of quick failures on one site, with nothing else in between.
type streak struct {
	length  int
	decided chan struct{} // closed when the site becomes suspect, or when the streak ends before that
	guilty  bool          // the site has become suspect

	backOff  time.Duration
	resumeAt time.Time
	probe    *Grant // the latest attempt to start since the site became suspect
}

func (h *health) isSuspect() bool { return h.streak != nil && h.streak.guilty }

// looksSound reports whether there is reason to prefer the site to one that has just failed.
func (h *health) looksSound() bool { return h.streak == nil || h.proven && !h.streak.guilty }

func (h *health) noteStart(g *Grant) {
	if h.isSuspect() {
		h.streak.probe = g
	}
}

func (h *health) extendStreak(g *Grant) {
	if h.streak == nil {
		h.streak = &streak{decided: make(chan struct{})}
	}
	k := h.streak
	switch k.length++; {
	case k.length == suspectAfter:
		k.guilty, k.backOff = true, firstBackOff
		close(k.decided)
	case g == k.probe: // attempts that began together count as one
		k.backOff = min(2*k.backOff, maxBackOff)
	}
	k.resumeAt = time.Now().Add(k.backOff)
}

func (h *health) endStreak() {
	if h.streak != nil && !h.streak.guilty {
		close(h.streak.decided)
	}
	h.streak = nil
}

// distrust ranks the sites for a ticket. The least is the best.
func (site *Site) distrust(t *Ticket) int {
	switch h := &site.health; {
	case h.isSuspect():
		return 4
	case site == t.failedOn:
		return 3
	case h.streak != nil:
		return 2
	case !h.proven && t.failedOn != nil:
		return 1
	}
	return 0
}

// isBackedOff reports whether a site's failures keep t from starting there now.
func (p *pass) isBackedOff(site *Site, t *Ticket) bool {
	h, excused := &site.health, len(t.excusedFrom) > 0
	probing := h.isSuspect() && h.streak.probe != nil && h.streak.probe.element != nil
	if probing && !p.isFuture(h.streak.probe.began.Add(quickFailure)) {
		h.endStreak()
	}
	avoided := h.isSuspect() || excused && (!h.looksSound() || slices.Contains(t.excusedFrom, site))
	if !avoided || !p.hasAlternative(t, site, anySite) {
		return false
	}
	// A job is a bad probe if it has suffered already, or if its failure would tell nothing.
	return excused || t.job.MayFail || probing || p.isFuture(h.streak.resumeAt)
}

// hasAlternative reports whether a site other than the given one could run t, looks sound, and meets a condition.
// A site with a delay does not count, because a broken job would have to wait that long to fail.
func (s *Scheduler) hasAlternative(t *Ticket, site *Site, meets func(*Site) bool) bool {
	now := time.Now()
	return slices.ContainsFunc(s.sites, func(other *Site) bool {
		return other != site && other.Delay == 0 && other.health.looksSound() && other.couldRun(&t.job, now) &&
			!slices.Contains(t.excusedFrom, other) && meets(other)
	})
}

func anySite(*Site) bool { return true }

// Succeeded ends a grant whose attempt has succeeded.
func (g *Grant) Succeeded() {
	s, h := g.Site.scheduler, &g.Site.health
	s.update(func() {
		h.proven = true
		h.endStreak()
		delete(s.failsAnywhere, g.ticket.job.Kind)
		g.releaseForSuccessor()
	})
}
