package core

import (
	"time"

	"github.com/tarai/tarai/internal/goruntime"
)

// A slotPolicy is what the monitor remembers between its samples.
//
// Go does not say whether a given goroutine is blocked. It only counts the active goroutines of the whole
// process: those that are running or ready to run. So the monitor has three rules for adding slots, from the
// surest evidence to the weakest:
//
//   - If a processor is idle although all slots are taken and work is waiting, some workers are blocked. The
//     monitor adds slots at every sample, twice as many each time.
//   - If the processors are busy, perhaps with other goroutines, but workers have sent no heartbeat for a
//     whole period, those workers may be blocked. The monitor adds one slot in a period (see endPeriod).
//   - If the processors are busy and the workers send heartbeats, but few, their tasks may be sleeping. The
//     monitor tries some slots and watches the effect (see slotTrial).
//
// While more goroutines are active than there are processors, each sample removes half of the extra slots,
// but not those of the last two rules.
type slotPolicy struct {
	interval      time.Duration // until the next sample
	procs         int32         // GOMAXPROCS at the last sample
	step          int32         // the slots to add at the next sample, if a processor is still idle
	forSilent     int32         // the extra slots for workers that send no heartbeat
	periodBegan   time.Time     // zero before the first period
	periodsWaited int32         // the periods since forSilent last grew
	trial         slotTrial
	steps         uint32 // in a recorded scheduler, profhook.Steps when periodBegan was set
}

// adjustLimit takes a sample and sets the scheduler's limit. It is called only while work is waiting.
func (s *scheduler) adjustLimit(policy *slotPolicy) {
	if s.recorded != 0 {
		s.adjustRecorded(policy)
		return
	}
	procs, active := goruntime.ProcessorUse()
	policy.procs = procs
	taken, limit := running(s.state.Load()), s.slots()

	if idle := procs - active; idle > 0 {
		// The first such sample adds nothing, as step is zero. A garbage collection can idle a processor
		// briefly.
		if taken >= limit {
			limit = max(limit, taken+policy.step)
			policy.step = min(max(2*policy.step, idle), maxSlotStep)
		}
		policy.interval = minMonitorInterval
	} else {
		policy.step, policy.interval = 0, min(2*policy.interval, maxMonitorInterval)
		if idle < 0 {
			limit -= (limit - procs + 1) / 2
		}
	}

	policy.trial.observe(active)
	if first := policy.periodBegan.IsZero(); first || time.Since(policy.periodBegan) >= slowPeriod {
		if !first {
			policy.endPeriod(taken, s.monitor.liveWorkers.Load(), active)
			// With very many goroutines active, workers are slow only because they wait for a processor.
			slow := s.monitor.heartbeats.Load() < maxHeartbeats*taken && active < 4*procs+policy.trial.slots
			limit -= policy.trial.endPeriod(slow)
		}
		policy.periodBegan = time.Now()
		s.startPeriod()
	}
	limit = min(max(limit, procs+max(policy.forSilent, policy.trial.slots)), procs+maxExtraSlots)
	if limit > taken && (s.waitersHoldSlots() || goruntime.ThreadsAreScarce()) {
		limit, policy.step = max(taken, procs), 0
	}
	for m := &s.monitor; m.mostExtraSlots < limit-procs; m.mostExtraSlots++ {
		s.counters.add(extraWorkers)
	}
	s.limit.Store(limit)
}

// startPeriod resets the counts of heartbeats.
func (s *scheduler) startPeriod() {
	s.monitor.liveWorkers.Store(0)
	s.monitor.heartbeats.Store(0)
	s.monitor.period.Inc()
	s.stealList.scan(s.stealList.front.Load(), nil, func(w *worker) bool {
		w.deque.Ask() // forks on a private deque send no heartbeat
		return false
	})
}

// endPeriod decides whether to add a slot for workers that sent no heartbeat while the processors were busy.
// Such workers may be blocked, or in long leaves. If just as many goroutines are active as slots are taken,
// long leaves are likely, so the monitor waits longer before each further slot.
func (policy *slotPolicy) endPeriod(taken, liveWorkers, active int32) {
	policy.forSilent = max(0, min(policy.forSilent, taken-liveWorkers))
	if liveWorkers >= policy.procs {
		return
	}
	policy.periodsWaited++
	if taken != active || policy.periodsWaited > 4*policy.forSilent*policy.forSilent {
		policy.forSilent, policy.periodsWaited = max(policy.forSilent, taken-policy.procs+1), 0
	}
}

// A slotTrial adds slots for workers that make progress, but slowly, while the processors are busy. No count
// shows whether their tasks sleep or compute. So the trial adds slots and watches the number of active
// goroutines, which rises with each slot if the tasks compute. If it rises, or the workers stop being slow,
// the trial withdraws its slots, and waits longer before the next attempt. Otherwise it doubles them in each
// period.
type slotTrial struct {
	slots         int32   // zero between trials
	activeBefore  float64 // the mean number of active goroutines in the period before the trial
	periodsToSkip int32   // before the next trial
	failures      int32   // how many trials have been withdrawn, up to a bound

	samples, active float64 // the number of samples in this period, and the sum of their active goroutines
}

func (t *slotTrial) observe(active int32) {
	t.samples, t.active = t.samples+1, t.active+float64(active)
}

// endPeriod starts, extends or ends the trial. slow says whether workers sent few heartbeats in the period.
// It returns the number of slots that it withdraws.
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
