package core

import (
	"time"
	"unsafe"

	"github.com/tarai/tarai/internal/atom"
)

// permit lets a worker elide a number of forks, at the sites that it has found to be dense. This file
// has the protocol, and guess.go decides when a permit is granted.
//
// A permit is active from grant until somebody interrupts it or the owner revokes it. It is linked to one
// task, through which forks find it quickly. There are two invariants.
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
//
// Goroutines that share the task's context may all use its permit, and so lose each other's updates
// of forks. That changes only how many are elided.
type permit struct {
	_     atom.CacheLine
	forks atom.Relaxed // how many more may be elided; a race can take it below zero
	alarm atom.Link[unsafe.Pointer]
	sites [maxSites]atom.Relaxed // a hash table; zero marks an empty slot

	starvedAt       atom.Word // the clock when it was interrupted for an idle worker; or zero
	timed, timerSet atom.Bool

	// The owner's alone.
	task     *Task
	entry    *permitEntry // in task's tree
	timer    *time.Timer
	granted  int // forks, when it was last counted
	hasSites bool
	used     bool    // a fork was elided since the permit became active
	grants   uint32  // how many there have been
	stack    uintptr // the goroutine's stack in use at the last published fork
	grain
	guesses
	_ atom.CacheLine
}

const (
	maxSites  = 64
	siteShift = 5 // functions start at multiples of 32 bytes, or of 16
	maxProbes = 4
)

// inactive is the alarm of a permit that is not active.
var inactive alarm = &fixed.inactive

// noPermit marks a task that is never linked to a permit.
var noPermit = newPermit()

func newPermit() *permit {
	p := new(permit)
	p.alarm.Init(inactive)
	return p
}

func (p *permit) active() bool { return p != nil && p.alarm.Load() != inactive }

// countsAsWork reports whether a worker that has nothing to do should interrupt p.
func (p *permit) countsAsWork() bool { return p.active() && !p.timed.Load() }

// valid reports whether p is active and not used up.
func (p *permit) valid() bool { return p.active() && int(p.forks.Load()) > 0 }

// slotOf returns the slot that has site, or else the one that it should go to.
func (p *permit) slotOf(site Site) *atom.Relaxed {
	for i := range Site(maxProbes) {
		slot := &p.sites[(site>>siteShift+i)%maxSites]
		if found := slot.Load(); found == site || found == 0 {
			return slot
		}
	}
	return &p.sites[site>>siteShift%maxSites]
}

func (p *permit) covers(site Site) bool { return p.slotOf(site).Load() == site }

// cover adds site to p's. Owner only.
func (p *permit) cover(site Site) {
	p.slotOf(site).Store(site)
	p.hasSites = true
}

// uncoverAll removes all of p's sites. Owner only.
func (p *permit) uncoverAll() {
	for i := range p.sites {
		p.sites[i].Store(0)
	}
	p.hasSites = false
}

func (p *permit) interrupt() {
	if p.active() {
		p.alarm.Store(inactive)
	}
}

// interruptForIdleWorker also notes when the worker began to go without.
func (p *permit) interruptForIdleWorker() {
	if p.active() {
		p.starvedAt.Store(uint64(now()))
		p.alarm.Store(inactive)
	}
}

// maxTimedPermit is how long a timed permit may stay active.
const maxTimedPermit = time.Millisecond

// grant lets t, which this goroutine owns, elide so many forks in place of any that were left.
func (w *Worker) grant(p *permit, t *Task, forks int, timed bool) {
	p.grants++
	p.granted = forks
	p.forks.Store(uintptr(forks))
	if p.task == t && p.active() && p.timed.Load() == timed {
		return
	}
	if p.task != t {
		p.unlink()
		p.task, p.entry = t, t.env.tree.enlist(p)
		t.permit.CompareAndSwap(nil, p)
	}
	w.countStarvation(p)
	if p.timed.Load() != timed {
		p.timed.Store(timed)
	}
	p.alarm.Store(t.env.tree.alarm)
	// An owner who elides would not answer a thief's request for a private stack.
	w.share()
	w.shared = 0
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
		p.timer = time.AfterFunc(maxTimedPermit, func() {
			if p.timerSet.Store(false); p.timed.Load() {
				p.interruptForIdleWorker()
			}
		})
	}
}

// revoke ends the permit. Its elided forks must have been counted. Owner only.
func (w *Worker) revoke(p *permit) {
	p.interrupt()
	w.countStarvation(p)
	p.granted, p.kind = 0, noGuess
	p.forks.Store(0)
}

// countElided adds the forks that were elided since the last call to w's. Owner only.
func (w *Worker) countElided(p *permit) {
	left := max(int(p.forks.Load()), 0)
	if n := p.granted - left; n > 0 {
		p.granted, p.used = left, true
		w.forks += uint64(n)
		w.pool.tally.addMany(elided, n)
	}
}

// countStarvation follows the end of a permit. Owner only.
func (w *Worker) countStarvation(p *permit) {
	if at := p.starvedAt.Load(); at != 0 {
		p.starvedAt.Store(0)
		w.judgeGuess(p, now()-time.Duration(at))
	}
	p.used = false
}

// releasePermit leaves nothing of the permit behind when a job has ended. Owner only.
func (w *Worker) releasePermit() {
	if p := w.permit.Load(); p != nil {
		w.countElided(p)
		w.revoke(p)
		p.unlink()
		if p.timer != nil && p.timer.Stop() {
			p.timerSet.Store(false)
		}
		p.timer = nil
		p.forgetShape()
	}
}

// unlink leaves p to UseWorkersPermit, which checks for abort by itself. Owner only.
func (p *permit) unlink() {
	if p != nil && p.task != nil {
		p.task.permit.CompareAndSwap(p, nil)
		p.entry.permit.Store(nil)
		p.task, p.entry = nil, nil
	}
}

// refusePermits is called when a goroutine forks on a task that it does not own. If it went on
// using the owner's permit, the two would fight over one cache line.
func (t *Task) refusePermits() {
	if t.permit.Load() != noPermit {
		t.permit.Store(noPermit)
	}
}

// permitEntry is a node of a tree's list of linked permits. Entries are reused and never removed,
// so the list is as long as the most permits that were ever linked at once.
type permitEntry struct {
	permit atom.Pointer[permit]
	older  *permitEntry
}

func (tr *tree) enlist(p *permit) *permitEntry {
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

func (tr *tree) interruptPermits() {
	for e := tr.permits.Load(); e != nil; e = e.older {
		e.permit.Load().interrupt()
	}
}
