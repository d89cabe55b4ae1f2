package schedule

import (
	"cmp"
	"slices"
	"time"

	"github.com/tarai/tarai/internal/shared/resources"
)

// Elastic says which of a job's needs are only wishes. If no site is so large, the job gets what the largest has.
type Elastic struct{ Cores, Memory bool }

// Within returns needs, with each elastic part cut down to the capacity.
func (e Elastic) Within(needs, capacity resources.Amount) resources.Amount {
	if e.Cores {
		needs.Cores = min(needs.Cores, max(capacity.Cores, 1))
	}
	if e.Memory {
		needs.Memory = min(needs.Memory, capacity.Memory)
	}
	return needs
}

// reducedNeeds returns the needs with which a job that fits no site should try again. It reports false if its
// elastic needs are not the obstacle.
func (s *Scheduler) reducedNeeds(job Job) (resources.Amount, bool) {
	needs := job.Needs
	if job.Elastic == (Elastic{}) {
		return needs, false
	} else if job.Elastic.Cores && 0 < s.opts.MaxCores && s.opts.MaxCores < needs.Cores {
		needs.Cores = s.opts.MaxCores
		return needs, true
	}
	var offers []resources.Amount
	for _, site := range s.sites {
		if job.Needs = job.Elastic.Within(needs, site.Capacity); site.couldRun(&job, time.Now()) {
			offers = append(offers, job.Needs)
		}
	}
	reduced := needs
	if s.provided {
		// The workers so far were sized for other jobs, and nobody says how large one could be.
		const leastMemory = 1 << 30
		reduced = job.Elastic.Within(needs, resources.Amount{
			Cores: needs.Cores / 2, Memory: max(needs.Memory/2, leastMemory),
		})
	} else if len(offers) > 0 {
		// Too little memory can make a job fail, while too few cores only slow it.
		reduced = slices.MaxFunc(offers, func(a, b resources.Amount) int {
			return cmp.Or(cmp.Compare(a.Memory, b.Memory), cmp.Compare(a.Cores, b.Cores))
		})
	}
	return reduced, !needs.Fits(reduced)
}

// reduce makes the ticket ask for less, with one warning for each kind of job.
func (t *Ticket) reduce(needs resources.Amount) {
	s := t.scheduler
	if !s.warnedReduced[t.job.Kind] {
		s.warnedReduced[t.job.Kind] = true
		asked, given, _ := shortfall(t.job.Needs, needs)
		s.warnf("%s asks for %s, which is more than it can have, so it gets %s", cmp.Or(t.job.Name, "a job"), asked,
			given)
	}
	t.job.Needs, t.size = needs, sizeOf(needs, t.job.TimeLimit)
}

// Needs returns what the grant reserves, which for an [Elastic] job may be less than it asked for.
func (g *Grant) Needs() resources.Amount { return g.ticket.job.Needs }
