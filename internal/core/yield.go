package core

import (
	"time"

	"github.com/tarai/tarai/internal/atom"
)

// A worker whose work is speculative yields at the end of a time slice, if other work is likelier to be
// needed and nobody is free to take it. It parks, lends its place, and is itself waiting work. The worker
// that claims it retires in its favour.
//
// It may have parked with a lock held, which the workers that have places then wait for. So it watches
// the pool's progress, and resumes without a place if there is none. The pool then does not yield for a
// while, which is longer each time, so that a program that holds locks across its forks loses little.

// yielder is a worker that has yielded.
type yielder struct {
	task    *Task
	loan    *loan
	resumed chan struct{}
}

const (
	// yieldersPerPlace bounds the goroutines, and the memory, that speculation may leave parked.
	yieldersPerPlace = 32
	// minPatience is the shortest time without progress that counts as a stall, if a processor is idle.
	// If none is, it is slowPeriod: the other workers may only be in long leaves.
	minPatience = 10 * time.Millisecond
	// slicesOfPatience is how many of the yielder's own slices such a time must last, since leaves are often alike.
	slicesOfPatience = 4
	// maxWaits is how many times a yielder doubles its wait while others get on. They may be spinning on its lock.
	maxWaits = 7
	// The time for which a pool does not yield after a stall lies between these.
	minGrace, maxGrace = time.Millisecond, time.Second
)

func (w *Worker) shouldYield(t *Task) bool {
	p := w.pool
	return !w.position.isCertain() && p.allBusy() && !p.isInGrace(w.clock) &&
		p.yielded.Load()/yieldersPerPlace < p.limiting().places() && w.hasWorkBefore(t) && !t.Ended()
}

// yield parks w, which has run t for so long, until it is resumed. To a Guard it stays awake.
func (w *Worker) yield(t *Task, ran time.Duration) {
	p := w.pool
	if timeline := timelineOf(t); timeline != nil {
		timeline.Pause()
		defer timeline.Resume()
	}
	if permit := w.permit.Load(); permit != nil {
		w.countElided(permit)
		w.revoke(permit)
		defer func() { permit.sampledAt += now() - w.clock }() // the time parked is not that of any fork
	}
	p.yielded.Inc()
	defer p.yielded.Dec()
	e := &waitEntry[yielder]{order: w.position, value: yielder{task: t, resumed: make(chan struct{})}}
	e.value.loan = t.lend()
	p.yielders.insert(e)
	p.startSearcher(t.env)
	if !p.awaitResume(&e.value, max(minPatience, slicesOfPatience*ran)) {
		e.claim()
	}
	e.value.loan.end()
}

// awaitResume reports false if y is to resume by itself.
func (p *pool) awaitResume(y *yielder, patience time.Duration) bool {
	timer := time.NewTimer(patience)
	defer timer.Stop()
	progress, stalled := p.progress.Load(), time.Duration(0)
	for range maxWaits {
		atom.Read(y)
		select {
		case <-y.resumed:
			return true
		case <-timer.C:
		}
		if latest := p.progress.Load(); y.task.Ended() {
			break
		} else if latest != progress {
			progress, stalled = latest, 0
		} else if stalled += patience; stalled >= slowPeriod || processorIsIdle() {
			p.suspendYielding()
			break
		}
		patience *= 2
		timer.Reset(patience)
	}
	return false
}

// suspendYielding follows a stall. It resumes all the yielders, since any of them may hold the lock.
func (p *pool) suspendYielding() {
	if at := now(); !p.isInGrace(at) {
		grace := min(max(2*time.Duration(p.grace.Load()), minGrace), maxGrace)
		p.grace.Store(uint64(grace))
		p.stalledAt.Store(uint64(at))
	}
	for e := range p.yielders.all() {
		if e.claim() {
			e.value.resume()
		}
	}
}

func (p *pool) isInGrace(at time.Duration) bool {
	stalledAt := time.Duration(p.stalledAt.Load())
	return stalledAt != 0 && at-stalledAt < time.Duration(p.grace.Load())
}

// claimUrgentYielder claims one whose work has become certain, or has been aborted and is to unwind.
func (p *pool) claimUrgentYielder() *yielder {
	for e := range p.yielders.all() {
		if (e.order.isCertain() || e.value.task.Ended()) && e.claim() {
			return &e.value
		}
	}
	return nil
}

// resume takes the claimed y's place back for it, and wakes it.
func (y *yielder) resume() {
	y.loan.end()
	atom.Write(y)
	close(y.resumed)
}
