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
	wake  atom.Pointer[chan struct{}] // non-nil while it runs
	beat  atom.Int32                  // advanced at the start of each slow period
	live  atom.Int32                  // workers that have forked or begun a job in this one
	signs atom.Int32                  // how often they have, up to manySigns each

	mostSpares int32 // the goroutine's own
}

const (
	minTick    = 500 * time.Microsecond
	maxTick    = 16 * time.Millisecond
	slowPeriod = 200 * time.Millisecond
	maxGrant   = 1024
	manySigns  = 32

	maxSpares         = 2000 // in one pool
	maxBlockedThreads = 2000 // in the whole process
)

func (p *scheduler) startMonitor(from *env) {
	wake := make(chan struct{}, 1)
	if p.monitor.wake.CompareAndSwap(nil, &wake) {
		go p.watch(wake, from)
	}
}

// nudge has the monitor look at once, so that it does not outlive the work.
func (m *monitor) nudge() {
	if wake := m.wake.Load(); wake != nil {
		wakeUp(*wake)
	}
}

func (w *worker) showLife() {
	m := &w.scheduler.monitor
	if beat := m.beat.Load(); beat != w.beat {
		w.beat, w.signsLeft = beat, manySigns
		m.live.Inc()
	}
	if w.signsLeft > 0 {
		w.signsLeft--
		m.signs.Inc()
	}
}

func (p *scheduler) watch(wake <-chan struct{}, from *env) {
	policy := sparePolicy{tick: 2 * minTick}
	for p.hasWork() {
		timer := time.NewTimer(policy.tick)
		select {
		case <-wake:
			timer.Stop()
		case <-timer.C:
			if p.hasWork() {
				p.adjust(&policy)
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
