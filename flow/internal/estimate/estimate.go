// Package estimate predicts how long a workflow's jobs will take, from how long they took before.
//
// A job that has run before is expected to take as long as it did then, adjusted for the size of its inputs. Any
// other job is judged by the jobs of its kind, including those of the current run. The estimates only decide the
// order of jobs, so a wrong or lost one costs time and nothing else.
//
// The times of one workflow are a single record in its journal (record.go), which is read once and written once.
// So a job costs no access to the disk, and its time outlasts the record of its result.
package estimate

import (
	"hash/fnv"
	"sync"
	"time"

	"github.com/tarai/tarai/flow/internal/journal"
)

// A Job identifies a job across runs.
type Job struct {
	ID   string // the same in every run, whatever the content of the job's inputs
	Kind string // shared with similar jobs, such as those of one stage
	Size int64  // the bytes in its inputs; zero if that is unknown
}

// Times holds the times of one workflow's jobs. It is safe for concurrent use. A nil *Times knows no job, and
// remembers none.
type Times struct {
	journal *journal.Journal
	key     string

	mu      sync.Mutex
	run     uint32           // the number of this run; 0 until the record has been read
	entries map[uint64]entry // by the hash of Job.ID
	kinds   map[uint64]*kind // by the hash of Job.Kind
	changed bool
}

// An entry is what is known of one job. The fields are in the order of the stored format.
type entry struct {
	_     struct{} `cbor:",toarray"`
	Kind  uint64
	Size  int64
	Took  time.Duration // zero if it has never succeeded
	After time.Duration // the longest path after it
	Run   uint32        // the last run that changed the entry
}

// New returns the times that j has for the workflow with the given name. It reads them when they are first used.
func New(j *journal.Journal, workflow string) *Times {
	return &Times{journal: j, key: KeyPrefix + workflow}
}

// Of returns the time that a job is expected to take, or zero if nothing is known of its kind. It also returns
// the job's weight, for adding up the length of a path. The weight is the expected time if there is one. Otherwise
// it is a guess, which favours long chains of jobs and large inputs.
func (t *Times) Of(job Job) (expected, weight time.Duration) {
	const guessedTime, guessedTimePerByte = time.Second, 100 * time.Nanosecond
	if t != nil {
		t.lock()
		defer t.mu.Unlock()
		e, k := t.entries[hash(job.ID)], t.kinds[hash(job.Kind)]
		switch {
		case e.Took == 0:
			expected = k.timeFor(job.Size)
		case e.Size == 0 || job.Size == 0 || e.Size == job.Size || k.timeFor(e.Size) == 0:
			expected = e.Took
		default:
			expected = duration(float64(e.Took) * float64(k.timeFor(job.Size)) / float64(k.timeFor(e.Size)))
		}
	}
	if expected == 0 {
		return 0, duration(float64(guessedTime) + float64(job.Size)*float64(guessedTimePerByte))
	}
	return expected, expected
}

// After returns the longest path after a job, as [Times.SetAfter] last gave it. For a new job it returns the mean
// of the job's kind.
func (t *Times) After(job Job) time.Duration {
	if t == nil {
		return 0
	}
	t.lock()
	defer t.mu.Unlock()
	if e, known := t.entries[hash(job.ID)]; known {
		return e.After
	}
	return t.kinds[hash(job.Kind)].meanAfter()
}

// Record notes the time that a job took to succeed.
func (t *Times) Record(job Job, took time.Duration) {
	t.update(job, func(e *entry) { e.Size, e.Took = job.Size, max(took, 1) })
}

// SetAfter notes the longest path from the end of a job to the end of the run.
func (t *Times) SetAfter(job Job, after time.Duration) {
	t.update(job, func(e *entry) { e.After = after })
}

func (t *Times) update(job Job, change func(*entry)) {
	if t == nil {
		return
	}
	t.lock()
	defer t.mu.Unlock()
	id := hash(job.ID)
	old, known := t.entries[id]
	e := old
	e.Kind = hash(job.Kind)
	if change(&e); e == old {
		return
	}
	if known {
		t.count(old, -1)
	}
	e.Run = t.run
	t.entries[id], t.changed = e, true
	t.count(e, 1)
	if len(t.entries) >= 2*maxEntries { // a stream may have any number of jobs
		t.trim(maxEntries)
	}
}

// lock locks mu, and reads the record unless that has been done.
func (t *Times) lock() {
	if t.mu.Lock(); t.run == 0 {
		t.load()
	}
}

// count adds e to the sums of its kind, or with a sign of -1 takes it out of them.
func (t *Times) count(e entry, sign float64) {
	k := t.kinds[e.Kind]
	if k == nil {
		k = new(kind)
		t.kinds[e.Kind] = k
	}
	if k.add(e, sign); k.jobs == 0 {
		delete(t.kinds, e.Kind)
	}
}

func hash(s string) uint64 {
	h := fnv.New64a()
	_, _ = h.Write([]byte(s)) // a hash never fails
	return h.Sum64()
}

// duration converts nanoseconds to a positive Duration. Its upper limit keeps a wild extrapolation from
// overflowing the length of a path.
func duration(nanoseconds float64) time.Duration {
	return time.Duration(min(max(nanoseconds, 1), float64(30*24*time.Hour)))
}
