package goruntime

import (
	"math/rand/v2"
	"time"

	"go.uber.org/atomic"
)

// The Go runtime puts a new goroutine in its maker's runnext slot, expecting the maker to
// block soon. An idle processor sleeps before it steals from that slot: nominally for 3 µs, but
// for 50 or more with the timer slack of Linux. A forking worker does not block, so that
// sleep is most of the time that a second worker takes to arrive.
//
// Starting one more goroutine moves the worker to the ordinary run queue. That is wasted on calls
// too short for any worker to help, so it is seldom done while workers keep retiring early.

// needlessWorkers counts the workers in a row, in any pool, that retired early. It is only a hint.
var needlessWorkers atomic.Int32

const (
	usefulLife   = 20 * time.Microsecond // about twice what it costs to wake a processor
	manyNeedless = 8
	hurryOneIn   = 64 // so that calls which only a hurried worker can help are noticed
)

// HurryWorker follows the start of a worker by a goroutine that goes on running.
func HurryWorker() {
	if needlessWorkers.Load() < manyNeedless || rand.Uint32N(hurryOneIn) == 0 {
		go func() {}()
	}
}

// NoteWorkerLife updates needlessWorkers. It writes nothing while the answer stays the same.
func NoteWorkerLife(life time.Duration) {
	switch n := needlessWorkers.Load(); {
	case life >= usefulLife && n > 0:
		needlessWorkers.Store(0)
	case life < usefulLife && n < manyNeedless:
		needlessWorkers.Inc()
	}
}
