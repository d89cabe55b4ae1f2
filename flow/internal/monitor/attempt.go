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

// An Attempt is one execution of a job's command.
//
// Its place on the timeline comes from this machine's clock alone, because the workers' clocks may differ. So it
// spans the time for which it held its site's resources, which includes the transfer of its files.
type Attempt struct {
	monitor *Monitor
	job     Job
	site    string
	number  int
	start   time.Duration // since the run began

	// monitor.mu guards these fields. They do not change once element is nil.
	element *list.Element // in monitor.running; nil once the attempt has ended
	end     time.Duration
	result  Result
}

// Start records that an attempt at job starts now on the named site. A job's attempts are numbered from 1.
func (m *Monitor) Start(job Job, site string, number int) (a *Attempt) {
	m.update(func() {
		job.Kind, job.Needs.Cores = cmp.Or(job.Kind, job.Name), max(job.Needs.Cores, 1)
		a = &Attempt{monitor: m, job: job, site: site, number: number, start: time.Since(m.began)}
		a.element = m.running.PushBack(a)
		if number > 1 {
			m.totals.retries++
		}
		if m.opts.Timeline != "" {
			m.attempts = append(m.attempts, a)
		}
	})
	return a
}

// End records that the attempt ends now. Only the first call has an effect, and a may be nil.
func (a *Attempt) End(r Result) {
	if a == nil {
		return
	}
	m := a.monitor
	m.update(func() {
		if a.element == nil {
			return
		}
		m.running.Remove(a.element)
		a.element, a.end, a.result = nil, time.Since(m.began), r
		if m.totals.attempts[r.Status]++; r.PickedUp {
			m.totals.pickedUp++
		}
	})
}
