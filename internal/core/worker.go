package core

import (
	"github.com/tarai/tarai/internal/atom"
	"github.com/tarai/tarai/internal/deque"
	"github.com/tarai/tarai/internal/goid"
	"github.com/tarai/tarai/internal/goruntime"
)

// worker is the state that a goroutine needs in order to fork. One goroutine owns it
// at a time; it is handed on through pool.idle.
type worker struct {
	_ atom.CacheLine // at the other end, fields that seldom change do as well
	cellArray
	deque    deque.Deque
	branches branchStack

	owner     atom.Uintptr // the owning goroutine, with pool.recorded; or zero
	scheduler *scheduler   // constant

	futures   futureQueue
	listed    atom.Bool // on the board, or about to be
	slotState atom.Word // see slot.go
	host      atom.Link[Task]
	permit    atom.Link[permit] // nil until it has made a few forks
	registration
	gauge stackGauge
	timeSlice
	tokenState

	// The owner's alone.
	holdsSlot     bool   // it was given a place in pool
	searching     bool   // it is counted as searching
	jobs          uint32 // how many it has taken
	stolenCells   uint32 // how many of its cells were stolen
	monitorPeriod int32  // the monitor's beat when it last showed life
	activityLeft  int32  // how many more signs of life the monitor wants in this beat
	extraStacks   int32  // how many goroutines wait in OnNewStack with it
	labels        *env   // whose pprof labels the goroutine has; nil if unknown
	caller        *Task  // the task that it was hired from
	stolenOperand cell   // the cell of the job that it is about to run
	forks         uint64 // the operands of its published forks that have ended, and its elided forks
	guard         Guard  // covers the work that it is running; that work's thieves read it too

	recordedPermit *RecordedPermit // the last that the profiler granted to one of its tasks
}

func (w *worker) init(p *scheduler) {
	w.scheduler = p
	w.cellArray.init()
	w.deque.Init()
}

// GoroutineID identifies this goroutine.
func GoroutineID() uintptr { return goid.Get() }

// isOwner reports whether this goroutine owns w.
func (w *worker) isOwner() bool { return w.owner.Load()&^recordedOwner == goid.Get() }

// ownedWorker returns t's worker if this goroutine owns it, and otherwise nil.
func (t *Task) ownedWorker() *worker {
	if w := t.worker; w != nil && w.isOwner() {
		return w
	}
	return nil
}

// attach makes this goroutine w's owner. When it waits, it lends host's place too.
// Under a shared limit, it may first wait for a token.
func (w *worker) attach(host *Task, seated bool) {
	w.holdsSlot = seated
	w.scheduler.detector.addActive()
	if host != nil {
		w.caller, w.guard = host, host.guard()
		w.resetGauge(host)
		// A place in a pool with no limit is not worth lending, however deep Runs nest.
		if outer := host.ownedWorker(); outer != nil && outer.scheduler.limit.Load() == unlimited {
			host = outer.host.Load()
		}
		w.host.Store(host)
	}
	if seated {
		w.slotState.Add(hasSlot)
	}
	me := GoroutineID()
	if w.shadowed = workerOf(me); w.shadowed != nil && w.scheduler.recorded != 0 {
		w.shadowed.releasePermit() // the recorded program may fork on that worker's context
	}
	w.owner.Store(me | w.scheduler.recorded)
	w.register(me)
	if anySharedLimit.Load() {
		w.beginSharing()
	}
}

// detach undoes hire, and gives up w's place. The stack is empty.
func (w *worker) detach(from *env) {
	p := w.scheduler
	var amount uint64
	if w.holdsSlot {
		amount = oneRunning
	}
	if w.searching {
		amount += oneSearching
	}
	w.cancelHandoffs(hasSlot)
	if w.caller != nil {
		w.caller, w.guard = nil, nil
		w.host.Store(nil)
	}
	w.releasePermit()
	w.unregister()
	w.deque.MakePublic()
	w.shrink()
	w.searching, w.labels = false, nil
	w.beginAt(nil)
	w.endSharing()
	w.owner.Store(0)
	p.putWorker(w)
	if amount != 0 {
		p.release(amount, from)
	}
	p.detector.removeActive()
}

