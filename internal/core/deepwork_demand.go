package core

import (
	"slices"

	"github.com/tarai/tarai/internal/lockfree"
)

// A joined job is undecided until it is needed or kept. A task is required if the serial program is sure
// to run it: either it is not undecided and its parent, if any, is required, or a required task reads it.
// Nothing undoes that, so the required bit caches it.
//
// A goroutine that waits for its task to become required must not miss the change. It registers with the pool
// of each job whose change would matter, sets that job's awaited bit, and then reads the job's state and readers.
// Whoever needs, keeps or reads a job does so first, and then reads the bit and the pool's waiters. So either
// the waiter sees the change, or it is woken.

func undecided(state uint64) bool { return state&(joined|needed|committed) == joined }

// mark sets a bit that may make t required, and wakes the goroutines that wait for that. It returns the state before.
func (t *Task) mark(bit uint64) uint64 {
	state := t.state.Or(bit)
	if state&(hasDeepWaiter|bit) == hasDeepWaiter {
		t.wakeDeepWaiters()
	}
	return state
}

func (t *Task) wakeDeepWaiters() {
	for waiter := range t.env.scheduler.deep.waiters.All {
		wakeUp(waiter.wake)
	}
}

// addReader records that reader waits for the job or computation t, until the entry that it returns,
// if any, is removed. A nil reader is a goroutine outside every task.
func (t *Task) addReader(reader *Task) *lockfree.SetEntry[Task] {
	mustList := reader != nil && reader.env.tree.inComputation // for the search for cycles
	switch parent := t.parent.Load(); {
	case parent == nil:
	case parent == reader:
		if t.state.Load()&joined != 0 {
			t.need()
		}
	case reader == nil || reader.state.Load()&demanded != 0:
		t.mark(demanded)
	default:
		mustList = true
	}
	if !mustList {
		return nil
	}
	entry := t.ensureDetails().readers.Add(reader)
	if t.state.Load()&hasDeepWaiter != 0 {
		t.wakeDeepWaiters()
	}
	return entry
}

// readers yields the tasks that wait for t. Outside computations, it leaves out t's parent and those that were known to be required.
func (t *Task) readers(yield func(*Task) bool) {
	if e := t.details.Load(); e != nil {
		e.readers.All(yield)
	}
}

// demand says whether a task is required and, if not, how much stack the work that led to it holds.
// That is the longest chain of goroutines, along parents and readers, since a task that is required.
type demand struct {
	isDemanded bool
	last       *worker // of the last goroutine of the chain; nil if there is none
	before     int64   // the bytes that the others hold
}

// extendTo extends d's chain to t.
func (d demand) extendTo(t *Task) demand {
	if !d.isDemanded && !t.isFlag && t.running() {
		if d.last != nil && d.last.owner.Load() != t.worker.owner.Load() {
			d.before += d.last.gauge.footprint()
		}
		d.last = t.worker
	}
	return d
}

// stack returns the bytes that d's chain holds, with the calling goroutine, which has so many in use.
func (d demand) stack(inUse int64) int64 {
	if d.last != nil && !d.last.isOwner() {
		inUse += d.last.gauge.footprint()
	}
	return d.before + inUse
}

// demandFor returns the demand for t. Unless waiter is nil, it is woken when that may have changed.
func demandFor(t *Task, waiter *deepWaiter) demand {
	for {
		search := demandSearch{waiter: waiter}
		if d := search.of(t); d.isDemanded || !search.stale {
			return d
		}
	}
}

type demandSearch struct {
	waiter *deepWaiter
	known  map[*Task]demand // nil until a reader is met, as only readers make paths meet
	stale  bool             // a task has proved required, after known may have said otherwise
}

func (s *demandSearch) of(t *Task) demand {
	d := demand{isDemanded: true}
	var path []*Task
	for ; t != nil && t.state.Load()&demanded == 0; t = t.parent.Load() {
		if known, ok := s.known[t]; ok {
			d = known
			break
		}
		path = append(path, t)
	}
	for _, t := range slices.Backward(path) {
		if d = s.ofChild(d, t); d.isDemanded {
			t.state.Or(demanded)
			s.stale = s.known != nil
		} else if s.known != nil {
			s.known[t] = d
		}
	}
	return d
}

// ofChild returns the demand for t, given that for its parent.
func (s *demandSearch) ofChild(d demand, t *Task) demand {
	state := t.state.Load()
	if s.waiter != nil && state&(claimed|committed) == claimed && (!d.isDemanded || undecided(state)) {
		s.waiter.register(t.env.scheduler)
		state = t.state.Or(hasDeepWaiter)
	}
	if state&demanded != 0 || d.isDemanded && !undecided(state) {
		return demand{isDemanded: true}
	}
	d.isDemanded = false
	d = d.extendTo(t)
	for reader := range t.readers {
		if s.known == nil {
			s.known = make(map[*Task]demand)
		}
		s.known[t] = d // its reader may be under it
		switch other := s.of(reader).extendTo(t); {
		case other.isDemanded:
			return other
		case other.before > d.before:
			d = other
		}
	}
	return d
}
