package core

import (
	"runtime"
	"runtime/metrics"
	"time"

	"github.com/tarai/tarai/internal/atom"
)

// monitor adds spare places when tasks block without saying so. Its goroutine runs
// only while work is waiting and every place is taken, and only in pools whose limit
// the user did not choose.
//
// It stops as a searcher does: it says so, by clearing wake, and then looks again.
type monitor struct {
	wake atom.Pointer[chan struct{}] // non-nil while it runs
	beat atom.Int32                  // advanced at the start of each slow period
	live atom.Int32                  // workers that have forked or begun a job in this one

	mostSpares int32 // the goroutine's own
}

const (
	minTick    = 500 * time.Microsecond
	maxTick    = 16 * time.Millisecond
	slowPeriod = 200 * time.Millisecond
	maxGrant   = 1024
)

func (p *pool) startMonitor(from *env) {
	wake := make(chan struct{}, 1)
	if p.monitor.wake.CompareAndSwap(nil, &wake) {
		go p.watch(wake, from)
	}
}

// nudge has the monitor look at once, so that it does not outlive the work.
func (m *monitor) nudge() {
	if wake := m.wake.Load(); wake != nil {
		select {
		case *wake <- struct{}{}:
		default:
		}
	}
}

func (w *Worker) showLife() {
	if m := &w.pool.monitor; m.beat.Load() != w.beat {
		w.beat = m.beat.Load()
		m.live.Inc()
	}
}

func (p *pool) watch(wake <-chan struct{}, from *env) {
	policy := sparePolicy{tick: 2 * minTick}
	for p.board.hasWork() {
		timer := time.NewTimer(policy.tick)
		select {
		case <-wake:
			timer.Stop()
		case <-timer.C:
			if p.board.hasWork() {
				p.adjust(&policy)
				p.signal(from)
			}
		}
	}
	if policy.procs != 0 {
		p.limit.Store(policy.procs)
	}
	p.monitor.wake.Store(nil)
	if p.board.hasWork() {
		p.signal(from)
	}
}

// sparePolicy is what the monitor remembers between ticks.
type sparePolicy struct {
	tick   time.Duration
	procs  int32     // GOMAXPROCS at the last tick
	grant  int32     // spares to add at the next tick, if processors are still idle
	slow   int32     // spares that were added although none was idle
	began  time.Time // when this slow period did; zero if none has
	waited int32     // slow periods since the last such spare
}

// adjust sets the pool's limit at a tick that found work waiting.
func (p *pool) adjust(s *sparePolicy) {
	procs, active := processorUse()
	s.procs = procs
	taken, limit := running(p.state.Load()), p.places()

	if idle := procs - active; idle > 0 {
		// Two ticks in a row are needed: a collection can idle a processor briefly.
		if taken >= limit {
			limit = max(limit, taken+s.grant)
			s.grant = min(max(2*s.grant, idle), maxGrant)
		}
		s.tick = minTick
	} else {
		s.grant, s.tick = 0, min(2*s.tick, maxTick)
		if idle < 0 {
			limit -= (limit - procs + 1) / 2
		}
	}

	if first := s.began.IsZero(); first || time.Since(s.began) >= slowPeriod {
		if !first {
			s.endPeriod(taken, p.monitor.live.Load(), active)
		}
		s.began = time.Now()
		p.startPeriod()
	}
	limit = max(limit, procs+s.slow)
	for m := &p.monitor; m.mostSpares < limit-procs; m.mostSpares++ {
		p.tally.add(spares)
	}
	p.limit.Store(limit)
}

func (p *pool) startPeriod() {
	p.monitor.live.Store(0)
	p.monitor.beat.Inc()
	p.board.scan(p.board.front.Load(), nil, func(w *Worker) bool {
		w.ask() // forks on a private stack show no life
		return false
	})
}

// endPeriod decides on a spare for workers that showed no life while the processors
// were busy. They may be blocked, or in long leaves. If they alone would account for
// all the active goroutines, long leaves are likely, and each spare comes later than the last.
func (s *sparePolicy) endPeriod(taken, live, active int32) {
	s.slow = max(0, min(s.slow, taken-live))
	if live >= s.procs {
		return
	}
	if s.waited++; taken != active || s.waited > 4*s.slow*s.slow {
		s.slow, s.waited = max(s.slow, taken-s.procs+1), 0
	}
}

// processorUse returns GOMAXPROCS, and how many other goroutines run or are ready to.
func processorUse() (procs, active int32) {
	samples := []metrics.Sample{
		{Name: "/sched/goroutines/running:goroutines"},
		{Name: "/sched/goroutines/runnable:goroutines"},
	}
	metrics.Read(samples)
	return int32(runtime.GOMAXPROCS(0)), int32(samples[0].Value.Uint64()+samples[1].Value.Uint64()) - 1
}
