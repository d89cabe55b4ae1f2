package core

import (
	"math"
	"time"
)

// Time slices.
//
// A search is the work under an outermost speculative fork. Keeping a search in leftmost order needs a clock,
// but reading the clock costs more than a fine-grained fork. So a worker reads it only at some of its
// published forks, and each reading is a tick. The worker uses the time of its last tick to say when the
// operands that it publishes become eligible. At the first tick after the end of its time slice, it considers
// yielding.

// timeSlice is the part of a worker that keeps speculative work in order. Only the owner writes it. A thief
// reads position and searchBegan, which do not change while the cell that it has stolen is in the deque.
type timeSlice struct {
	position    *position     // of the work that the worker is running
	searchBegan time.Duration // when the search that the work is part of began; zero outside a search

	clock            time.Duration // the time of the last tick
	tickAt           uint64        // the value of worker.forks at which the next tick is due
	cutOffEligibleAt time.Duration // the earliest eligibleAt of the operands discarded since the last tick, or zero
	unwinding        bool          // the worker is counted in scheduler.unwinders
	quickTicks       uint64        // how many ticks in a row came within tickTime of the one before
	sliceBegan       time.Duration // zero until the first tick
	sliceLength      time.Duration // also how long an operand published in this slice waits to become eligible
}

// Fine-grained work ticks about once in tickTime, and other work ticks at every fork. A worker's permit knows
// how fine-grained the work is. A worker that has no permit skips one more fork between ticks for every
// quickTicksPerSkip quick ticks in a row, up to maxSkips.
const (
	tickTime                    = smallTime / 16
	quickTicksPerSkip, maxSkips = 32, 64
)

// beginAt prepares w for a job at position p, which may be nil.
func (w *worker) beginAt(p *position) {
	w.endUnwinding()
	w.timeSlice = timeSlice{position: p}
	if p != nil {
		w.searchBegan = p.searchBegan
		w.beginSlice()
	}
}

// moveTo prepares w for the next item of a stolen loop, at position p. It may yield.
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

// beginSearch is called when a speculative fork begins, and reports whether that fork is the outermost. If it
// is, the caller must call endSearch when the fork ends.
func (w *worker) beginSearch() (outermost bool) {
	outermost = w.searchBegan == 0 && w.scheduler.schedule == Default
	if outermost {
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

// eligibleAt returns the time at which an operand that is published now becomes eligible, or zero if the
// operand is not to be taken leftmost first.
func (w *worker) eligibleAt(speculative bool) time.Duration {
	switch schedule := w.scheduler.schedule; {
	case schedule == DepthFirst && w.sliceLength < MinSlice: // the work is coarse, so any operand is worth a steal
		return w.clock
	case schedule == DepthFirst, schedule == Default && speculative:
		return w.clock + w.sliceLength
	}
	return 0
}

// tick reads the clock if that is due, and may then yield or wait for a token. It is called at each published
// fork and operand under t, just before the check for abort.
func (w *worker) tick(t *Task) {
	if w.forks >= w.tickAt || w.checkpointRequested.Load() {
		w.tickIsDue(t)
	}
}

func (w *worker) tickIsDue(t *Task) {
	w.tickSchedule(t)
	if w.holder != nil {
		w.tickShared(t)
	} else if w.checkpointRequested.Load() { // the request was meant for an earlier owner of w
		w.checkpointRequested.Store(false)
	}
}

// tickSchedule is the part of a tick that keeps work in the order of the schedule.
func (w *worker) tickSchedule(t *Task) {
	s := w.scheduler
	w.endUnwinding()
	if s.ready.inUse() {
		s.ready.noteStart()
		return
	}
	if w.searchBegan == 0 && s.schedule != DepthFirst {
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
		s.stalls.noteSlice(slice)
		w.noteProgress()
		if w.shouldYield(t) {
			w.yield(t, slice)
		}
	}
	w.beginSlice()
}

// beginSlice starts a time slice, and chooses its length. Under DepthFirst there is no search to waste, and
// the slice is as short as it can be: about the time of a steal, or of a stretch of elided forks if the work
// is fine-grained.
func (w *worker) beginSlice() {
	w.readClock()
	w.sliceBegan, w.sliceLength = w.clock, MinSlice
	if w.searchBegan != 0 {
		w.sliceLength = SliceLength(w.clock-w.searchBegan, int(w.scheduler.limiting().slots()))
	} else if coarse := w.tickAt == w.forks+1; coarse {
		w.sliceLength = min(2*maxFineGrainedGap, MinSlice)
	}
}

// SliceLength returns the length of a time slice in a search of the given age, on a scheduler with the given
// number of slots. The profiler's simulation uses it too.
//
// The length is a trade-off. A search pays for a steal or two in each slice, and when it ends it has wasted a
// few slices for each slot. A small share of the search's age keeps both costs small.
func SliceLength(searchAge time.Duration, slots int) time.Duration {
	return min(max(searchAge/(slicesPerSlot*time.Duration(slots)), MinSlice), maxSlice)
}

// readClock sets w.clock, and decides at which fork the next tick is due.
func (w *worker) readClock() {
	last := w.clock
	w.clock, w.quickTicks = now(), w.quickTicks+1
	if last == 0 || w.clock-last > tickTime {
		w.quickTicks = 0
	}
	skips := min(w.quickTicks/quickTicksPerSkip, maxSkips)
	if permit := w.permit.Load(); permit != nil {
		skips = max(skips, permit.smallForks/uint64(smallTime/tickTime))
	}
	w.tickAt = w.forks + 1 + skips
}
