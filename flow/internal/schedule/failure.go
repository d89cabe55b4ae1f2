package schedule

import (
	"context"
	"time"
)

// This file decides whether a failed attempt is the fault of its job or of its site. Its terms are defined in
// backoff.go.

const (
	maxExcuses = 3                      // for one job
	nextJobGap = 250 * time.Millisecond // ample time for a site to be given its next job
)

// A Failure describes a failed attempt.
type Failure struct {
	Took       time.Duration
	TimedOut   bool   // it ran until its time limit
	NotStarted bool   // the program could not be found or started
	Summary    string // for a warning about the site
}

// isEvidence reports whether the failure could be a sign of a broken site.
func (f Failure) isEvidence(job *Job) bool { return !job.MayFail || f.NotStarted }

// Failed ends a grant whose attempt has failed, and reports whether the failure is excused. If the site may be to
// blame, Failed waits for the time that the site would take to fail a few more jobs, or until ctx ends.
func (g *Grant) Failed(ctx context.Context, f Failure) (excused bool) {
	s := g.Site.scheduler
	patience := suspectAfter*min(time.Since(g.began), quickFailure) + nextJobGap
	if f.isEvidence(&g.ticket.job) {
		g.awaitOtherWorkers(ctx)
	}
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
	if g.awaitEvidence(ctx, k, patience); ctx.Err() != nil {
		return false
	}
	s.update(func() {
		if excused = g.isSiteToBlame(k, f, patience); !excused {
			return
		}
		g.ticket.excusedFrom = append(g.ticket.excusedFrom, g.Site)
		if h := &g.Site.health; time.Since(h.warnedAt) > maxBackOff {
			h.warnedAt = time.Now()
			s.warnf("%s is failing its jobs, so they run elsewhere, and it gets fewer until one succeeds there: %s", g.Site.Name, f.Summary)
		}
	})
	return excused
}

// awaitOtherWorkers holds the grant of a failed attempt on an unproven site, while more workers may be about to
// join. A broken worker could otherwise fail every job, merely because it was the first to answer.
func (g *Grant) awaitOtherWorkers(ctx context.Context) {
	s := g.Site.scheduler
	s.mu.Lock()
	proven, left := g.Site.health.proven, time.Until(s.joinedBy)
	s.mu.Unlock()
	if !proven && left > 0 {
		select {
		case <-time.After(left):
		case <-ctx.Done():
		}
	}
}

// awaitEvidence waits until the streak k is decided, or for the given time. It returns sooner if the site has no
// job left from which to learn more.
func (g *Grant) awaitEvidence(ctx context.Context, k *streak, patience time.Duration) {
	s, timeout, tick := g.Site.scheduler, time.After(patience), time.Tick(nextJobGap)
	for idle := false; !idle; {
		select {
		case <-k.decided:
			return
		case <-timeout:
			return
		case <-ctx.Done():
			return
		case <-tick:
			s.mu.Lock()
			idle = g.Site.grants.Len() == 0 && len(s.queues) == 0
			s.mu.Unlock()
		}
	}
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
	case h.proven && s.failsAnywhere[t.job.Kind], !f.isEvidence(&t.job):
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
// A site that lacks one program may succeed at other jobs, and so never become suspect. It is blamed all the same.
//
// A small run may have too few jobs to make a site suspect. So a site on which nothing has ever succeeded, and no
// other job is lasting, is also blamed if it has failed twice, or if another site is doing better.
func (g *Grant) isSiteToBlame(k *streak, f Failure, patience time.Duration) bool {
	s, site := g.Site.scheduler, g.Site
	switch oldest := site.grants.Front(); {
	case k.guilty || f.NotStarted:
	case site.health.proven || site.health.streak != k:
		return false
	case oldest != nil && time.Since(oldest.Value.(*Grant).began) > patience/2:
		return false
	case k.length == 1:
		return s.hasAlternative(g.ticket, site, func(other *Site) bool { return other.health.proven || other.grants.Len() > 0 })
	}
	return s.hasAlternative(g.ticket, site, anySite)
}
