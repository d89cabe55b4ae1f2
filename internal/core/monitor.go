package core

import (
	"time"

	"github.com/tarai/tarai/internal/atom"
)

// monitor adds spare places when tasks block without saying so. Its goroutine runs
// only while work is waiting and every place is taken, and only in pools whose limit
// the user did not choose.
//
// It stops as a searcher does: it says so, by clearing wake, and then looks again.
type monitor struct {
	wake          atom.Pointer[chan struct{}] // non-nil while it runs
	period        atom.Int32                  // advanced at the start of each slow period
	activeWorkers atom.Int32                  // workers that have forked or begun a job in this one
	activity      atom.Int32                  // how often they have, up to maxActivity each

	mostExtraSlots int32 // the goroutine's own
}

const (
	minMonitorInterval = 500 * time.Microsecond
	maxMonitorInterval = 16 * time.Millisecond
	slowPeriod         = 200 * time.Millisecond
	maxSlotStep        = 1024
	maxActivity        = 32

	maxExtraSlots = 2000 // in one pool
)

func (p *scheduler) startMonitor(from *env) {
	wake := make(chan struct{}, 1)
	if p.monitor.wake.CompareAndSwap(nil, &wake) {
		go p.runMonitor(wake, from)
	}
}

// wakeIfRunning has the monitor look at once, so that it does not outlive the work.
func (m *monitor) wakeIfRunning() {
	if wake := m.wake.Load(); wake != nil {
		wakeUp(*wake)
	}
}

func (w *worker) noteActivity() {
	m := &w.scheduler.monitor
	if beat := m.period.Load(); beat != w.monitorPeriod {
		w.monitorPeriod, w.activityLeft = beat, maxActivity
		m.activeWorkers.Inc()
	}
	if w.activityLeft > 0 {
		w.activityLeft--
		m.activity.Inc()
	}
}

func (p *scheduler) runMonitor(wake <-chan struct{}, from *env) {
	policy := slotPolicy{interval: 2 * minMonitorInterval}
	for p.hasWork() {
		timer := time.NewTimer(policy.interval)
		select {
		case <-wake:
			timer.Stop()
		case <-timer.C:
			if p.hasWork() {
				p.adjustLimit(&policy)
				p.notify(from)
			}
		}
	}
	if policy.procs != 0 {
		p.limit.Store(policy.procs)
	}
	p.monitor.wake.Store(nil)
	if p.hasWork() {
		p.notify(from)
	}
}