// announce follows the publication of work, and a barrier, by w's owner.
func (w *worker) announce(from *env) {
	p := w.scheduler
	if !w.listed.Load() {
		p.stealList.add(w)
	}
	w.noteActivity()
	if searching(p.state.Load()) == 0 {
		p.notify(from)
	}
}

// runWorker is the life of a worker that was started by pool.spawn.
func (p *scheduler) runWorker(j *Job, host *Task, from *env) {
	if j == nil && running(p.state.Load()) <= 1 && !p.hasWork() { // the call was a short one
		p.release(oneRunning+oneSearching, from)
		p.detector.removeActive()
		return
	}
	w := p.getWorker()
	w.searching, w.labels = j == nil, from
	w.attach(host, true)
	p.detector.removeActive()             // it now counts as w's owner
	defer func() { w.detach(w.labels) }() // a job may end the goroutine
	if j == nil {
		j = w.findJob(0)
	}
	if j != nil {
		goruntime.GrowStack[goruntime.Stack4KB]()
	}
	for j != nil {
		if w.position != nil && w.position.depth <= maxGrownStacks {
			goruntime.GrowStack[goruntime.Stack32KB]()
		}
		w.noteActivity()
		w.adoptLabels(j.env)
		w.checkpoint(&j.Task)
		j.runOutermost(w, false)
		w.endJob()
		w.cancelHandoffs(0)
		w.releasePermit()
		w.deque.MakePublic()
		// A goroutine that the job woke is queued on this processor, so searching would delay it.
		if j.state.Load()&hasWaiter != 0 {
			j = w.findJob(searchRounds)
		} else {
			j = w.findJob(0)
		}
	}
}

// maxGrownStacks bounds how many goroutines of a chain of joiners get a large stack in advance.
const maxGrownStacks = 256

// findJob returns a claimed job, or nil if the worker should retire.
func (w *worker) findJob(round int) *Job {
	p := w.scheduler
	for ; round <= searchRounds && !p.oversubscribed(); round++ {
		// With nobody else running, there is nothing to wait for.
		if round > 0 && running(p.state.Load()) <= 1 {
			round = searchRounds
		}
		j, y := w.takeWork(round == searchRounds)
		if y != nil {
			y.resume()
			return nil
		}
		if j != nil {
			if w.searching {
				w.searching = false
				p.release(oneSearching, w.labels)
			}
			return j
		}
		if !w.searching {
			w.searching = true
			p.state.Add(oneSearching)
		}
		if round < searchRounds {
			spinBriefly()
		}
	}
	return nil
}

// takeWork claims one job, or a yielder that is to have w's place.
func (w *worker) takeWork(force bool) (j *Job, y *yielder) {
	p := w.scheduler
	if y = p.yielders.claimUrgent(); y != nil {
		return nil, y
	}
	var s stealPass
	j, hidden := w.takeNonSpeculative(&s, force)
	if j == nil {
		j, y = w.takeLeftmost(&s)
	}
	if j == nil && y == nil {
		y = p.ready.claimOldest()
	}
	if s.finish(p, w.labels); j == nil && y == nil && hidden {
		p.stealList.visit(0, func(victim *worker) bool {
			if p := victim.permit.Load(); p.countsAsWork() {
				p.interruptForIdleWorker()
			}
			return false
		})
	}
	return j, y
}

// takeNonSpeculative claims a future or a certain operand, from w's own queue by preference. Now and then it looks elsewhere
// first, so that an endless chain of futures starves nobody. It also reports whether a permit may be hiding work.
func (w *worker) takeNonSpeculative(s *stealPass, force bool) (j *Job, hidden bool) {
	if w.jobs++; w.jobs%61 != 0 {
		if j = w.futures.claimOldest(); j != nil {
			return j, false
		}
	}
	w.scheduler.stealList.visit(w.jobs, func(victim *worker) bool {
		hidden = hidden || victim.permit.Load().countsAsWork()
		if o, found := s.visit(victim, force); found {
			j = w.beginStolen(o)
		} else if j = victim.futures.claimOldest(); j != nil && victim != w && j.state.Load()&internalJob == 0 {
			w.scheduler.counters.add(stolen)
		}
		return j != nil
	})
	return j, hidden
}
