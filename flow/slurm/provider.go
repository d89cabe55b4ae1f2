package slurm

// The provider is one goroutine that compares two views, a few times a second: the run's, which says what waits
// and which workers have joined, and Slurm's, which it refreshes much less often. It acts on the difference, and
// never on an event. So it needs no recovery: a worker that a killed submitter left, that sbatch created before it
// timed out, or that scancel missed, is found by the next listing like any other.
//
// Invariant: the workers that the provider knows, and so those in the queue, never exceed Config.Workers. Nothing is
// submitted before the first listing, nor after a failure of sbatch until the next listing.
//
// Every waiting job makes progress. A worker that fits it is submitted before any that only adds speed, and a
// worker is given up to make room for it (plan.go). If Slurm will never provide that worker, the job fails
// (refusal.go). If workers start but do not join, the run fails (track.go).

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/tarai/tarai/internal/shared/delay"
	"github.com/tarai/tarai/internal/shared/remote"
)

const (
	stepTime = 250 * time.Millisecond // at most one worker is submitted in this time

	// The time between listings doubles from the least to the most while nothing changes.
	leastListTime, mostListTime = 2 * time.Second, time.Minute

	outageTime = 10 * time.Minute // how long Slurm may be out of service while the run can do nothing
	leaveTime  = 10 * time.Second // how long the end of a run waits for its workers to leave the queue
)

// A provider submits and cancels the workers of one run.
type provider struct {
	config Config
	queue  queue
	run    remote.ProvidedRun

	demand  remote.Demand // as of this step
	workers []*worker     // oldest first
	used    bool          // some worker has been in the queue

	nextList  time.Time
	listTime  time.Duration
	listed    bool      // workers holds all that are in the queue
	downSince time.Time // when Slurm's commands began to fail; zero if the last one worked

	nextSubmit time.Time
	limits     map[string]*sizeLimit // by the description of a job's size

	failedStarts    int // in a row; workers that were in the queue together count once
	lastFailedStart time.Time
	startFailure    error

	notified map[string]bool
}

// newProvider returns a provider that has taken over the workers in the queue.
func newProvider(config Config, q queue, run remote.ProvidedRun) (*provider, error) {
	// A first failure is more likely a mistake in the setup than an outage.
	entries, err := q.list()
	if err != nil {
		return nil, err
	}
	p := &provider{config: config, queue: q, run: run, limits: map[string]*sizeLimit{}, notified: map[string]bool{}}
	p.applyListing(entries)
	return p, nil
}

// provide keeps the run supplied with workers until ctx ends, and then cancels them.
func (p *provider) provide(ctx context.Context) (err error) {
	for err == nil && delay.For(ctx, stepTime) {
		err = p.step()
	}
	p.cancelAll()
	return err
}

func (p *provider) step() error {
	p.demand = p.run.Demand()
	p.applyDemand()
	if !time.Now().Before(p.nextList) {
		entries, err := p.queue.list()
		if err != nil {
			return p.endure(err)
		}
		p.downSince = time.Time{}
		p.applyListing(entries)
	}
	if p.failedStarts >= maxFailedStarts && p.isStalled() && !slices.ContainsFunc(p.workers, (*worker).isComing) {
		return fmt.Errorf("workers keep failing to start: %w", p.startFailure)
	}
	p.explainWait()
	p.refuseImpossible()
	uncovered := p.cover()
	p.releaseUnneeded()
	if len(uncovered) == 0 || !p.listed || time.Now().Before(p.nextSubmit) {
		return nil
	}
	if len(p.workers) >= p.config.Workers {
		p.makeRoom(uncovered[0].JobSize)
		return nil
	}
	return p.submit(uncovered[0])
}

// submit adds one worker for some of the jobs.
func (p *provider) submit(jobs remote.WaitingJobs) error {
	w := p.newWorker(jobs)
	p.used = true
	id, err := p.queue.submit(w.size, w.spareTime)
	if err != nil {
		return p.handleRejection(w, err)
	}
	w.id = id
	p.workers = append(p.workers, w)
	p.listSoon()
	return nil
}

// endure notes that Slurm is out of service, and returns an error only if that has stalled the run for long.
func (p *provider) endure(err error) error {
	if p.downSince.IsZero() || !p.isStalled() {
		p.downSince = time.Now()
	} else if time.Since(p.downSince) > outageTime {
		return fmt.Errorf("giving up after %v: %w", outageTime, err)
	}
	p.listed = false
	p.listLater()
	p.notify(fmt.Sprintf("%v; trying again", err))
	return nil
}

// isStalled reports whether jobs wait while none runs.
func (p *provider) isStalled() bool {
	return len(p.demand.Waiting) > 0 && !slices.ContainsFunc(p.demand.Workers, func(w remote.WorkerState) bool { return w.Busy })
}

// listSoon brings the next listing forward, because the queue is about to change.
func (p *provider) listSoon() {
	p.listTime = leastListTime
	if soon := time.Now().Add(leastListTime); soon.Before(p.nextList) {
		p.nextList = soon
	}
}

func (p *provider) listLater() {
	p.listTime = min(max(2*p.listTime, leastListTime), mostListTime)
	p.nextList = time.Now().Add(p.listTime)
}

// notify tells the user something, unless they have been told it before.
func (p *provider) notify(message string) {
	if !p.notified[message] {
		p.notified[message] = true
		p.config.Notify(message)
	}
}

// cancelAll cancels the workers, waits a little for them to leave the queue, and removes the logs of those that
// gave no trouble.
func (p *provider) cancelAll() {
	if !p.used {
		return
	}
	if err := p.queue.cancelAll(); err != nil {
		// The run's results stand, and the workers end by themselves once they have started.
		p.notify(err.Error())
		return
	}
	for pause, began := stepTime/2, time.Now(); time.Since(began) < leaveTime; pause *= 2 {
		time.Sleep(pause)
		if entries, err := p.queue.list(); err != nil || !slices.ContainsFunc(entries, func(e queueEntry) bool { return !e.ended() }) {
			break
		}
	}
	for _, w := range p.workers {
		p.removeLog(w)
	}
}

func (p *provider) removeLog(w *worker) {
	if !w.keepLog {
		_ = os.Remove(p.queue.logFile(w.id)) // a worker that never started has none
	}
}
