package core

import (
	"slices"

	"github.com/tarai/tarai/internal/lockfree"
)

// Demand.
//
// A joined job is undecided until it is needed or committed. A task is demanded if the serial program is sure
// to run it. That is so in two cases:
//
//   - The task is not undecided, and its parent, if it has one, is demanded.
//   - A demanded task reads it.
//
// A demanded task stays so, and the demanded bit caches that. The bit is set lazily, by demandFor.
//
// A goroutine that waits for its task to become demanded must not miss the change. For each job whose change
// would matter, the waiter registers with the job's scheduler, sets the job's hasDeepWaiter bit, and then
// reads the job's state and readers. A goroutine that needs, commits or reads a job makes its change first,
// and then reads that bit and the scheduler's waiters. So either the waiter sees the change, or it is woken.

func undecided(state uint64) bool { return state&(joined|needed|committed) == joined }

// mark sets bits that may make t demanded, and wakes the goroutines that wait for that. It returns the
// previous state.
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

// addReader records that reader waits for t, which is a job or a computation. A nil reader stands for a
// goroutine outside every task. If addReader returns an entry, the caller must remove it when the wait ends.
func (t *Task) addReader(reader *Task) *lockfree.SetEntry[Task] {
	mustList := reader != nil && reader.env.tree.inComputation // the search for cycles follows readers too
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

// readers yields the tasks that wait for t. Except for tasks in a computation, it leaves out t's parent, and
// readers that were known to be demanded.
func (t *Task) readers(yield func(*Task) bool) {
	if e := t.details.Load(); e != nil {
		e.readers.All(yield)
	}
}

// A demand says whether a task is demanded. If it is not, the demand also says how much stack the work that
// led to the task holds. That is the stack of the longest chain of goroutines that leads from a demanded task
// to this one, along the links from parents and from readers.
type demand struct {
	isDemanded bool
	last       *worker // the worker of the chain's last goroutine; nil if the chain is empty
	before     int64   // the bytes that the chain's other goroutines hold
}

// extendTo returns d with its chain extended to the goroutine that is running t.
func (d demand) extendTo(t *Task) demand {
	if !d.isDemanded && !t.isFlag && t.running() {
		if d.last != nil && d.last.owner.Load() != t.worker.owner.Load() {
			d.before += d.last.gauge.footprint()
		}
		d.last = t.worker
	}
	return d
}

// stack returns the bytes that d's chain holds, including the calling goroutine, which has inUse bytes in
// use.
func (d demand) stack(inUse int64) int64 {
	if d.last != nil && !d.last.isOwner() {
		inUse += d.last.gauge.footprint()
	}
	return d.before + inUse
}

// demandFor returns the demand for t. If waiter is not nil, it is woken when the answer may have changed.
func demandFor(t *Task, waiter *deepWaiter) demand {
	for {
		search := demandSearch{waiter: waiter}
		if d := search.of(t); d.isDemanded || !search.stale {
			return d
		}
	}
}

// A demandSearch is one walk over a task's ancestors and their readers.
type demandSearch struct {
	waiter *deepWaiter
	known  map[*Task]demand // the results so far; nil until a reader is met, as only readers make paths meet
	stale  bool             // a task has proved to be demanded, so an entry of known may be wrong
}

// of returns the demand for t. It climbs to the nearest ancestor whose demand is known, and works back down.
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
		d = s.ofChild(d, t)
		if d.isDemanded {
			t.state.Or(demanded)
			s.stale = s.known != nil
		} else if s.known != nil {
			s.known[t] = d
		}
	}
	return d
}

// ofChild returns the demand for t, given the demand d for its parent.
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
		s.known[t] = d // ends the recursion if the reader is a descendant of t
		switch other := s.of(reader).extendTo(t); {
		case other.isDemanded:
			return other
		case other.before > d.before:
			d = other
		}
	}
	return d
}
