package monitor

import (
	"cmp"
	"container/list"
	"time"

	"github.com/tarai/tarai/internal/shared/resources"
)

// A Job describes the job of an attempt.
type Job struct {
	Name  string
	Kind  string // what it has in common with similar jobs, such as a stage's name; empty for Name
	Needs resources.Amount
}

// A Status is the way in which an attempt ended.
type Status int

// These are the statuses of an attempt.
const (
	AttemptSucceeded   Status = iota
	AttemptFailed             // the command failed, or exceeded its time limit
	AttemptLost               // its worker died or was pre-empted
	AttemptInterrupted        // the run ended first
	AttemptNotStarted         // its site refused it, so it is neither counted nor shown
	statusCount
)

// A Result is what is known of an attempt when it ends.
type Result struct {
	Status     Status
	Failure    string        // why it did not succeed
	Took, CPU  time.Duration // of the command itself; zero if unknown
	PeakMemory int64         // in bytes; zero if unknown
	Log        string        // the path of its log; empty if it has none
	PickedUp   bool          // an earlier submitter started it
}

// An Attempt is one execution of a job's command. A nil Attempt records nothing.
//
// Its place on the timeline comes from this machine's clock alone, because the workers' clocks may differ. So it
// spans the time for which it held its site's resources, which includes the transfer of its files.
type Attempt struct {
	monitor *Monitor
	job     Job
	site    string
	number  int
	start   time.Duration // since the run began

	// monitor.mu guards these fields.
	element *list.Element // in monitor.running; nil once the attempt has been released
	end     time.Duration // when it was released
	ended   bool          // result is valid
	result  Result
}

// Start records that an attempt at job starts now on the named site. A job's attempts are numbered from 1.
func (m *Monitor) Start(job Job, site string, number int) (a *Attempt) {
	m.update(func() {
		job.Kind, job.Needs.Cores = cmp.Or(job.Kind, job.Name), max(job.Needs.Cores, 1)
		a = &Attempt{monitor: m, job: job, site: site, number: number, start: time.Since(m.began)}
		a.element = m.running.PushBack(a)
		if m.opts.Timeline != "" {
			m.attempts = append(m.attempts, a)
		}
	})
	return a
}

// update calls change with the Monitor's lock held, unless a is nil or has ended.
func (a *Attempt) update(change func(*Monitor)) {
	if a != nil {
		a.monitor.update(func() {
			if !a.ended {
				change(a.monitor)
			}
		})
	}
}

// Release records that the attempt has given back its site's resources, although its result is not yet known. If
// another attempt can start in them before End is called, call Release first, so that the two do not seem to overlap.
func (a *Attempt) Release() { a.update(a.release) }

func (a *Attempt) release(m *Monitor) {
	if a.element != nil {
		m.running.Remove(a.element)
		a.element, a.end = nil, time.Since(m.began)
	}
}

// End records the attempt's result, and releases it if necessary. Later calls of its methods have no effect.
func (a *Attempt) End(r Result) {
	a.update(func(m *Monitor) {
		a.release(m)
		a.ended, a.result = true, r
		if r.Status == AttemptNotStarted {
			return
		}
		if m.totals.attempts[r.Status]++; a.number > 1 {
			m.totals.retries++
		}
		if r.PickedUp {
			m.totals.pickedUp++
		}
	})
}
