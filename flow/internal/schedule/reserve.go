package schedule

import (
	"cmp"
	"slices"
	"time"

	"github.com/tarai/tarai/internal/shared/resources"
)

// A job that cannot start reserves a site, so that smaller jobs do not take each core as it becomes free. The
// method is EASY backfilling. The scheduler goes through the site's grants in the order in which it expects them to
// end, until enough would be free for the job. A less urgent job may then start there if it is expected to end by
// that time, or if it fits into what would be spare.
//
// Estimates can be wrong or missing, so the guarantee does not rest on them. A job relies on estimates only until
// the first start time that they promised it. After that, and whenever they promise no time, the grants are taken
// in the order in which they began, and only what is spare can be backfilled. The job then waits for some oldest
// grants, and every later grant leaves room for it. No grant is ever added to that set, so the job starts.

// maxReservations is how many sites a pass may reserve.
const maxReservations = 16

// A claim is the part of a reservation that lasts from one pass to the next.
type claim struct {
	site             *Site
	promised         time.Time // the first start time that estimates gave; zero if they have given none
	unreservedStarts uint64    // the site's count, which shows whether a more urgent job has spoiled the promise
}

// A reservation keeps a site for a ticket during one pass. A nil *reservation allows everything.
type reservation struct {
	ticket *Ticket

	// These are worked out only when another job wants the site.
	planned bool
	startAt time.Time        // when the ticket is expected to start; zero if that is unknown
	spare   resources.Amount // what would be left then
}

// reserve reserves a site for a ticket that cannot start, and reports whether it did. The ticket keeps the site
// that it had, if it can. Otherwise it takes the one with the most free cores. A site with none needs no
// reservation, because nothing can start there.
func (p *pass) reserve(t *Ticket) bool {
	if p.reservations == maxReservations {
		return false
	}
	usable := func(site *Site) bool { return site.reservation == nil && !site.removed && p.takes(site, t) }
	site := t.claim.site
	if site == nil || !usable(site) {
		site = nil
		for _, other := range p.open {
			if (site == nil || other.free.Cores > site.free.Cores) && usable(other) {
				site = other
			}
		}
	}
	if site == nil {
		return false
	}
	if site != t.claim.site || site.unreservedStarts != t.claim.unreservedStarts {
		t.claim = claim{site: site, unreservedStarts: site.unreservedStarts}
	}
	site.reservation, p.marked = &reservation{ticket: t}, append(p.marked, site)
	p.reservations++
	return true
}

// allows reports whether a less urgent ticket may backfill the site.
func (r *reservation) allows(t *Ticket, now time.Time) bool {
	if r == nil {
		return true
	}
	if !r.planned {
		r.plan(now)
	}
	return r.endsInTime(t, now) || t.job.Needs.Fits(r.spare)
}

// admit accounts for a ticket that the reservation allows, and that is given the site.
func (r *reservation) admit(t *Ticket, now time.Time) {
	if r != nil && !r.endsInTime(t, now) {
		r.spare = r.spare.Minus(t.job.Needs)
	}
}

func (r *reservation) endsInTime(t *Ticket, now time.Time) bool {
	expected := t.job.expectedTime()
	return expected > 0 && !r.startAt.IsZero() && expected <= r.startAt.Sub(now)
}

// plan works out startAt and spare.
func (r *reservation) plan(now time.Time) {
	r.planned = true
	needs, claim := r.ticket.job.Needs, &r.ticket.claim
	oldestFirst := make([]*Grant, 0, claim.site.grants.Len())
	for e := claim.site.grants.Front(); e != nil; e = e.Next() {
		oldestFirst = append(oldestFirst, e.Value.(*Grant))
	}
	if claim.promised.IsZero() || claim.promised.After(now) {
		soonestFirst := slices.DeleteFunc(slices.Clone(oldestFirst), func(g *Grant) bool { return !g.expectedEnd().After(now) })
		slices.SortStableFunc(soonestFirst, func(g, h *Grant) int { return g.expectedEnd().Compare(h.expectedEnd()) })
		if room, last := roomAfter(claim.site.room(), soonestFirst, needs); last != nil {
			r.startAt, r.spare = last.expectedEnd(), room.Minus(needs)
			claim.promised = cmp.Or(claim.promised, r.startAt)
			return
		}
	}
	// What is busy without a grant is older than any grant, and ends too.
	room, _ := roomAfter(claim.site.room().Plus(claim.site.busy), oldestFirst, needs)
	r.spare = room.Minus(needs)
}

// roomAfter adds the resources of grants to room, in order, until needs fits. It returns the sum and the last grant
// that it added. The grant is nil if needs fits without any, or does not fit with all.
func roomAfter(room resources.Amount, grants []*Grant, needs resources.Amount) (resources.Amount, *Grant) {
	if needs.Fits(room) {
		return room, nil
	}
	for _, g := range grants {
		if room = room.Plus(g.ticket.job.Needs); needs.Fits(room) {
			return room, g
		}
	}
	return room, nil
}

// expectedEnd returns when the attempt should end. If that is unknown, it returns when the attempt began.
func (g *Grant) expectedEnd() time.Time { return g.began.Add(g.ticket.job.expectedTime()) }

// expectedTime returns the lesser of the job's estimate and its time limit, or zero if it has neither.
func (job *Job) expectedTime() time.Duration {
	return min(cmp.Or(job.Expected, job.TimeLimit), cmp.Or(job.TimeLimit, job.Expected))
}
