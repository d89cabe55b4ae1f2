package core

import (
	"time"
	"unsafe"

	"github.com/tarai/tarai/internal/atom"
)

// permit lets a worker elide a number of forks, at the sites that it has found to be dense. This file
// has the protocol, and grain.go decides when a permit is granted.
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
// While a permit is active, no worker stays idle. An active permit counts as work, and is announced as
// work is (see pool). The searcher who comes for it, and finds nothing to steal, interrupts it.
//
// Goroutines that share the task's context may all use its permit, and so lose each other's updates
// of forks. That changes only how many are elided.
type permit struct {
	_     atom.CacheLine
	forks atom.Relaxed // how many more may be elided; a race can take it below zero
	alarm atom.Link[unsafe.Pointer]
	sites [maxSites]atom.Relaxed // the most recently published first

	starvedAt atom.Word // the clock when an idle worker interrupted it; or zero

	// The owner's alone.
	task    *Task
	entry   *permitEntry // in task's tree
	granted int          // forks, when it was last counted
	used    bool         // a fork was elided since the permit became active
	grants  uint32       // how many there have been
	stack   uintptr      // the goroutine's stack in use at the last published fork
	grain
	_ atom.CacheLine
}

const maxSites = 16

// inactive is the alarm of a permit that is not active.
var inactive alarm = &fixed.inactive

// noPermit marks a task that is never linked to a permit.
var noPermit = newPermit()

func newPermit() *permit {
	p := new(permit)
	p.alarm.Init(inactive)
	return p
}

// allows looks at only the first few sites, to stay small enough to inline.
func (p *permit) allows(site uintptr) bool {
	return p != nil && (p.sites[0].Load() == site || p.sites[1].Load() == site || p.sites[2].Load() == site) &&
		int(p.forks.Load()) > 0 && level(p.alarm.Load()) == 0
}

func (p *permit) active() bool { return p != nil && p.alarm.Load() != inactive }

// valid reports whether p is active and not used up.
func (p *permit) valid() bool { return p.active() && int(p.forks.Load()) > 0 }

// rank returns the index of site among p's, or -1.
func (p *permit) rank(site Site) int {
	for i := range p.sites {
		if Site(p.sites[i].Load()) == site {
			return i
		}
	}
	return -1
}

// cover makes site the first of p's. If it is a new one, the last is dropped. Owner only.
func (p *permit) cover(site Site) {
	moved := uintptr(site)
	for i := range p.sites {
		old := p.sites[i].Load()
		p.sites[i].Store(moved)
		if moved = old; old == uintptr(site) || old == 0 {
			return
		}
	}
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

// grant lets t, which this goroutine owns, elide so many forks in place of any that were left.
func (w *Worker) grant(p *permit, t *Task, forks int) {
	p.grants++
	p.granted = forks
	p.forks.Store(uintptr(forks))
	if p.task == t && p.active() {
		return
	}
	if p.task != t {
		p.unlink()
		p.task, p.entry = t, t.env.tree.enlist(p)
		t.permit.CompareAndSwap(nil, p)
	}
	w.countStarvation(p)
	p.alarm.Store(t.env.tree.alarm)
	// An owner who elides would not answer a thief's request for a private stack.
	w.share()
	w.shared = 0
	w.announce(t.env)
	if t.Check() != nil {
		p.interrupt()
	}
}

// revoke ends the permit. Its elided forks must have been counted. Owner only.
func (w *Worker) revoke(p *permit) {
	p.granted = 0
	p.forks.Store(0)
	p.interrupt()
	w.countStarvation(p)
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
		w.starved(p, now()-time.Duration(at))
	}
	p.used = false
}

// releasePermit leaves nothing of the permit behind when a job has ended. Owner only.
func (w *Worker) releasePermit() {
	if p := w.permit.Load(); p != nil {
		w.countElided(p)
		w.revoke(p)
		p.unlink()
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
