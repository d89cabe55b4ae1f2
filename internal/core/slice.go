package core

import (
	"math"
	"time"
)

// timeSlice is what a worker needs to keep speculative work in order. Only its owner writes it. A thief
// reads position and searchBegan, which do not change while the cell that it has stolen is on the stack.
type timeSlice struct {
	position    *position     // of the work that it is running
	searchBegan time.Duration // when the outermost speculative fork above that did; zero if there is none

	clock      time.Duration // at the last tick
	tickAt     uint64        // Worker.forks at which the next tick is due
	sliceBegan time.Duration
}

// ticksPerSmall is how often dense work reads the clock in smallTime. Other work reads it at every fork.
const ticksPerSmall = 16

// beginAt starts a job at p, which may be nil.
func (w *Worker) beginAt(p *position) {
	w.timeSlice = timeSlice{position: p}
	if p != nil {
		w.searchBegan, w.sliceBegan = p.searchBegan, now()
	}
}

// stamp returns the Cell.since of an operand that is offered now.
func (w *Worker) stamp(speculative bool) time.Duration {
	if s := w.pool.schedule; s == DepthFirst || s == Default && speculative {
		return w.clock
	}
	return 0
}

// beginSearch is called when a speculative fork begins, and reports whether it is the outermost.
// If so, endSearch must follow.
func (w *Worker) beginSearch() (outermost bool) {
	if outermost = w.searchBegan == 0 && w.pool.schedule == Default; outermost {
		w.setClock()
		w.searchBegan = w.clock
	}
	return outermost
}

func (w *Worker) endSearch() { w.searchBegan = 0 }

// tick is called at each published fork and operand under t, just before the check for abort. It may yield.
func (w *Worker) tick(t *Task) {
	if w.forks >= w.tickAt {
		w.tickIsDue(t)
	}
}

func (w *Worker) tickIsDue(t *Task) {
	if w.pool.ready.noteProgress() {
		return
	}
	if w.searchBegan == 0 && w.pool.schedule != DepthFirst {
		w.tickAt = math.MaxUint64
		return
	}
	if w.setClock(); w.sliceBegan == 0 {
		w.sliceBegan = w.clock
	}
	p, ran := w.pool, w.clock-w.sliceBegan
	if ran < minQuantum || ran < p.quantum(w.searchBegan, w.clock) {
		return
	}
	if p.yielded.Load() > 0 {
		p.progress.Add(1)
	}
	if w.shouldYield(t) {
		w.yield(t, ran)
		w.setClock()
	}
	w.sliceBegan = w.clock
}

func (w *Worker) setClock() {
	w.clock, w.tickAt = now(), w.forks+1
	if p := w.permit.Load(); p != nil {
		w.tickAt += p.small / ticksPerSmall
	}
}
