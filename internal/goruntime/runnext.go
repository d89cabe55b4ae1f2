package goruntime

import (
	"math/rand/v2"
	"time"

	"go.uber.org/atomic"
)

// The Go runtime puts a new goroutine in the runnext slot of its creator's processor, expecting the creator
// to block soon. An idle processor sleeps before it steals from that slot: nominally for 3 µs, but for 50 or
// more with the timer slack of Linux. A worker that forks does not block, so that sleep is most of the time
// that a second worker takes to arrive.
//
// Starting one more goroutine moves the new worker from runnext to the ordinary run queue, where it is stolen
// at once. That effort is wasted on calls that are too short for any worker to help, so it is seldom made
// while workers keep exiting early.

// needlessWorkers counts the workers in a row, over the whole process, that exited early. It is only a hint.
var needlessWorkers atomic.Int32

const (
	usefulLife   = 20 * time.Microsecond // about twice what it costs to wake a processor
	manyNeedless = 8
	hurryOneIn   = 64 // so that calls which only a hurried worker can help are still noticed
)

// HurryWorker helps the goroutine that the caller has just started to reach another processor. It is for
// callers that go on running.
func HurryWorker() {
	if needlessWorkers.Load() < manyNeedless || rand.Uint32N(hurryOneIn) == 0 {
		go func() {}()
	}
}

// NoteWorkerLife tells [HurryWorker] how long a worker ran. It writes no shared memory while workers keep
// being useful, or keep being needless.
func NoteWorkerLife(life time.Duration) {
	switch n := needlessWorkers.Load(); {
	case life >= usefulLife && n > 0:
		needlessWorkers.Store(0)
	case life < usefulLife && n < manyNeedless:
		needlessWorkers.Inc()
	}
}
