package core

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// A deadlockDetector notices when nothing in a Run can go on.
//
// It counts the goroutines that are awake: each from before it is started until it stops
// being a worker of the Run, except during a nap. That is a wait that only the Run's own work
// can end. Any other, on a channel, a lock or a deadline, leaves the goroutine awake.
//
// Queued work needs no count. A worker lends its place before it naps, so either somebody has
// been started for the work, or all the places belong to workers that are awake.
//
// So at a count of zero, only a goroutine whose nap has ended, and that has yet to notice, can
// go on. If no nap has ended, and nobody has been counted since, the Run has stalled: only a
// goroutine or a timer outside it can get it going again.
type deadlockDetector struct {
	becameIdle chan struct{} // has a token if the count has been zero since the watcher took one
	count      atomic.Uint64 // how many are awake, and above that, how many times it has risen

	mu    sync.Mutex
	waits map[*blockedWait]struct{}
}

const (
	oneActive     uint64 = 1
	oneActivation uint64 = 1 << 32
)

// WatchForDeadlock returns a watcher of a Run's stalls, in which all its work waits for the rest of it, or for a
// promise that is read under [Inside]. The Run's function must call it first, with its context.
func WatchForDeadlock(run context.Context) *DeadlockWatcher {
	root := run.(*Task)
	v := &deadlockDetector{becameIdle: make(chan struct{}, 1), waits: map[*blockedWait]struct{}{}}
	v.addActive()
	root.env.scheduler.detector = v
	return &DeadlockWatcher{detector: v}
}

// ExpectedPromise is a context for reading a promise that the work of the reader's Run is expected to complete.
type ExpectedPromise struct{ context.Context }

func (v *deadlockDetector) addActive() {
	if v != nil {
		v.count.Add(oneActivation + oneActive)
	}
}

func (v *deadlockDetector) removeActive() {
	if v != nil && v.count.Add(^(oneActive-1))%oneActivation == 0 {
		select {
		case v.becameIdle <- struct{}{}:
		default:
		}
	}
}

// A DeadlockWatcher tells one goroutine, which is no worker of the Run, when the Run has stalled.
type DeadlockWatcher struct {
	detector *deadlockDetector
	count    uint64        // the vigil's, at the last look
	lasted   time.Duration // for how long it had been that
}

// Wait returns once nobody has been awake for a further period, with how long the stall has lasted
// in all. It reports false if stop is closed first.
func (w *DeadlockWatcher) Wait(stop <-chan struct{}, period time.Duration) (lasted time.Duration, ok bool) {
	// Time is counted in ticks, so that a pause of the whole process counts for one only.
	const ticks = 20
	for quiet := 0; quiet < ticks; {
		var tick <-chan time.Time
		var fellToZero <-chan struct{}
		if count := w.detector.count.Load(); count != w.count {
			w.count, w.lasted, quiet = count, 0, 0
		}
		if w.count%oneActivation == 0 {
			tick = time.After(period / ticks)
		} else {
			fellToZero = w.detector.becameIdle
		}
		select {
		case <-stop:
			return 0, false
		case <-fellToZero:
		case <-tick:
			if w.detector.count.Load() == w.count {
				quiet++
			}
		}
	}
	w.lasted += period
	return w.lasted, true
}

// StillDeadlocked reports whether the stall that Wait found goes on, with no goroutine about to wake.
func (w *DeadlockWatcher) StillDeadlocked() bool {
	v := w.detector
	v.mu.Lock()
	defer v.mu.Unlock()
	for n := range v.waits {
		if isClosed(n.latch) || n.reader != nil && Ended(n.reader) {
			return false
		}
	}
	return len(v.waits) > 0 && v.count.Load() == w.count
}

// A blockedWait lasts until its latch is closed, or its reader's context ends. The nil one does nothing.
type blockedWait struct {
	detector *deadlockDetector
	latch    <-chan struct{}
	reader   context.Context // nil in a join
}

// blockedWaitFor returns the nap in which waiter's goroutine waits for j, or nil if that wait is none.
func (j *Job) blockedWaitFor(reader context.Context, waiter *Task, inside bool) *blockedWait {
	if waiter == nil || waiter.ownedWorker() == nil {
		return nil
	}
	p := waiter.worker.scheduler
	if p.detector == nil || !inside && (j.env.scheduler != p || j.executor() != nil) || reader != nil && !sameDeadline(reader, p.root) {
		return nil
	}
	return &blockedWait{detector: p.detector, latch: j.whenClosed(), reader: reader}
}

func sameDeadline(a, b context.Context) bool {
	first, _ := a.Deadline()
	second, _ := b.Deadline()
	return first.Equal(second)
}

func (n *blockedWait) begin() {
	if n != nil {
		n.detector.mu.Lock()
		n.detector.waits[n] = struct{}{}
		n.detector.mu.Unlock()
		n.detector.removeActive()
	}
}

func (n *blockedWait) end() {
	if n != nil {
		n.detector.addActive()
		n.detector.mu.Lock()
		delete(n.detector.waits, n)
		n.detector.mu.Unlock()
	}
}
