package slurm

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/tarai/tarai/internal/shared/remote"
)

const (
	maxFailedStarts = 3
	silenceTime     = 5 * time.Minute  // how long a worker may hold its allocation without being heard from
	noticeTime      = 30 * time.Second // how long a worker is pending before the user is told why
)

// A phase is how far a worker has come. A worker that is requeued is pending again.
type phase int

const (
	pending   phase = iota // it waits for an allocation
	starting               // it has an allocation, and has not joined the run
	joined                 // it is among the run's workers
	lost                   // it has joined and left the run, and Slurm has not reported its end
	cancelled              // it has been cancelled, and Slurm has not reported its end
)

// A worker is one Slurm job that has not ended.
type worker struct {
	id        string
	size      remote.JobSize // what was asked of Slurm; zero if that is unknown
	purpose   remote.JobSize // the size of the jobs for which it was submitted; zero if an earlier run submitted it
	jobs      int            // how many of those fit it
	spareTime time.Duration  // how much more time it asked for than its size needs

	phase            phase
	submitted, since time.Time          // since is when the phase began
	reason           string             // why it was pending at the last listing
	state            remote.WorkerState // while it is joined
	retired          bool               // it gets no more jobs
	lastNeeded       time.Time
	keepLog          bool // its log explains a failure
}

func (w *worker) enter(p phase) {
	if w.phase != p {
		w.phase, w.since = p, time.Now()
	}
}

// isComing reports whether the worker is expected to join.
func (w *worker) isComing() bool { return w.phase == pending || w.phase == starting }

// applyDemand notes which workers have joined the run, and which have left it.
func (p *provider) applyDemand() {
	states := map[string]remote.WorkerState{}
	for _, state := range p.demand.Workers {
		states[state.SlurmJob] = state
	}
	for _, w := range p.workers {
		state, present := states[w.id]
		switch w.state = state; {
		case w.phase == cancelled:
		case present && w.phase != joined:
			w.enter(joined)
			w.lastNeeded, p.failedStarts = time.Now(), 0
			p.checkCapacity(w)
		case !present && w.phase == joined:
			w.enter(lost)
			p.listSoon()
		}
	}
}

// applyListing brings the workers up to date with Slurm's queue.
func (p *provider) applyListing(entries []queueEntry) {
	p.listed = true
	p.listLater()
	unknown := map[string]queueEntry{}
	for _, entry := range entries {
		unknown[entry.id] = entry
	}
	p.workers = slices.DeleteFunc(p.workers, func(w *worker) bool {
		entry, listed := unknown[w.id]
		delete(unknown, w.id)
		if listed && !entry.ended() {
			p.update(w, entry)
			return false
		}
		switch {
		case w.isComing() && !entry.interrupted():
			p.noteFailedStart(w, fmt.Sprintf("ended before it joined the run (%s)", entry.describeEnd()))
		case w.phase == cancelled || entry.interrupted() || entry.state == "COMPLETED":
			p.removeLog(w)
		case entry.state == "TIMEOUT":
			// Nothing else would tell the user of a job that outlasts every worker, and so is repeated for days.
			p.notify("a worker has reached its time limit, and any job that it was running starts again; " +
				"state the time limit of a long job, so that it gets a worker that lasts")
		}
		return true
	})
	for _, entry := range entries {
		if _, ok := unknown[entry.id]; ok && !entry.ended() {
			p.adopt(entry)
		}
	}
}

func (e queueEntry) describeEnd() string {
	if e.state == "" {
		return "Slurm no longer lists it"
	}
	return e.state
}

func describeLog(path string) string {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return path + " was not written, so the nodes may not share that folder"
	}
	return path + " ends: " + lastLines(path)
}

// adopt takes over a worker that is in the queue, although this provider has not knowingly submitted it. A
// worker with other options is kept only if it has started, because it may have jobs.
func (p *provider) adopt(entry queueEntry) {
	now := time.Now()
	w := &worker{id: entry.id, size: entry.size, since: now, lastNeeded: now}
	p.workers, p.used = append(p.workers, w), true
	if !entry.pending() {
		w.enter(starting)
		p.listSoon()
	}
	if entry.state == "COMPLETING" {
		w.enter(lost)
	} else if entry.stray || entry.pending() && w.size.Needs.Cores == 0 {
		p.cancel(w)
	}
}

// update applies what Slurm says of a worker that has not ended.
func (p *provider) update(w *worker, entry queueEntry) {
	switch {
	case entry.state == "COMPLETING" || w.phase == joined:
		// Slurm has yet to say how it ended, or the run knows better.
	case w.phase == cancelled && entry.pending():
		_ = p.queue.cancelPending(w.id) // the first request has failed, and this one is repeated too
	case w.phase == cancelled:
		w.enter(lost) // it started first, or the request has failed; it is cancelled again unless it is of use
	case entry.pending():
		w.enter(pending)
		p.checkPending(w, entry)
	case w.phase == pending:
		w.enter(starting)
		p.listSoon()
	case time.Since(w.since) > silenceTime:
		if w.phase == starting {
			p.noteFailedStart(w, fmt.Sprintf("has not joined the run in %v", silenceTime))
		}
		p.cancel(w)
	}
}

// noteFailedStart records that a worker could not join the run, and delays the next one.
func (p *provider) noteFailedStart(w *worker, what string) {
	if !w.submitted.After(p.lastFailedStart) {
		return // an earlier run submitted it, or one bad node has taken several workers at once
	}
	log := p.queue.logFile(w.id)
	w.keepLog = true
	p.startFailure = fmt.Errorf("the worker in Slurm job %s %s; its log %s", w.id, what, describeLog(log))
	if p.failedStarts++; p.failedStarts == 1 {
		p.notify(p.startFailure.Error())
	}
	p.lastFailedStart = time.Now()
	p.nextSubmit = time.Now().Add(min(time.Second<<min(p.failedStarts-1, 10), silenceTime))
}

// cancel cancels a worker. If the request fails, the next listing shows that.
func (p *provider) cancel(w *worker) {
	if w.phase == pending {
		_ = p.queue.cancelPending(w.id) // it may just have started, and been given a job
	} else {
		_ = p.queue.cancel(w.id)
	}
	w.enter(cancelled)
	p.listSoon()
}
