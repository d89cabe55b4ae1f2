package core

import (
	"time"
	"unsafe"

	"github.com/tarai/tarai/internal/atom"
	"github.com/tarai/tarai/internal/stdctx"
)

// permit lets a worker elide a number of forks, at the sites that it has found to be dense. This file
// has the protocol, and predict.go decides when a permit is granted.
//
// A permit is active from grant until somebody interrupts it or the owner revokes it. It may be linked to one
// open task, through which forks find it quickly. There are two invariants.
//
// Once an abort of that task, or of one above it, has returned, the permit is not active. The owner
// links the permit to the task and to the task's tree, activates it, and then checks for abort. Abort
// sets its bit, and then interrupts the permit of its task, and all the tree's permits if it advances the
// epoch. So either the owner sees the bit, or Abort sees an active permit. A standard cancel needs
// no interrupt: while the permit is active its alarm is the tree's, which each fork reads.
//
// An active permit does not keep a worker idle for long. Usually it counts as work, and is announced as
// work is (see pool). The searcher who comes for it, and finds nothing to steal, interrupts it. A timed
// permit is granted although workers are idle, and so a timer interrupts it instead. The timer clears
// timerSet and then interrupts; the owner activates the permit and then reads timerSet.
type permit struct {
	windows
	_ atom.CacheLine // other goroutines read the windows, and each elided fork writes forks

	forks    int32 // how many more may be elided
	stopWord atom.Link[unsafe.Pointer]

	idleSince       atom.Word // the clock when it was interrupted for an idle worker; or zero
	timed, timerSet atom.Bool

	// The owner's alone.
	task         *Task
	entry        *permitEntry // in task's tree
	timer        *time.Timer
	granted      int32  // forks, when it was last counted
	used         bool   // a fork was elided since the permit became active
	grants       uint32 // how many there have been
	backoffUntil uint64 // Worker.forks before which none is made
	grain
	predictor
	_ atom.CacheLine
}

// inactiveWord is the cancel word of a permit that is not active. It is never nil, and differs from that of any context.
// The padding keeps it off the cache lines of variables that change.
var inactiveWord = &(&struct {
	_    atom.CacheLine
	word unsafe.Pointer
	_    atom.CacheLine
}{word: unsafe.Pointer(new(int))}).word

func newPermit() *permit {
	p := new(permit)
	p.stopWord.Init(inactiveWord)
	return p
}

func (p *permit) active() bool { return p != nil && p.stopWord.Load() != inactiveWord }

// countsAsWork reports whether a worker that has nothing to do should interrupt p.
func (p *permit) countsAsWork() bool { return p.active() && !p.timed.Load() }

// valid reports whether p is active and not used up.
func (p *permit) valid() bool { return p.active() && p.forks > 0 }

func (p *permit) interrupt() {
	if p.active() {
		p.stopWord.Store(inactiveWord)
	}
}

// interruptForIdleWorker also notes when the worker began to go without.
func (p *permit) interruptForIdleWorker() {
	if p.active() {
		p.idleSince.Store(uint64(now()))
		p.stopWord.Store(inactiveWord)
	}
}

// maxTimedPermit is how long a timed permit may stay active, as nearly as timers allow.
const maxTimedPermit = time.Millisecond

// grant lets t, which this goroutine owns, elide so many forks near depth, in place of any that were left.
func (w *worker) grant(p *permit, t *Task, depth uintptr, forks int32, timed bool) {
	p.grants++
	p.granted, p.grantDepth, p.publishedDepth = forks, depth, depth
	p.forks = forks
	p.placeWindows(w.owner.Load())
	if p.task == t && p.active() && p.timed.Load() == timed {
		return
	}
	if p.task != t {
		p.unlink()
		p.task, p.entry = t, t.env.tree.addPermit(p)
		t.permit.Store(p)
	}
	w.reviewPrediction(p)
	if p.timed.Load() != timed {
		p.timed.Store(timed)
	}
	p.stopWord.Store(t.env.tree.cancelWord)
	// An owner who elides would not answer a thief's request for a private stack.
	w.deque.MakePublic()
	w.deque.DelayPrivate()
	if timed {
		p.setTimer()
	} else {
		w.announce(t.env)
	}
	if t.Check() != nil {
		p.interrupt()
	}
}

func (p *permit) setTimer() {
	switch {
	case !p.timerSet.CompareAndSwap(false, true):
	case p.timer != nil:
		p.timer.Reset(maxTimedPermit)
	default:
		p.timer = time.AfterFunc(maxTimedPermit, p.timerFired)
	}
}

func (p *permit) timerFired() {
	if p.timerSet.Store(false); p.timed.Load() {
		p.interruptForIdleWorker()
	}
}

// revoke ends the permit. Its elided forks must have been counted. Owner only.
func (w *worker) revoke(p *permit) {
	p.interrupt()
	w.reviewPrediction(p)
	p.granted, p.kind = 0, noPrediction
	p.forks = 0
}

// countElided adds the forks that were elided since the last call to w's. Owner only.
func (w *worker) countElided(p *permit) {
	left := max(p.forks, 0)
	if n := p.granted - left; n > 0 {
		p.granted, p.used = left, true
		w.forks += uint64(n)
		w.scheduler.counters.addMany(elided, int(n))
	}
}

// releasePermit leaves nothing of the permit behind when a job has ended. Owner only.
func (w *worker) releasePermit() {
	if p := w.permit.Load(); p != nil {
		w.countElided(p)
		w.revoke(p)
		p.unlink()
		if p.timer != nil && p.timer.Stop() {
			p.timerSet.Store(false)
		}
		p.timer = nil
		p.predictor = predictor{}
	}
}

// unlink lets go of p's task and all that its context refers to. If p is active, that leaves it to
// UseWorkersPermit, which checks for abort by itself. Owner only.
func (p *permit) unlink() {
	if p != nil && p.task != nil {
		p.unlinkTask()
	}
}

func (p *permit) unlinkTask() {
	p.task.permit.Store(nil)
	p.entry.permit.Store(nil)
	if alarm := p.task.env.tree.cancelWord; alarm != stdctx.NeverEnded() {
		p.stopWord.CompareAndSwap(alarm, stdctx.NeverEnded())
	}
	p.task, p.entry = nil, nil
}

// permitEntry is a node of a tree's list of linked permits. Entries are reused and never removed,
// so the list is as long as the most permits that were ever linked at once.
type permitEntry struct {
	permit atom.Pointer[permit]
	older  *permitEntry
}

func (tr *abortTree) addPermit(p *permit) *permitEntry {
	for e := tr.permits.Load(); e != nil; e = e.older {
		if e.permit.Load() == nil && e.permit.CompareAndSwap(nil, p) {
			return e
		}
	}
	e := new(permitEntry)
	e.permit.Store(p)
	for e.older = tr.permits.Load(); !tr.permits.CompareAndSwap(e.older, e); {
		e.older = tr.permits.Load()
	}
	return e
}

func (tr *abortTree) interruptPermits() {
	for e := tr.permits.Load(); e != nil; e = e.older {
		e.permit.Load().interrupt()
	}
}
