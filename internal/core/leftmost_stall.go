package core

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/tarai/tarai/internal/atom"
	"github.com/tarai/tarai/internal/goruntime"
)

// Stalls.
//
// A worker may yield while it holds a lock, or before it resolves a promise. Other workers may then wait for
// it, while it waits for them to finish. The scheduler cannot see such a dependency, so each yielder sets a
// timer and watches for the symptom, a stall. A stall is either of these:
//
//   - No worker makes progress for the stall time, which is longer than the program's leaves have been.
//   - Non-speculative work makes no progress for many times as long.
//
// A stall resumes every yielder, with or without a slot, and begins a grace period in which no worker yields.
// The grace period lasts until non-speculative work makes progress, and for at least a time that grows with
// each stall. So a program that holds locks across its forks loses little.

// A stallDetector is what a scheduler knows about stalls. Writers may race and lose an update, which changes
// only the length of a wait.
type stallDetector struct {
	progress               atomicTime   // when any worker last made progress, to within progressStep
	nonSpeculativeProgress atomicTime   // the same, for non-speculative work
	waiters                atomic.Int32 // goroutines in Blocking, or waiting for a future or a memo key
	checkers               atomic.Int32 // yielders that are in hasBlockedWorker, and so are active without a slot
	longestSlice           atom.Word    // the longest that a time slice has taken, as a time.Duration
	graceBegan             atomicTime
	graceLength            atom.Word // a time.Duration
}

const (
	// minStall is the shortest stall time.
	minStall = 4 * time.Millisecond
	// minFixedStall replaces minStall under a limit that the user chose, because ending a stall exceeds the
	// limit.
	minFixedStall = 20 * time.Millisecond
	// progressStep keeps workers from writing the same shared words at every item.
	progressStep = minStall / 16
	// A yielder's timer doubles each time that it fires, up to maxWait stall times.
	maxWait = 8
	// Non-speculative work has stalled after nonSpeculativeStall stall times without progress.
	nonSpeculativeStall = 16
	// After maxParked stall times a yielder runs for one slice in any case. Other workers may be spinning on
	// its lock, which may look like progress.
	maxParked = 256
	// A grace period is graceFactor times as long as its stall, or as the previous grace period if that one
	// was recent and longer. It is at most maxGrace.
	graceFactor, maxGrace = 4, time.Second
)

// noteProgress is called when w has ended a time slice, or a job or an item that has a position.
func (w *worker) noteProgress() {
	d := &w.scheduler.stalls
	if d.progress.ageAt(w.clock) > progressStep {
		d.progress.set(w.clock)
	}
	if d.nonSpeculativeProgress.ageAt(w.clock) > progressStep && w.position.isNonSpeculative() {
		d.nonSpeculativeProgress.set(w.clock)
	}
}

// noteSlice records how long a time slice took. That is about the length of a leaf, if leaves are long.
func (d *stallDetector) noteSlice(length time.Duration) {
	if length > time.Duration(d.longestSlice.Load()) {
		d.longestSlice.Store(uint64(length))
	}
}

// stallTime returns the stall time for a yielder whose own last time slice took slice. The scheduler's
// longest slice may itself have contained a stall, so it counts only up to slowPeriod.
func (s *scheduler) stallTime(slice time.Duration) time.Duration {
	least := minStall
	if s.fixed {
		least = minFixedStall
	}
	return max(least, 4*slice, min(2*time.Duration(s.stalls.longestSlice.Load()), slowPeriod))
}

// awaitResume parks the yielder e until a worker resumes it, or until it decides to resume by itself.
func (s *scheduler) awaitResume(e *waitEntry[yielder], slice time.Duration) {
	began, wait := now(), s.stallTime(slice)
	timer := time.NewTimer(wait)
	defer timer.Stop()
	for {
		atom.Read(&e.Value)
		select {
		case <-e.Value.resumed:
			return
		case <-timer.C:
		}
		at, stallTime := now(), s.stallTime(slice)
		parked := at - began
		if isUrgent(e) || parked/maxParked >= stallTime {
			return
		}
		all := min(parked, s.stalls.progress.ageAt(at))
		nonSpeculative := min(parked, s.stalls.nonSpeculativeProgress.ageAt(at))
		if s.isStall(all, nonSpeculative, stallTime) {
			s.endStall(nonSpeculative)
			return
		}
		wait = min(2*wait, maxWait*stallTime)
		timer.Reset(wait)
	}
}

// isStall reports whether there is a stall, given how long all work and non-speculative work have made no
// progress.
func (s *scheduler) isStall(all, nonSpeculative, stallTime time.Duration) bool {
	switch {
	case all >= max(stallTime, slowPeriod): // in a busy process, the runtime's counts cannot show a blocked worker
		return true
	case nonSpeculative/nonSpeculativeStall >= stallTime:
		return s.stalls.waiters.Load() > 0 || s.hasBlockedWorker()
	}
	return all >= stallTime && s.hasBlockedWorker()
}

// countWaiter adds n to stallDetector.waiters, in t's scheduler and its hosts. t may be nil.
func (t *Task) countWaiter(n int32) {
	if t != nil {
		for s := t.env.scheduler; s != nil; s = s.host {
			s.stalls.waiters.Add(n)
		}
	}
}

// hasBlockedWorker reports whether fewer goroutines are active than hold slots. If not, the workers may all
// be in long leaves.
func (s *scheduler) hasBlockedWorker() bool {
	s.stalls.checkers.Add(1)
	defer s.stalls.checkers.Add(-1)
	runtime.Gosched() // lets goroutines that woke together with this one go back to sleep
	return goruntime.FewerAreActive(running(s.state.Load()) + s.stalls.checkers.Load() - 1)
}

// endStall ends a stall of the given length. It begins a grace period, and resumes all the yielders, because
// any of them may hold the lock.
func (s *scheduler) endStall(length time.Duration) {
	if d, at := &s.stalls, now(); !d.isInGrace(at) {
		if d.graceBegan.ageAt(at) < graceFactor*maxGrace {
			length = max(length, time.Duration(d.graceLength.Load()))
		}
		d.graceLength.Store(uint64(min(graceFactor*length, maxGrace)))
		d.graceBegan.set(at)
	}
	for e := range s.yielders.All() {
		if e.Claim() {
			e.Value.resume()
		}
	}
}

// isInGrace reports whether the given time is in a grace period.
func (d *stallDetector) isInGrace(at time.Duration) bool {
	age := d.graceBegan.ageAt(at)
	return age < time.Duration(d.graceLength.Load()) || age < d.nonSpeculativeProgress.ageAt(at)
}
