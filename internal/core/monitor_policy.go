package core

import (
	"time"

	"github.com/tarai/tarai/internal/goruntime"
)

// slotPolicy is what the monitor remembers between ticks.
type slotPolicy struct {
	interval      time.Duration
	procs         int32     // GOMAXPROCS at the last tick
	step          int32     // spares to add at the next tick, if processors are still idle
	forInactive   int32     // spares that were added although none was idle
	periodBegan   time.Time // when this slow period did; zero if none has
	periodsWaited int32     // slow periods since the last such spare
	trial         slotTrial
	steps         uint32 // in a recorded pool, profhook.Steps when began was set
}

// adjustLimit sets the pool's limit at a tick that found work waiting.
func (p *scheduler) adjustLimit(s *slotPolicy) {
	if p.recorded != 0 {
		p.adjustRecorded(s)
		return
	}
	procs, active := goruntime.ProcessorUse()
	s.procs = procs
	taken, limit := running(p.state.Load()), p.slots()

	if idle := procs - active; idle > 0 {
		// Two ticks in a row are needed: a collection can idle a processor briefly.
		if taken >= limit {
			limit = max(limit, taken+s.step)
			s.step = min(max(2*s.step, idle), maxSlotStep)
		}
		s.interval = minMonitorInterval
	} else {
		s.step, s.interval = 0, min(2*s.interval, maxMonitorInterval)
		if idle < 0 {
			limit -= (limit - procs + 1) / 2
		}
	}

	s.trial.observe(active)
	if first := s.periodBegan.IsZero(); first || time.Since(s.periodBegan) >= slowPeriod {
		if !first {
			s.endPeriod(taken, p.monitor.activeWorkers.Load(), active)
			// In a crowd, workers are slow because they wait for a processor.
			limit -= s.trial.endPeriod(p.monitor.activity.Load() < maxActivity*taken && active < 4*procs+s.trial.slots)
		}
		s.periodBegan = time.Now()
		p.startPeriod()
	}
	limit = min(max(limit, procs+max(s.forInactive, s.trial.slots)), procs+maxExtraSlots)
	if limit > taken && (p.deep.keeping.Load() >= maxKeepingWaiters || p.keyWaits.holding.Load() > 0 || goruntime.ThreadsAreScarce()) {
		limit, s.step = max(taken, procs), 0
	}
	for m := &p.monitor; m.mostExtraSlots < limit-procs; m.mostExtraSlots++ {
		p.counters.add(spares)
	}
	p.limit.Store(limit)
}

func (p *scheduler) startPeriod() {
	p.monitor.activeWorkers.Store(0)
	p.monitor.activity.Store(0)
	p.monitor.period.Inc()
	p.stealList.scan(p.stealList.front.Load(), nil, func(w *worker) bool {
		w.deque.Ask() // forks on a private stack show no life
		return false
	})
}

// endPeriod decides on a spare for workers that showed no life while the processors
// were busy. They may be blocked, or in long leaves. If they alone would account for
// all the active goroutines, long leaves are likely, and each spare comes later than the last.
func (s *slotPolicy) endPeriod(taken, live, active int32) {
	s.forInactive = max(0, min(s.forInactive, taken-live))
	if live >= s.procs {
		return
	}
	if s.periodsWaited++; taken != active || s.periodsWaited > 4*s.forInactive*s.forInactive {
		s.forInactive, s.periodsWaited = max(s.forInactive, taken-s.procs+1), 0
	}
}

// slotTrial is spares for workers that do get on, but slowly, while the processors are busy.
// No count tells whether their tasks sleep or compute, so it adds some and looks: spares
// that compute make more goroutines active.
type slotTrial struct {
	slots         int32
	activeBefore  float64 // the mean of active goroutines in the period before there were any
	periodsToSkip int32   // slow periods until the next trial
	failures      int32   // how many have

	samples, active float64 // sums over this period
}

func (t *slotTrial) observe(active int32) {
	t.samples, t.active = t.samples+1, t.active+float64(active)
}

// endPeriod adds spares, or returns how many it withdraws.
func (t *slotTrial) endPeriod(slow bool) (withdrawn int32) {
	active := t.active / t.samples
	t.samples, t.active = 0, 0
	switch {
	case t.slots > 0 && (!slow || active-t.activeBefore > 0.75*float64(t.slots)):
		withdrawn, t.slots = t.slots, 0
		t.failures = min(t.failures+1, 4)
		t.periodsToSkip = 2 << (2 * t.failures)
	case t.slots > 0:
		t.slots = min(2*t.slots, maxSlotStep)
	case t.periodsToSkip > 0:
		t.periodsToSkip--
	case slow:
		t.slots, t.activeBefore = 1, active
	}
	return withdrawn
}
