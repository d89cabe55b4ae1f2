package core

import (
	"time"

	"github.com/tarai/tarai/internal/atom"
)

// A monitor adds extra slots when tasks block without telling the scheduler, as they do on a mutex, a channel
// or I/O. Without it, a few blocked tasks would hold all the slots while processors stood idle, and might
// wait for ever for work that could not start. monitor_policy.go decides how many slots to add.
//
// The monitor's goroutine runs only while work is waiting and every slot is taken, and never in a scheduler
// with a fixed limit. It stops as a searching worker does: it first says so, by clearing wake, and then looks
// for work once more.
//
// To show that they are not blocked, workers send heartbeats when they announce work or begin a job. The
// monitor counts these over periods of slowPeriod.
type monitor struct {
	wake        atom.Pointer[chan struct{}] // not nil while the goroutine runs
	period      atom.Int32                  // the number of the current period
	liveWorkers atom.Int32                  // the workers that have sent a heartbeat in this period
	heartbeats  atom.Int32                  // the heartbeats of this period, up to maxHeartbeats from each worker

	mostExtraSlots int32 // the peak so far, for Stats; only the monitor's goroutine uses it
}

const (
	// The time between two of the monitor's samples is within these bounds.
	minMonitorInterval = 500 * time.Microsecond
	maxMonitorInterval = 16 * time.Millisecond
	// slowPeriod is how long Tarai waits before it acts on a goroutine that may be blocked, when the
	// runtime's counts cannot confirm that because the processors are busy.
	slowPeriod = 200 * time.Millisecond
	// maxSlotStep is the most slots that are added at once.
	maxSlotStep = 1024
	// maxHeartbeats is how many heartbeats in a period show that a worker is running at full speed.
	maxHeartbeats = 32

	// maxExtraSlots is the most extra slots that one scheduler may have.
	maxExtraSlots = 2000
)

// startMonitor starts the monitor's goroutine, unless it is running.
func (s *scheduler) startMonitor(from *env) {
	wake := make(chan struct{}, 1)
	if s.monitor.wake.CompareAndSwap(nil, &wake) {
		go s.runMonitor(wake, from)
	}
}

// wakeIfRunning makes the monitor look for work at once, so that its goroutine does not outlive the call.
func (m *monitor) wakeIfRunning() {
	if wake := m.wake.Load(); wake != nil {
		wakeUp(*wake)
	}
}

// heartbeat tells the monitor that w is not blocked. After the first few calls in a period it writes no
// shared memory.
func (w *worker) heartbeat() {
	m := &w.scheduler.monitor
	if period := m.period.Load(); period != w.monitorPeriod {
		w.monitorPeriod, w.heartbeatsLeft = period, maxHeartbeats
		m.liveWorkers.Inc()
	}
	if w.heartbeatsLeft > 0 {
		w.heartbeatsLeft--
		m.heartbeats.Inc()
	}
}

// runMonitor is the monitor's goroutine. It removes all the extra slots when it ends.
func (s *scheduler) runMonitor(wake <-chan struct{}, from *env) {
	policy := slotPolicy{interval: 2 * minMonitorInterval}
	for s.hasWork() {
		timer := time.NewTimer(policy.interval)
		select {
		case <-wake:
			timer.Stop()
		case <-timer.C:
			if s.hasWork() {
				s.adjustLimit(&policy)
				s.notify(from)
			}
		}
	}
	if policy.procs != 0 {
		s.limit.Store(policy.procs)
	}
	s.monitor.wake.Store(nil)
	if s.hasWork() {
		s.notify(from)
	}
}
