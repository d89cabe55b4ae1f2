package core

import (
	"time"
	"unsafe"

	"github.com/tarai/tarai/internal/atom"
	"github.com/tarai/tarai/internal/stdctx"
)

// A permit lets a worker elide a number of forks, of the functions that the worker has found to be
// fine-grained. This file has the protocol, and predict.go decides when a permit is granted. The permit's owner
// is the goroutine that owns the worker.
//
// A permit is active from its grant until another goroutine interrupts it or the owner revokes it. It may be
// linked to one open task, through which forks find it quickly. There are two invariants.
//
// First, once an abort of that task or of an ancestor has returned, the permit is not active. The owner links
// the permit to the task and to the task's tree, activates it, and then checks for abort. Abort sets its bit
// and then interrupts the permit of its task, and all the tree's permits if it advances the epoch. So either
// the owner sees the bit, or Abort sees an active permit. A standard cancel needs no interrupt: while the
// permit is active, its stopWord is the tree's cancel word, which each fork reads.
//
// Second, an active permit does not keep another worker idle for long. Usually the permit counts as work, and
// is announced as work is (see scheduler). A searching worker that finds nothing to steal then interrupts it. A
// timed permit is one that is granted although workers are idle, so a timer interrupts it instead. The timer
// clears timerSet and then interrupts, and the owner activates the permit and then reads timerSet. So either
// that interrupt comes after the activation, or the owner sets the timer again.
type permit struct {
	windows
	_ atom.CacheLine // other goroutines read the windows, and each elided fork writes forks

	forks    int32                     // how many more forks may be elided
	stopWord atom.Link[unsafe.Pointer] // inactiveWord, or a cancel word; forks are elided only while the word is nil

	idleSince       atom.Word // when the permit was interrupted for the sake of an idle worker; or zero
	timed, timerSet atom.Bool

	// Only the owner uses the fields below.
	task         *Task        // the task that the permit is linked to, or nil
	entry        *permitEntry // in task's tree
	timer        *time.Timer
	granted      int32  // the value of forks when elided forks were last counted
	used         bool   // a fork was elided since the permit became active
	grants       uint32 // how many times the permit has been granted
	backoffUntil uint64 // no grant is made until worker.forks reaches this
	grain
	predictor
	_ atom.CacheLine
}

// inactiveWord is the stopWord of a permit that is not active. The word is never nil, and is no context's
// cancel word. The padding keeps it off the cache lines of variables that change.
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

// interrupt makes the owner's next fork a published one. Any goroutine may call it, and p may be nil.
func (p *permit) interrupt() {
	if p.active() {
		p.stopWord.Store(inactiveWord)
	}
}

// interruptForIdleWorker is interrupt for the sake of a worker that has nothing to do. It records the time, so
// that the owner can tell how long that worker was kept idle.
func (p *permit) interruptForIdleWorker() {
	if p.active() {
		p.idleSince.Store(uint64(now()))
		p.stopWord.Store(inactiveWord)
	}
}

// maxTimedPermit is how long a timed permit may stay active, to the precision of Go's timers.
const maxTimedPermit = time.Millisecond

// grant lets t, which this goroutine owns, elide the given number of forks near this depth of the stack. They
// replace any forks that were left on p.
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
	// While the owner elides it neither pushes nor pops, so it would not answer a thief that asks for a private
	// deque.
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

// countElided adds the forks that were elided since its last call to w.forks. Owner only.
func (w *worker) countElided(p *permit) {
	left := max(p.forks, 0)
	if n := p.granted - left; n > 0 {
		p.granted, p.used = left, true
		w.forks += uint64(n)
		w.scheduler.counters.addMany(elided, int(n))
	}
}

// releasePermit is called when a job has ended. It revokes w's permit, unlinks it, stops its timer and forgets
// its predictions. Owner only.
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

// unlink drops p's references to its task, and so to all that the task's context refers to. If p is still
// active, only UseWorkersPermit can find it afterwards, and that checks for abort by itself. p may be nil.
// Owner only.
func (p *permit) unlink() {
	if p != nil && p.task != nil {
		p.unlinkTask()
	}
}

func (p *permit) unlinkTask() {
	p.task.permit.Store(nil)
	p.entry.permit.Store(nil)
	if word := p.task.env.tree.cancelWord; word != stdctx.NeverEnded() {
		p.stopWord.CompareAndSwap(word, stdctx.NeverEnded())
	}
	p.task, p.entry = nil, nil
}

// permitEntry is a node of a tree's list of linked permits. Entries are reused and never removed,
// so the list is as long as the most permits that were ever linked at once.
type permitEntry struct {
	permit atom.Pointer[permit]
	older  *permitEntry
}

// addPermit puts p on tr's list, so that interruptPermits reaches it.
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
