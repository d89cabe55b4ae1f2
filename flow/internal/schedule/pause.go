package schedule

import (
	"slices"
	"time"

	"github.com/tarai/tarai/internal/shared/resources"
)

// Jobs that become ready at the same moment reach the scheduler some milliseconds apart, and a job that has started
// cannot be stopped for a more urgent one. So a job pauses before it starts, in three cases. Meanwhile its resources
// are kept from less urgent jobs, but a more urgent one may take them.
//
//   - It is among the first jobs of the run, which arrive in any order.
//   - It has just arrived, and so may the other readers of the file that it was waiting for.
//   - It would take the resources of a job that has just ended, and whose successor is more urgent. The successor
//     arrives only when the result is in the journal.
//
// In the last two cases the pause is a small fraction of the job's expected time, since that time is also the harm
// that the job could do. A job that is short, or whose time is unknown, does not pause.
const (
	firstPause = 5 * time.Millisecond

	arrivalPauseDivisor, maxArrivalPause     = 100, 50 * time.Millisecond
	successorPauseDivisor, maxSuccessorPause = 10, 500 * time.Millisecond

	minPause = time.Millisecond // a timer would stretch a shorter pause
)

// A hold marks the resources of a job that has ended, while its successor is on the way.
type hold struct {
	amount    resources.Amount
	remaining time.Duration // the successor's Job.Remaining
	since     time.Time
	arrived   uint64 // Scheduler.arrived at that time; any later ticket may be the successor
}

// pauseEnd returns the earliest time at which t may start on a site that has room for it.
func (p *pass) pauseEnd(t *Ticket, site *Site) (end time.Time) {
	extend := func(from time.Time, pause time.Duration) {
		if until := from.Add(pause); pause >= minPause && until.After(end) {
			end = until
		}
	}
	if t.job.Remaining > 0 {
		extend(p.began, firstPause)
	}
	extend(t.since, min(t.job.Expected/arrivalPauseDivisor, maxArrivalPause))
	room := site.room()
	for _, h := range slices.Backward(site.holds) {
		if t.overdue == 0 && t.arrival <= h.arrived && t.job.Remaining < h.remaining {
			// The job can start when this hold and the older ones have lapsed.
			if room = room.Minus(h.amount); !t.job.Needs.Fits(room) {
				extend(h.since, min(t.job.Expected/successorPauseDivisor, maxSuccessorPause))
				break
			}
		}
	}
	return end
}

// releaseForSuccessor releases the grant's resources, with a hold on them if the job has a successor.
func (g *Grant) releaseForSuccessor() {
	site, job := g.Site, &g.ticket.job
	if g.element != nil && job.Expected > 0 && job.Remaining > job.Expected {
		site.holds = append(site.holds, hold{job.Needs, job.Remaining - job.Expected, time.Now(), site.scheduler.arrived})
	}
	g.release()
}

// trimHolds drops the holds that have lapsed, and the oldest of those whose resources are no longer free.
func (site *Site) trimHolds(now time.Time) {
	room := site.free
	for i, h := range slices.Backward(site.holds) {
		if !h.amount.Fits(room) || now.Sub(h.since) >= maxSuccessorPause {
			site.holds = slices.Delete(site.holds, 0, i+1)
			return
		}
		room = room.Minus(h.amount)
	}
}
