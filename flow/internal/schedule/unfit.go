package schedule

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/tarai/tarai/internal/shared/resources"
)

// An UnfitError means that no site can run a job.
type UnfitError struct {
	Reason string // completes the sentence "the job cannot run, because"
}

func (e *UnfitError) Error() string { return "it cannot run, because " + e.Reason }

// ExpectLargerSites says that somebody starts workers to fit the waiting jobs, and calls [Scheduler.Refuse] if that
// is impossible. From then on, a job that fits none of the workers waits without a warning or a limit.
func (s *Scheduler) ExpectLargerSites() {
	s.update(func() {
		s.provided = true
		for _, q := range s.queues {
			q.stopTimer()
		}
	})
}

// Refuse makes the waiting jobs of one size fail with an [*UnfitError].
func (s *Scheduler) Refuse(needs resources.Amount, timeLimit time.Duration, reason string) {
	s.update(func() {
		if q := s.queues[sizeOf(needs.ForJob(), timeLimit)]; q != nil {
			s.refuse(q, reason)
		}
	})
}

func (s *Scheduler) refuse(q *queue, reason string) {
	for s.reduceElastic(q); q.count > 0; {
		t := q.head()
		s.dequeue(t)
		t.err = &UnfitError{reason}
		close(t.over)
	}
}

// reduceElastic takes the jobs that can do with less out of a queue, to wait again with their new sizes. It reports
// whether any job is left.
func (s *Scheduler) reduceElastic(q *queue) bool {
	for _, t := range slices.Clone(q.tickets) {
		if needs, ok := s.reducedNeeds(t.job); ok {
			s.dequeue(t)
			t.reduce(needs)
			close(t.over)
		}
	}
	return q.count > 0
}

// checkFit finds out whether any site could run a queue's jobs. If none could, they fail now, fail later or wait.
func (s *Scheduler) checkFit(q *queue) {
	job, now := &q.head().job, time.Now()
	q.fits = slices.ContainsFunc(s.sites, func(site *Site) bool { return site.couldRun(job, now) })
	s.reorder(q)
	switch {
	case s.opts.MaxCores > 0 && job.Needs.Cores > s.opts.MaxCores:
		s.refuse(q, fmt.Sprintf("it needs %d cores, and the run is limited to %d%s", job.Needs.Cores, s.opts.MaxCores, s.opts.advice(resources.Cores)))
	case q.fits || s.provided:
		q.stopTimer()
	case s.opts.WorkerWait == 0:
		s.refuse(q, s.explainLocal(job))
	case !slices.ContainsFunc(s.sites, isWorker):
		q.stopTimer() // the first worker may take any time to come
	case q.giveUp == nil:
		s.awaitLargerWorker(q, job)
	}
}

// awaitLargerWorker warns that a queue's jobs fit no worker, and fails them after Options.WorkerWait. The warning
// waits for the workers that may be about to join.
func (s *Scheduler) awaitLargerWorker(q *queue, job *Job) {
	giveUpAt := time.Now().Add(s.opts.WorkerWait)
	warn := func() {
		if !s.reduceElastic(q) {
			return
		}
		job = &q.head().job
		if !s.warnedUnfit[job.Kind] {
			s.warnedUnfit[job.Kind] = true
			s.warnf("%s will fail unless a larger worker joins within %v, because %s", cmp.Or(job.Name, "a job"), s.opts.WorkerWait, s.explainWorkers(job))
		}
		s.setQueueTimer(q, giveUpAt, func() { s.refuse(q, s.explainWorkers(job)) })
	}
	if time.Now().Before(s.joinedBy) {
		s.setQueueTimer(q, s.joinedBy, warn)
	} else {
		warn()
	}
}

// setQueueTimer calls fn at the given time with mu locked, unless q.stopTimer is called first.
func (s *Scheduler) setQueueTimer(q *queue, at time.Time, fn func()) {
	var timer *time.Timer
	timer = time.AfterFunc(time.Until(at), func() {
		s.update(func() {
			if q.giveUp == timer { // it may have been stopped too late
				fn()
			}
		})
	})
	q.giveUp = timer
}

func (q *queue) stopTimer() {
	if q.giveUp != nil {
		q.giveUp.Stop()
		q.giveUp = nil
	}
}

func isWorker(site *Site) bool { return !site.Local }

// explainLocal says what a job lacks when this machine is the only site.
func (s *Scheduler) explainLocal(job *Job) string {
	var capacity resources.Amount
	if len(s.sites) > 0 {
		capacity = s.sites[0].Capacity
	}
	return s.opts.WhyUnfit(job.Needs, capacity)
}

// WhyUnfit says what a job lacks on this machine, which has the given capacity. It returns "" if the job fits.
func (o Options) WhyUnfit(needs, capacity resources.Amount) string {
	if needs.Fits(capacity) {
		return ""
	}
	needed, offered, lacking := shortfall(needs, capacity)
	return fmt.Sprintf("it needs %s, and this machine offers %s%s", needed, offered, o.advice(lacking...))
}

// explainWorkers says what a job lacks on the worker that comes closest. There must be a worker.
func (s *Scheduler) explainWorkers(job *Job) string {
	workers := slices.DeleteFunc(slices.Clone(s.sites), func(site *Site) bool { return site.Local })
	closest := slices.MinFunc(workers, func(a, b *Site) int {
		return cmp.Or(
			cmp.Compare(len(job.Needs.Lacking(a.Capacity)), len(job.Needs.Lacking(b.Capacity))),
			cmp.Compare(b.Capacity.Cores, a.Capacity.Cores),
			cmp.Compare(b.Capacity.Memory, a.Capacity.Memory),
		)
	})
	if job.Needs.Fits(closest.Capacity) {
		return fmt.Sprintf("its time limit is %v, and the worker %s has only %v left", job.TimeLimit, closest.Name, time.Until(closest.Deadline).Round(time.Second))
	}
	needed, offered, _ := shortfall(job.Needs, closest.Capacity)
	return fmt.Sprintf("it needs %s, and the worker that comes closest, %s, offers %s", needed, closest.Name, offered)
}

// shortfall returns the parts of needs and of capacity in which needs is greater, and the names of those parts.
func shortfall(needs, capacity resources.Amount) (needed, offered resources.Amount, lacking []string) {
	lacking = needs.Lacking(capacity)
	for _, name := range lacking {
		needed, offered = needed.Plus(needs.Only(name)), offered.Plus(capacity.Only(name))
	}
	return needed, offered, lacking
}

// advice returns the end of a message, which names the settings for the given resources.
func (o Options) advice(lacking ...string) string {
	if o.Setting == nil {
		return ""
	}
	settings := make([]string, len(lacking))
	for i, name := range lacking {
		settings[i] = o.Setting(name)
	}
	return "; ask for less, or allow more with " + english.WordSeries(settings, "and")
}
