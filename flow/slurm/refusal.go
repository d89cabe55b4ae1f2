package slurm

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"time"

	"github.com/tarai/tarai/internal/shared/naming"
	"github.com/tarai/tarai/internal/shared/remote"
)

// Slurm's commands exit with 1 whatever went wrong, so only their messages tell these cases apart.
var (
	outage = regexp.MustCompile(`(?i)unable to contact|timed out|temporarily|connection (refused|failure|reset)|` +
		`zero bytes were transmitted|standby mode|rate limit|try again`)
	queueIsFull = regexp.MustCompile(`MaxSubmit|SubmitJobsLimit`)
	tooLarge    = regexp.MustCompile(`(?i)node configuration|memory specification|memory required|more processors|cpu count|` +
		`gres|generic resource|time limit|time-min|violates accounting`)
	tooLong = regexp.MustCompile(`PartitionTimeLimit|MaxWall|Requested time limit`)

	// These are reasons for which a job is pending, and will stay so however long it waits. But see willNeverStart.
	neverStarts = regexp.MustCompile(`^(Partition(Config|NodeLimit|TimeLimit)|BadConstraints|MaxMemPerLimit|(QOS|Assoc)Max.*Per(Job|Node).*)$`)
	launchFails = regexp.MustCompile(`(?i)requeued.held|JobHoldMaxRequeue`)
)

// A sizeLimit is what the provider has learned of the workers that Slurm grants for jobs of one size.
type sizeLimit struct {
	jobs      int           // the most jobs for which to size one worker
	spareTime time.Duration // the most spare time to ask for
	refusal   string        // why there is no worker for even one job, or ""
}

func (p *provider) limitOf(job remote.JobSize) *sizeLimit {
	key := describe(job)
	if p.limits[key] == nil {
		p.limits[key] = &sizeLimit{jobs: math.MaxInt, spareTime: options(p.config.Options).spareTimeFor(job)}
		if cores := options(p.config.Options).cores(); cores > 0 && cores < job.Needs.Cores {
			p.limits[key].refusal = fmt.Sprintf("it needs %s, and the options for sbatch have --cpus-per-task=%d", key, cores)
		}
	}
	return p.limits[key]
}

func describe(size remote.JobSize) string {
	if size.TimeLimit == 0 || size.TimeLimit == math.MaxInt64 {
		return size.Needs.String()
	}
	return fmt.Sprintf("%v for %v", size.Needs, size.TimeLimit.Round(time.Second))
}

// refuseImpossible fails the waiting jobs for which there is no worker, and never will be.
func (p *provider) refuseImpossible() {
	for _, jobs := range p.demand.Waiting {
		if refusal := p.limitOf(jobs.JobSize).refusal; refusal != "" && !p.isServed(jobs.JobSize, nil) {
			p.run.Refuse(jobs.JobSize, refusal)
		}
	}
}

// noteTooLarge records that Slurm does not grant a worker. The next will have less spare time, or be for half as
// many jobs. The jobs are refused only if the worker was for one of them, and had no spare time.
func (p *provider) noteTooLarge(w *worker, why error) {
	if w.jobs == 0 {
		return // an earlier run submitted it
	}
	switch limit := p.limitOf(w.purpose); {
	case w.spareTime > 0 && tooLong.MatchString(why.Error()):
		limit.spareTime = min(limit.spareTime, (w.spareTime / 4).Truncate(time.Minute))
	case w.jobs > 1:
		limit.jobs = min(limit.jobs, w.jobs/2)
	case w.spareTime > 0:
		limit.spareTime = 0
	default:
		request := naming.Quote(append(options(p.config.Options).forSize(w.size, 0), p.config.Options...)...)
		limit.refusal = fmt.Sprintf("Slurm grants no worker with %s: %v", request, why)
	}
}

// handleRejection decides what follows from sbatch's failure to submit w. It returns an error if the run must fail.
func (p *provider) handleRejection(w *worker, err error) error {
	switch text := err.Error(); {
	case outage.MatchString(text):
		return p.endure(err)
	case queueIsFull.MatchString(text):
		p.nextSubmit = time.Now().Add(mostListTime)
		p.notify(fmt.Sprintf("%v; trying again", err))
	case tooLarge.MatchString(text) || w.jobs > 1: // a site's own filter may object to the size in any words
		p.noteTooLarge(w, err)
	default:
		return err
	}
	return nil
}

// checkPending acts on the reason for which a worker has not started.
func (p *provider) checkPending(w *worker, entry queueEntry) {
	switch w.reason = entry.reason; {
	case p.willNeverStart(w, entry):
		p.noteTooLarge(w, errors.New("it would wait for ever ("+w.reason+")"))
		p.cancel(w)
	case launchFails.MatchString(w.reason):
		p.noteFailedStart(w, "could not be launched ("+w.reason+")")
		p.cancel(w)
	}
}

// willNeverStart reports whether a pending worker's reason shows that waiting is of no use. Slurm also gives those
// reasons for some workers that are only waiting for a node.
func (p *provider) willNeverStart(w *worker, entry queueEntry) bool {
	switch {
	case entry.severalPartitions:
		return false // the reason may hold for only one of them
	case entry.reason == "PartitionTimeLimit" || entry.reason == "PartitionConfig":
		// A worker whose --time-min fits the partition, but not its --time, has the second reason when it is new,
		// and then the first.
		isNew := w.spareTime > 0 && entry.reason == "PartitionConfig" && time.Since(w.since) < noticeTime
		return !isNew && !options(p.config.Options).has("--time-min")
	}
	return neverStarts.MatchString(entry.reason)
}

// explainWait tells the user why nothing runs. It does not wait for a listing, which may be a minute away.
func (p *provider) explainWait() {
	for _, w := range p.workers {
		if w.phase == pending && w.reason != "" && time.Since(w.since) >= noticeTime && p.isStalled() {
			p.notify("waiting for Slurm to start a worker (" + w.reason + ")")
		}
	}
}

// checkCapacity compares a worker that has just joined with the jobs for which it was submitted. The user's
// options or the site's rules can make it smaller than was asked. Another would be no larger.
func (p *provider) checkCapacity(w *worker) {
	if offer := offerOf(w.state); w.jobs > 0 && howManyFit(w.purpose, offer) == 0 {
		p.limitOf(w.purpose).refusal = fmt.Sprintf("it needs %s, and the worker that Slurm granted for it has only %s",
			describe(w.purpose), describe(offer))
	}
	w.jobs = 0 // it will have less time left if it joins again
}
