package core

import (
	"math"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/tarai/tarai/internal/atom"
	"github.com/tarai/tarai/internal/goruntime"
)

// A worker may yield with a lock held or a promise to keep, for which other workers then wait. Nothing can show that, so
// each yielder watches for a stall: a time, longer than leaves have been, in which no worker makes progress, or a much
// longer one in which certain work makes none. A stall resumes every yielder, with or without a place, and begins a grace
// period in which nobody yields. That lasts until certain work goes on, and at least for a time that grows with each
// stall, so a program that holds locks across its forks loses little.

// stallDetector is what a pool knows of them. Racing writers may lose an update, which only changes how long a wait is.
type stallDetector struct {
	progress, nonSpeculativeProgress atomicTime   // when there last was any, to within progressStep
	waiters                          atomic.Int32 // goroutines that have lent their places to wait for something other than a join
	checkers                         atomic.Int32 // yielders that are in hasBlockedWorker, and so are active without a place
	longestSlice                     atom.Word
	graceBegan                       atomicTime
	graceLength                      atom.Word
}

// atomicTime is a shared reading of the clock.
type atomicTime struct{ word atom.Word }

func (m *atomicTime) set(at time.Duration) { m.word.Store(uint64(at)) }

// ageAt returns how long before at m was set. If it never was, that is very long.
func (m *atomicTime) ageAt(at time.Duration) time.Duration {
	if then := time.Duration(m.word.Load()); then != 0 {
		return at - then
	}
	return math.MaxInt64
}

const (
	// minStall is the shortest stall. It is longer under a limit that the user chose, which ending a stall exceeds.
	minStall, minFixedStall = 4 * time.Millisecond, 20 * time.Millisecond
	// progressStep keeps workers from writing the same words at every item.
	progressStep = minStall / 16
	// These are multiples of the stall time. A yielder's waits between looks double up to maxWait. Certain work has stalled
	// after nonSpeculativeStall. After maxParked a yielder runs for one slice in any case, since the others may be spinning on its lock.
	maxWait, nonSpeculativeStall, maxParked = 8, 16, 256
	// A grace period is graceFactor times as long as its stall, or as the period before if that was recent.
	graceFactor, maxGrace = 4, time.Second
)

// noteProgress is called when w has ended a time slice, or a job or an item that has a position.
func (w *worker) noteProgress() {
	s := &w.scheduler.stalls
	if s.progress.ageAt(w.clock) > progressStep {
		s.progress.set(w.clock)
	}
	if s.nonSpeculativeProgress.ageAt(w.clock) > progressStep && w.position.isNonSpeculative() {
		s.nonSpeculativeProgress.set(w.clock)
	}
}

func (s *stallDetector) noteSlice(length time.Duration) {
	if length > time.Duration(s.longestSlice.Load()) {
		s.longestSlice.Store(uint64(length))
	}
}

// stallTime returns how long a stall is, to a yielder whose own last slice was so long. The pool's
// longest slice may itself have been a stall, and so counts only up to a bound.
func (p *scheduler) stallTime(slice time.Duration) time.Duration {
	least := minStall
	if p.fixed {
		least = minFixedStall
	}
	return max(least, 4*slice, min(2*time.Duration(p.stalls.longestSlice.Load()), slowPeriod))
}

// awaitResume returns when the yielder e has been resumed, or is to resume by itself.
func (p *scheduler) awaitResume(e *waitEntry[yielder], slice time.Duration) {
	began, wait := now(), p.stallTime(slice)
	timer := time.NewTimer(wait)
	defer timer.Stop()
	for {
		atom.Read(&e.Value)
		select {
		case <-e.Value.resumed:
			return
		case <-timer.C:
		}
		at, stallTime := now(), p.stallTime(slice)
		parked := at - began
		if isUrgent(e) || parked/maxParked >= stallTime {
			return
		}
		all, certain := min(parked, p.stalls.progress.ageAt(at)), min(parked, p.stalls.nonSpeculativeProgress.ageAt(at))
		if p.isStall(all, certain, stallTime) {
			p.endStall(certain)
			return
		}
		wait = min(2*wait, maxWait*stallTime)
		timer.Reset(wait)
	}
}

// isStall judges the times for which all work, and certain work, have made no progress.
func (p *scheduler) isStall(all, certain, stallTime time.Duration) bool {
	switch {
	case all >= max(stallTime, slowPeriod): // in a busy process, no count shows a blocked worker
		return true
	case certain/nonSpeculativeStall >= stallTime:
		return p.stalls.waiters.Load() > 0 || p.hasBlockedWorker()
	}
	return all >= stallTime && p.hasBlockedWorker()
}

// countWaiter adds n to the waiters of t's pool and those around it. t may be nil.
func (t *Task) countWaiter(n int32) {
	if t != nil {
		for p := t.env.scheduler; p != nil; p = p.host {
			p.stalls.waiters.Add(n)
		}
	}
}

// hasBlockedWorker reports false if the workers that have places may all be in long leaves.
func (p *scheduler) hasBlockedWorker() bool {
	p.stalls.checkers.Add(1)
	defer p.stalls.checkers.Add(-1)
	runtime.Gosched() // for the goroutines that woke with this one, and only to wait again
	return goruntime.FewerAreActive(running(p.state.Load()) + p.stalls.checkers.Load() - 1)
}

// endStall begins a grace period, and resumes all the yielders, since any of them may hold the lock.
func (p *scheduler) endStall(length time.Duration) {
	if s, at := &p.stalls, now(); !s.isInGrace(at) {
		if s.graceBegan.ageAt(at) < graceFactor*maxGrace {
			length = max(length, time.Duration(s.graceLength.Load()))
		}
		s.graceLength.Store(uint64(min(graceFactor*length, maxGrace)))
		s.graceBegan.set(at)
	}
	for e := range p.yielders.All() {
		if e.Claim() {
			e.Value.resume()
		}
	}
}

func (s *stallDetector) isInGrace(at time.Duration) bool {
	age := s.graceBegan.ageAt(at)
	return age < time.Duration(s.graceLength.Load()) || age < s.nonSpeculativeProgress.ageAt(at)
}
