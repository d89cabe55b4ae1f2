package schedule

import (
	"container/list"
	"context"
	"time"

	"github.com/tarai/tarai/internal/shared/resources"
)

// A Job is what the scheduler knows of a job.
type Job struct {
	Name      string // for warnings
	Kind      string // shared with similar jobs
	Needs     resources.Amount
	Elastic   Elastic
	TimeLimit time.Duration // zero for none
	Expected  time.Duration // its own time; zero if that is unknown
	Remaining time.Duration // the longest path from its start to the end of the run
	Created   time.Time     // orders the jobs with equal Remaining; if it is equal too, the first to arrive is first
	MayFail   bool          // a failure is one of its usual results
}

// A Ticket is a job's place in the order of jobs, which it keeps for all its attempts. Only one goroutine may use
// a Ticket, and the grants that it gets.
type Ticket struct {
	scheduler *Scheduler
	job       Job
	size      size
	number    uint64 // in the order of coming

	failedOn    *Site   // the site of its last failure
	excusedFrom []*Site // the sites that were blamed for its failures

	wait // the state of the latest call of Acquire
}

// A wait is the state of a ticket from the time when it asks for a grant.
type wait struct {
	since   time.Time
	arrival uint64        // the value of Scheduler.arrived that it set
	epoch   uint64        // the value of Scheduler.started when it arrived
	queue   *queue        // nil once the wait is over
	index   int           // in queue.tickets
	age     *list.Element // in Scheduler.byAge; nil if it is overdue
	overdue uint64        // its rank among the overdue tickets, from 1; zero if it is not overdue
	claim   claim

	over  chan struct{} // closed when grant or err is set, or the size is reduced
	grant *Grant
	err   error
}

// NewTicket returns a ticket for a job. A ticket needs no closing.
func (s *Scheduler) NewTicket(job Job) *Ticket {
	job.Needs = job.Needs.ForJob()
	return &Ticket{scheduler: s, job: job, size: sizeOf(job.Needs, job.TimeLimit)}
}

// Acquire waits until the job may start an attempt. The caller must end the grant before it calls Acquire again.
// The error is an [*UnfitError], or the cause of ctx's end.
func (t *Ticket) Acquire(ctx context.Context) (*Grant, error) {
	for {
		if grant, err := t.await(ctx); grant != nil || err != nil {
			return grant, err
		}
	}
}

// await waits in the queue for the ticket's size. It returns neither a grant nor an error if that size is reduced.
func (t *Ticket) await(ctx context.Context) (*Grant, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	s := t.scheduler
	s.update(func() { s.enqueue(t) })
	select {
	case <-t.over:
		if ctx.Err() == nil {
			return t.grant, t.err
		}
	case <-ctx.Done():
	}
	s.update(func() {
		if t.queue != nil {
			s.dequeue(t)
		} else if t.grant != nil {
			t.grant.release()
		}
	})
	return nil, context.Cause(ctx)
}

// moreUrgentThan is the order in which jobs start.
func (t *Ticket) moreUrgentThan(u *Ticket) bool {
	switch {
	case t.overdue != u.overdue:
		return u.overdue == 0 || t.overdue != 0 && t.overdue < u.overdue
	case t.job.Remaining != u.job.Remaining:
		return t.job.Remaining > u.job.Remaining
	case !t.job.Created.Equal(u.job.Created):
		return t.job.Created.Before(u.job.Created)
	}
	return t.number < u.number
}

// A Grant is the right to use a part of a site for one attempt. It must be ended by one call of
// [Grant.Succeeded], [Grant.Failed] or [Grant.Abandon].
type Grant struct {
	Site *Site

	ticket  *Ticket
	began   time.Time
	element *list.Element // in Site.grants; nil once the resources are released
}

// start gives a waiting ticket its grant.
func (s *Scheduler) start(t *Ticket, site *Site, now time.Time) {
	s.countOvertaking(t)
	s.dequeue(t)
	g := &Grant{Site: site, ticket: t, began: now}
	g.element = site.grants.PushBack(g)
	site.setFree(site.free.Minus(t.job.Needs))
	site.trimHolds(now)
	site.health.noteStart(g)
	s.coresInUse += t.job.Needs.Cores
	s.started++
	t.grant = g
	close(t.over)
}

// Free releases the grant's resources early, because the command has succeeded and only its outputs have yet to
// arrive. It may be called from any goroutine. The grant must still be ended.
func (g *Grant) Free() { g.Site.scheduler.update(g.releaseForSuccessor) }

// Abandon ends a grant whose attempt tells nothing of the job or the site, because it was interrupted or lost.
func (g *Grant) Abandon() { g.Site.scheduler.update(g.release) }

// release returns the grant's resources to its site, unless that has been done.
func (g *Grant) release() {
	site, needs := g.Site, g.ticket.job.Needs
	if g.element != nil {
		site.grants.Remove(g.element)
		g.element = nil
		site.setFree(site.free.Plus(needs))
		site.scheduler.coresInUse -= needs.Cores
	}
}
