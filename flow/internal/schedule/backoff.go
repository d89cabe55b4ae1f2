package schedule

import (
	"context"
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

	maxExcuses = 3                      // for one job
	nextJobGap = 250 * time.Millisecond // ample time for a site to be given its next job
)

// health is what a site's attempts have shown about it.
type health struct {
	proven bool
	streak *streak // nil unless its last attempt failed quickly
}

// A streak is a series of quick failures on one site, with nothing else in between.
type streak struct {
	length  int
	decided chan struct{} // closed when the site becomes suspect, or when the streak ends before that
	guilty  bool          // the site has become suspect
	warned  bool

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

// A Failure describes a failed attempt.
type Failure struct {
	Took       time.Duration
	TimedOut   bool   // it ran until its time limit
	NotStarted bool   // the program could not be found or started
	Summary    string // for a warning about the site
}

// Failed ends a grant whose attempt has failed, and reports whether the failure is excused. If the site may be to
// blame, Failed waits for the time that the site would take to fail a few more jobs, or until ctx ends.
func (g *Grant) Failed(ctx context.Context, f Failure) (excused bool) {
	s := g.Site.scheduler
	var k *streak
	s.update(func() {
		if k = g.noteFailure(f); g.ticket.job.MayFail {
			g.releaseForSuccessor()
		}
		g.release()
	})
	if k == nil {
		return false
	}
	patience := suspectAfter*min(time.Since(g.began), quickFailure) + nextJobGap
	select {
	case <-k.decided:
	case <-time.After(patience):
	case <-ctx.Done():
		return false
	}
	s.update(func() {
		if excused = g.isSiteToBlame(k, f, patience); !excused {
			return
		}
		g.ticket.excusedFrom = append(g.ticket.excusedFrom, g.Site)
		if !k.warned {
			k.warned = true
			s.warnf("%s is failing its jobs, so they run elsewhere, and it gets fewer until one succeeds there: %s", g.Site.Name, f.Summary)
		}
	})
	return excused
}

// noteFailure updates the site's health. If the failure might be excused, it returns the streak that will decide.
func (g *Grant) noteFailure(f Failure) *streak {
	s, t, h := g.Site.scheduler, g.ticket, &g.Site.health
	t.failedOn = g.Site
	switch {
	case f.Took >= quickFailure || f.TimedOut:
		h.endStreak()
		return nil
	case len(t.excusedFrom) > 0 && h.proven && h.looksSound():
		// The job is broken. Similar jobs may be too, and they should not all be run twice to find that out.
		s.failsAnywhere[t.job.Kind] = true
		for _, site := range t.excusedFrom {
			if site.health.proven {
				site.health.endStreak()
			}
		}
		return nil
	case h.proven && s.failsAnywhere[t.job.Kind], t.job.MayFail && !f.NotStarted:
		if !h.isSuspect() {
			return nil
		}
	default:
		h.extendStreak(g)
	}
	if len(t.excusedFrom) == maxExcuses || !s.hasAlternative(t, g.Site, anySite) {
		return nil
	}
	return h.streak
}

// isSiteToBlame decides about a failure that belongs to the streak k, after waiting for the given time.
//
// A small run may have too few jobs to make a site suspect. So a site on which nothing has ever succeeded is also
// blamed if it could not even start the program. And unless another job is lasting there, it is blamed if it has
// failed twice, or if another site is doing better.
func (g *Grant) isSiteToBlame(k *streak, f Failure, patience time.Duration) bool {
	s, site := g.Site.scheduler, g.Site
	switch oldest := site.grants.Front(); {
	case k.guilty:
	case site.health.proven || site.health.streak != k:
		return false
	case f.NotStarted:
	case oldest != nil && time.Since(oldest.Value.(*Grant).began) > patience/2:
		return false
	case k.length == 1:
		return s.hasAlternative(g.ticket, site, func(other *Site) bool { return other.health.proven || other.grants.Len() > 0 })
	}
	return s.hasAlternative(g.ticket, site, anySite)
}
