package core

import (
	"math"
	"time"
)

// A worker that takes part in a search reads the clock at some of its forks, and each reading is a tick. It
// gives the time to the operands that the worker offers, and may end the worker's time slice.

// timeSlice is what a worker needs to keep speculative work in order. Only its owner writes it. A thief
// reads position and searchBegan, which do not change while the cell that it has stolen is on the stack.
type timeSlice struct {
	position    *position     // of the work that it is running
	searchBegan time.Duration // when the outermost speculative fork above that did; zero if there is none

	clock            time.Duration // at the last tick
	tickAt           uint64        // Worker.forks at which the next tick is due
	cutOffEligibleAt time.Duration // the earliest Cell.eligibleAt of what was discarded since the last tick; or zero
	unwinding        bool          // it is counted in pool.unwinders
	quickTicks       uint64        // how many readings in a row came within tickTime of the one before
	sliceBegan       time.Duration // zero until the first tick
	sliceLength      time.Duration // how long this slice lasts, and an operand that is offered in it takes to ripen
}

// Dense work reads the clock about once in tickTime, and other work at every fork. Without a permit to say how
// dense it is, it skips one more tick for every quickTicksPerSkip readings in a row that came sooner, up to maxSkips.
const (
	tickTime                    = smallTime / 16
	quickTicksPerSkip, maxSkips = 32, 64
)

// beginAt starts a job at p, which may be nil.
func (w *worker) beginAt(p *position) {
	w.endUnwinding()
	w.timeSlice = timeSlice{position: p}
	if p != nil {
		w.searchBegan = p.searchBegan
		w.beginSlice()
	}
}

// moveTo starts an item of a stolen loop at p, and may yield.
func (w *worker) moveTo(p *position, item *Job) {
	w.noteProgress()
	p.job, item.worker, w.position = item, w, p
	w.forks++
	w.tick(&item.Task)
}

// endJob undoes beginAt.
func (w *worker) endJob() {
	if w.position != nil {
		w.noteProgress()
	}
	w.beginAt(nil)
}

// beginSearch is called when a speculative fork begins, and reports whether it is the outermost.
// If so, endSearch must follow.
func (w *worker) beginSearch() (outermost bool) {
	if outermost = w.searchBegan == 0 && w.scheduler.schedule == Default; outermost {
		w.readClock()
		w.forgetCutOffs()
		w.searchBegan, w.sliceBegan, w.sliceLength = w.clock, w.clock, MinSlice
	}
	return outermost
}

func (w *worker) endSearch() {
	w.searchBegan = 0
	w.endUnwinding()
}

// eligibleAt returns the Cell.eligibleAt of an operand that is offered now.
func (w *worker) eligibleAt(speculative bool) time.Duration {
	switch s := w.scheduler.schedule; {
	case s == DepthFirst && w.sliceLength < MinSlice: // the work is not dense, so any operand is worth a steal
		return w.clock
	case s == DepthFirst, s == Default && speculative:
		return w.clock + w.sliceLength
	}
	return 0
}

// tick is called at each published fork and operand under t, just before the check for abort. It may yield.
func (w *worker) tick(t *Task) {
	if w.forks >= w.tickAt || w.checkpointRequested.Load() {
		w.tickIsDue(t)
	}
}

func (w *worker) tickIsDue(t *Task) {
	if w.tickSchedule(t); w.holder != nil {
		w.tickShared(t)
	} else if w.checkpointRequested.Load() { // when its last owner had it
		w.checkpointRequested.Store(false)
	}
}

// tickSchedule is the part of a tick that keeps work in the order of the pool's schedule.
func (w *worker) tickSchedule(t *Task) {
	p := w.scheduler
	w.endUnwinding()
	if p.ready.inUse() {
		p.ready.noteStart()
		return
	}
	if w.searchBegan == 0 && p.schedule != DepthFirst {
		w.tickAt = math.MaxUint64
		return
	}
	if w.sliceBegan != 0 {
		w.readClock()
		w.learnFromCutOff()
		slice := w.clock - w.sliceBegan
		if slice < w.sliceLength {
			return
		}
		p.stalls.noteSlice(slice)
		if w.noteProgress(); w.shouldYield(t) {
			w.yield(t, slice)
		}
	}
	w.beginSlice()
}

// beginSlice chooses the quantum. A search pays for a steal or two in each, and when it ends it has wasted a few for
// each place. So the quantum is a small share of the time that the search has taken so far. Under DepthFirst it
// is as short as it can be: about the time of a steal, or of a stretch of elided forks if the work is dense.
func (w *worker) beginSlice() {
	w.readClock()
	w.sliceBegan, w.sliceLength = w.clock, MinSlice
	if w.searchBegan != 0 {
		w.sliceLength = SliceLength(w.clock-w.searchBegan, int(w.scheduler.limiting().slots()))
	} else if sparse := w.tickAt == w.forks+1; sparse {
		w.sliceLength = min(2*maxFineGrainedGap, MinSlice)
	}
}

// SliceLength returns the length of a time slice in a search of the given age, on a scheduler with the given
// number of slots. The profiler's simulation uses it too.
func SliceLength(searchAge time.Duration, slots int) time.Duration {
	return min(max(searchAge/(slicesPerSlot*time.Duration(slots)), MinSlice), maxSlice)
}

func (w *worker) readClock() {
	last := w.clock
	if w.clock, w.quickTicks = now(), w.quickTicks+1; last == 0 || w.clock-last > tickTime {
		w.quickTicks = 0
	}
	skips := min(w.quickTicks/quickTicksPerSkip, maxSkips)
	if p := w.permit.Load(); p != nil {
		skips = max(skips, p.smallForks/uint64(smallTime/tickTime))
	}
	w.tickAt = w.forks + 1 + skips
}
