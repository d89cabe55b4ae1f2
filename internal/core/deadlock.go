package core

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// A deadlockDetector notices when nothing in a Run can make progress. Package flow uses it.
//
// It counts the Run's active goroutines. A goroutine is active from just before it is started until it stops being
// a worker of the Run, except during a blockedWait: a wait that only the Run's own work can end. A goroutine that
// waits for anything else, such as a channel, a lock or a deadline, stays active.
//
// Queued work need not be counted. A worker releases its slot before it begins a blockedWait. So either a worker
// has been started for the queued work, or all the slots belong to active workers.
//
// When the count is zero, the only goroutine that could go on is one whose wait is over but which has not yet
// woken. If there is none, and no goroutine has become active meanwhile, the Run is deadlocked: only a goroutine or
// a timer outside it can make it go on.
type deadlockDetector struct {
	becameIdle chan struct{} // has a value if the count has reached zero since the watcher last received
	count      atomic.Uint64 // the low half counts active goroutines, and the high half calls of addActive

	mu    sync.Mutex
	waits map[*blockedWait]struct{}
}

const (
	oneActive     uint64 = 1
	oneActivation uint64 = 1 << 32
)

// WatchForDeadlock starts deadlock detection in a Run. The Run is deadlocked if each of its tasks waits for another
// of its tasks, or for a promise that it reads under [ExpectedPromise]. The Run's function must call this before
// anything else, with its own context.
func WatchForDeadlock(run context.Context) *DeadlockWatcher {
	root := run.(*Task)
	d := &deadlockDetector{becameIdle: make(chan struct{}, 1), waits: map[*blockedWait]struct{}{}}
	d.addActive()
	root.env.scheduler.detector = d
	return &DeadlockWatcher{detector: d}
}

// ExpectedPromise is a context for reading a promise that some task of the reader's Run is expected to resolve.
type ExpectedPromise struct{ context.Context }

func (d *deadlockDetector) addActive() {
	if d != nil {
		d.count.Add(oneActivation + oneActive)
	}
}

func (d *deadlockDetector) removeActive() {
	if d != nil && d.count.Add(^(oneActive-1))%oneActivation == 0 {
		wakeUp(d.becameIdle)
	}
}

// A DeadlockWatcher lets one goroutine, which is not a worker of the Run, wait for the Run to deadlock.
type DeadlockWatcher struct {
	detector *deadlockDetector
	count    uint64        // the detector's count when the watcher last read it
	lasted   time.Duration // how long the count has had that value
}

// Wait returns once no goroutine has been active for another whole period, and says for how long none has been in
// all. It reports false if stop is closed first.
func (w *DeadlockWatcher) Wait(stop <-chan struct{}, period time.Duration) (lasted time.Duration, ok bool) {
	// Time is counted in ticks, so that a suspension of the whole process counts as only one tick.
	const ticks = 20
	for quiet := 0; quiet < ticks; {
		var tick <-chan time.Time
		var becameIdle <-chan struct{}
		if count := w.detector.count.Load(); count != w.count {
			w.count, w.lasted, quiet = count, 0, 0
		}
		if w.count%oneActivation == 0 {
			tick = time.After(period / ticks)
		} else {
			becameIdle = w.detector.becameIdle
		}
		select {
		case <-stop:
			return 0, false
		case <-becameIdle:
		case <-tick:
			if w.detector.count.Load() == w.count {
				quiet++
			}
		}
	}
	w.lasted += period
	return w.lasted, true
}

// StillDeadlocked reports whether no goroutine has become active since Wait returned, and none is about to wake.
func (w *DeadlockWatcher) StillDeadlocked() bool {
	d := w.detector
	d.mu.Lock()
	defer d.mu.Unlock()
	for wait := range d.waits {
		if isClosed(wait.latch) || wait.reader != nil && Ended(wait.reader) {
			return false
		}
	}
	return len(d.waits) > 0 && d.count.Load() == w.count
}

// A blockedWait is a wait that only the Run's own work can end. It lasts until its latch is closed or its reader's
// context ends. The methods of a nil *blockedWait do nothing.
type blockedWait struct {
	detector *deadlockDetector
	latch    <-chan struct{}
	reader   context.Context // nil in a join
}

// blockedWaitFor describes the wait of waiter's goroutine for j. It returns nil if there is no detector, or if
// something outside the Run could end the wait.
func (j *Job) blockedWaitFor(reader context.Context, waiter *Task, expected bool) *blockedWait {
	if waiter == nil || waiter.ownedWorker() == nil {
		return nil
	}
	s := waiter.worker.scheduler
	if s.detector == nil || !expected && (j.env.scheduler != s || j.executor() != nil) || reader != nil && !sameDeadline(reader, s.root) {
		return nil
	}
	return &blockedWait{detector: s.detector, latch: j.whenClosed(), reader: reader}
}

func sameDeadline(a, b context.Context) bool {
	first, _ := a.Deadline()
	second, _ := b.Deadline()
	return first.Equal(second)
}

func (wait *blockedWait) begin() {
	if wait != nil {
		wait.detector.mu.Lock()
		wait.detector.waits[wait] = struct{}{}
		wait.detector.mu.Unlock()
		wait.detector.removeActive()
	}
}

func (wait *blockedWait) end() {
	if wait != nil {
		wait.detector.addActive()
		wait.detector.mu.Lock()
		delete(wait.detector.waits, wait)
		wait.detector.mu.Unlock()
	}
}
