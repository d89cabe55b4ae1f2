package core

import (
	"runtime"
	"runtime/metrics"
	"time"
)

// sparePolicy is what the monitor remembers between ticks.
type sparePolicy struct {
	tick   time.Duration
	procs  int32     // GOMAXPROCS at the last tick
	grant  int32     // spares to add at the next tick, if processors are still idle
	slow   int32     // spares that were added although none was idle
	began  time.Time // when this slow period did; zero if none has
	waited int32     // slow periods since the last such spare
	trial  trial
	steps  uint32 // in a recorded pool, profhook.Steps when began was set
}

// adjust sets the pool's limit at a tick that found work waiting.
func (p *scheduler) adjust(s *sparePolicy) {
	if p.recorded != 0 {
		p.adjustRecorded(s)
		return
	}
	procs, active := processorUse()
	s.procs = procs
	taken, limit := running(p.state.Load()), p.slots()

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

	s.trial.observe(active)
	if first := s.began.IsZero(); first || time.Since(s.began) >= slowPeriod {
		if !first {
			s.endPeriod(taken, p.monitor.live.Load(), active)
			// In a crowd, workers are slow because they wait for a processor.
			limit -= s.trial.endPeriod(p.monitor.signs.Load() < manySigns*taken && active < 4*procs+s.trial.spares)
		}
		s.began = time.Now()
		p.startPeriod()
	}
	limit = min(max(limit, procs+max(s.slow, s.trial.spares)), procs+maxSpares)
	if limit > taken && (p.deep.keeping.Load() >= maxKeepers || p.keyWaits.holding.Load() > 0 || threadsAreScarce()) {
		limit, s.grant = max(taken, procs), 0
	}
	for m := &p.monitor; m.mostSpares < limit-procs; m.mostSpares++ {
		p.counters.add(spares)
	}
	p.limit.Store(limit)
}

func (p *scheduler) startPeriod() {
	p.monitor.live.Store(0)
	p.monitor.signs.Store(0)
	p.monitor.beat.Inc()
	p.stealList.scan(p.stealList.front.Load(), nil, func(w *worker) bool {
		w.deque.Ask() // forks on a private stack show no life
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

// trial is spares for workers that do get on, but slowly, while the processors are busy.
// No count tells whether their tasks sleep or compute, so it adds some and looks: spares
// that compute make more goroutines active.
type trial struct {
	spares int32
	before float64 // the mean of active goroutines in the period before there were any
	rest   int32   // slow periods until the next trial
	failed int32   // how many have

	ticks, active float64 // sums over this period
}

func (t *trial) observe(active int32) { t.ticks, t.active = t.ticks+1, t.active+float64(active) }

// endPeriod adds spares, or returns how many it withdraws.
func (t *trial) endPeriod(slow bool) (withdrawn int32) {
	active := t.active / t.ticks
	t.ticks, t.active = 0, 0
	switch {
	case t.spares > 0 && (!slow || active-t.before > 0.75*float64(t.spares)):
		withdrawn, t.spares = t.spares, 0
		t.failed = min(t.failed+1, 4)
		t.rest = 2 << (2 * t.failed)
	case t.spares > 0:
		t.spares = min(2*t.spares, maxGrant)
	case t.rest > 0:
		t.rest--
	case slow:
		t.spares, t.before = 1, active
	}
	return withdrawn
}

// threadsAreScarce reports whether so many goroutines are in system calls or in C, each on a thread of
// its own, that no more should be started for work that blocks. Go ends a process at 10,000 threads.
func threadsAreScarce() bool {
	samples := []metrics.Sample{{Name: "/sched/goroutines/not-in-go:goroutines"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64() >= maxBlockedThreads
}

// ProcessIsIdle reports whether no goroutine but this one is running or ready to.
func ProcessIsIdle() bool { return fewerAreActive(1) }

// fewerAreActive reports whether fewer than n other goroutines run or are ready to.
func fewerAreActive(n int32) bool {
	// A processor that is looking for work counts as running, and starting this goroutine has just woken one.
	const looks = 64
	for range looks {
		if _, active := processorUse(); active < n {
			return true
		}
	}
	return false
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
