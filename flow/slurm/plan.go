package slurm

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/tarai/tarai/internal/shared/remote"
	"github.com/tarai/tarai/internal/shared/resources"
)

// packedCores is the most cores that a worker for several jobs asks for. A larger one would wait longer for its
// allocation, and waste more of it on its last job.
const packedCores = 8

// offer returns what the worker has, or will have, for jobs. It is zero for a worker that will take none.
func (w *worker) offer() remote.JobSize {
	switch {
	case w.phase == joined && !w.retired:
		return offerOf(w.state)
	case w.isComing() && !w.retired:
		return w.size
	}
	return remote.JobSize{}
}

func offerOf(state remote.WorkerState) remote.JobSize {
	offer := remote.JobSize{Needs: state.Capacity, TimeLimit: math.MaxInt64}
	if !state.Deadline.IsZero() {
		offer.TimeLimit = max(time.Until(state.Deadline), 0)
	}
	return offer
}

// howManyFit returns how many jobs of a size can run at once in what a worker offers.
func howManyFit(job, offer remote.JobSize) int {
	if job.TimeLimit > offer.TimeLimit {
		return 0
	}
	n := offer.Needs.Cores / job.Needs.Cores
	if job.Needs.Memory > 0 {
		n = int(min(int64(n), offer.Needs.Memory/job.Needs.Memory))
	}
	for name, count := range job.Needs.Named {
		if count > 0 {
			n = min(n, offer.Needs.Named[name]/count)
		}
	}
	return n
}

// times returns n times an amount.
func times(a resources.Amount, n int) resources.Amount {
	product := resources.Amount{Cores: n * a.Cores, Memory: int64(n) * a.Memory}
	for name, count := range a.Named {
		if count > 0 {
			if product.Named == nil {
				product.Named = map[string]int{}
			}
			product.Named[name] = n * count
		}
	}
	return product
}

// isServed reports whether a job of this size can run on some worker that has joined or is coming, other than
// except. Workers that the user has started count too.
func (p *provider) isServed(job remote.JobSize, except *worker) bool {
	own := map[string]bool{}
	for _, w := range p.workers {
		if own[w.id] = true; w != except && howManyFit(job, w.offer()) > 0 {
			return true
		}
	}
	return slices.ContainsFunc(p.demand.Workers, func(state remote.WorkerState) bool {
		return !own[state.SlurmJob] && howManyFit(job, offerOf(state)) > 0
	})
}

// cover shares the waiting jobs among the workers that are idle or coming, and marks those workers as needed. It
// returns the jobs that are left. Those that no worker fits come first, and otherwise the most urgent.
func (p *provider) cover() []remote.WaitingJobs {
	waiting := p.startable()
	// The oldest workers are the first to start, so they are the ones to keep.
	for _, w := range p.workers {
		if w.state.Busy {
			w.lastNeeded = time.Now()
			continue
		}
		free := w.offer()
		for i, jobs := range waiting {
			if n := min(jobs.Count, howManyFit(jobs.JobSize, free)); n > 0 {
				free.Needs = free.Needs.Minus(times(jobs.Needs, n))
				waiting[i].Count -= n
				w.lastNeeded = time.Now()
			}
		}
	}
	var unserved, served []remote.WaitingJobs
	for _, jobs := range waiting {
		switch {
		case jobs.Count == 0 || p.limitOf(jobs.JobSize).refusal != "":
		case p.isServed(jobs.JobSize, nil):
			served = append(served, jobs)
		default:
			unserved = append(unserved, jobs)
		}
	}
	return append(unserved, served...)
}

// startable returns the waiting jobs, without those that the cap on cores would keep from starting even if they
// had a worker. It keeps one job of any size that no busy worker fits, so that this job can have its turn.
func (p *provider) startable() []remote.WaitingJobs {
	waiting := slices.Clone(p.demand.Waiting)
	if p.demand.MaxCores == 0 {
		return waiting
	}
	busy := slices.DeleteFunc(slices.Clone(p.demand.Workers), func(w remote.WorkerState) bool { return !w.Busy })
	cores := p.demand.MaxCores
	for _, w := range busy {
		cores -= w.Capacity.Cores
	}
	for i, jobs := range waiting {
		n := min(jobs.Count, max(cores, 0)/jobs.Needs.Cores)
		if !slices.ContainsFunc(busy, func(w remote.WorkerState) bool { return howManyFit(jobs.JobSize, offerOf(w)) > 0 }) {
			n = max(n, 1)
		}
		waiting[i].Count = n
		cores -= n * jobs.Needs.Cores
	}
	return waiting
}

// newWorker sizes a worker for some of the jobs. Small workers start sooner, so the jobs are spread, but over only
// half of the workers that may still be added. That leaves room for larger workers if the queue grows.
func (p *provider) newWorker(jobs remote.WaitingJobs) *worker {
	n := min(divideUp(jobs.Count, divideUp(p.config.Workers-len(p.workers), 2)), packedCores/jobs.Needs.Cores)
	cores := options(p.config.Options).cores()
	if cores > 0 {
		n = min(jobs.Count, cores/jobs.Needs.Cores)
	}
	limit := p.limitOf(jobs.JobSize)
	n = max(min(n, limit.jobs), 1)
	size := remote.JobSize{Needs: times(jobs.Needs, n), TimeLimit: jobs.TimeLimit}
	size.Needs.Cores = cmp.Or(cores, size.Needs.Cores)
	now := time.Now()
	return &worker{
		size: size, purpose: jobs.JobSize, jobs: n, spareTime: limit.spareTime,
		submitted: now, since: now, lastNeeded: now,
	}
}

// releaseUnneeded gives up the workers that have not been needed for Config.Idle.
//
// A worker that has joined is retired first, and is cancelled only if a later step finds it idle. By then the
// run can give it no more jobs, so no job is ever cut short.
func (p *provider) releaseUnneeded() {
	for _, w := range p.workers {
		switch {
		case w.phase == joined && w.retired && !w.state.Busy:
			p.cancel(w)
		case time.Since(w.lastNeeded) >= p.config.Idle+stepTime:
			p.release(w)
		}
	}
}

func (p *provider) release(w *worker) {
	switch {
	case w.phase == pending:
		p.cancel(w)
	case w.phase == joined && !w.retired:
		w.retired = true
		p.run.Retire(w.id)
	}
}

// makeRoom gives up one worker, because there are as many as there may be and a job of this size wants another.
// A worker that is needed is given up only for a job that none fits, and never if it is the only one for another.
func (p *provider) makeRoom(job remote.JobSize) {
	if slices.ContainsFunc(p.workers, func(w *worker) bool { return w.retired || w.phase == cancelled }) {
		return // one is leaving already
	}
	served := p.isServed(job, nil)
	var best *worker
	for _, w := range slices.Backward(p.workers) {
		unneeded := time.Since(w.lastNeeded) >= stepTime
		if w.phase != pending && w.phase != joined || served && !unneeded || p.isOnlyWorkerForAJob(w) {
			continue
		}
		if best == nil || best.state.Busy && !w.state.Busy {
			best = w
		}
	}
	if best != nil {
		p.release(best)
	}
}

func (p *provider) isOnlyWorkerForAJob(w *worker) bool {
	return slices.ContainsFunc(p.demand.Waiting, func(jobs remote.WaitingJobs) bool {
		return howManyFit(jobs.JobSize, w.offer()) > 0 && !p.isServed(jobs.JobSize, w)
	})
}
