package core

import (
	"github.com/tarai/tarai/internal/atom"
	"github.com/tarai/tarai/internal/deque"
	"github.com/tarai/tarai/internal/goid"
)

// A worker is the state that a goroutine needs in order to fork. One goroutine, its owner, uses it at a time:
// attach makes a goroutine the owner, and detach returns the worker to its scheduler for reuse.
//
// The owner may be a goroutine that the scheduler started (see worker_loop.go), the goroutine that began a
// top-level call, or any other goroutine that forks under one of the scheduler's tasks.
type worker struct {
	_ atom.CacheLine // padding; at the other end, fields that seldom change do the same job
	cellArray
	deque    deque.Deque
	branches branchStack

	owner     atom.Uintptr // the owning goroutine, ORed with scheduler.recorded; or zero
	scheduler *scheduler   // constant

	futures   futureQueue
	listed    atom.Bool         // it is on the steal list, or about to be
	slotState atom.Word         // see slot.go
	host      atom.Link[Task]   // a task whose slot is released together with this worker's; see attach
	permit    atom.Link[permit] // nil until the worker has made a few forks
	registration
	gauge stackGauge
	timeSlice
	tokenState

	// Only the owner uses these.
	holdsSlot      bool   // it was given a slot in its scheduler
	searching      bool   // it is counted as searching in scheduler.state
	jobs           uint32 // how often it has tried to take a job
	stolenCells    uint32 // how many of its cells were stolen
	monitorPeriod  int32  // the monitor's period at its last heartbeat
	heartbeatsLeft int32  // how many more heartbeats the monitor counts in that period
	extraStacks    int32  // how many goroutines wait in OnNewStack for its current owner
	labels         *env   // the env whose pprof labels the goroutine has; nil if unknown
	caller         *Task  // the host that was passed to attach
	stolenOperand  cell   // the cell whose job it is about to run
	forks          uint64 // counts its elided forks, and the ended operands of its published forks
	guard          Guard  // of the work that it is running; thieves of that work read it too

	recordedPermit *RecordedPermit // the last one that the profiler granted to one of its tasks
}

func (w *worker) init(s *scheduler) {
	w.scheduler = s
	w.cellArray.init()
	w.deque.Init()
}

// GoroutineID identifies the calling goroutine among those that are alive.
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

// attach makes this goroutine w's owner. withSlot says that the caller counts a slot for w in the scheduler's
// state. Under a shared limit, attach may wait for a token.
//
// host, which may be nil, is the task on whose behalf w works, such as the caller of a nested Run. Whenever w
// releases its slot to wait, host's slot is released too.
func (w *worker) attach(host *Task, withSlot bool) {
	w.holdsSlot = withSlot
	w.scheduler.detector.addActive()
	if host != nil {
		w.caller, w.guard = host, host.guard()
		w.resetGauge(host)
		// Releasing a slot of a scheduler that has no limit frees nothing. Skipping that scheduler keeps the
		// chain of hosts short, however deeply Runs nest.
		if outer := host.ownedWorker(); outer != nil && outer.scheduler.limit.Load() == unlimited {
			host = outer.host.Load()
		}
		w.host.Store(host)
	}
	if withSlot {
		w.slotState.Add(hasSlot)
	}
	me := GoroutineID()
	w.shadowed = workerOf(me)
	if w.shadowed != nil && w.scheduler.recorded != 0 {
		w.shadowed.releasePermit() // the recorded program may fork on that worker's context
	}
	w.owner.Store(me | w.scheduler.recorded)
	w.register(me)
	if anySharedLimit.Load() {
		w.beginSharing()
	}
}

// detach undoes attach, and frees w's slot. w's deque must be empty.
func (w *worker) detach(from *env) {
	s := w.scheduler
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
	s.putWorker(w)
	if amount != 0 {
		s.release(amount, from)
	}
	s.detector.removeActive()
}

// announce makes sure that a worker comes for the work that w's owner has just published. The owner must have
// run a memory barrier since publishing it.
func (w *worker) announce(from *env) {
	s := w.scheduler
	if !w.listed.Load() {
		s.stealList.add(w)
	}
	w.heartbeat()
	if searching(s.state.Load()) == 0 {
		s.notify(from)
	}
}
