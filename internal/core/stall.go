package core

import (
	"runtime"
	"time"

	"github.com/tarai/tarai/internal/atom"
)

// A worker may yield with a lock held, for which the workers that have places then wait. Nothing can show that, so
// each yielder watches for a stall: a time, longer than leaves have been, in which no worker ends a time slice, or a
// much longer one in which certain work ends none. A stall resumes every yielder, with or without a place, and
// begins a grace period in which nobody yields. That grows with each stall, so a program that holds locks across
// its forks loses little.

// stalls is what a pool knows of them. Racing writers may lose an update, which only changes how long a wait is.
type stalls struct {
	slices, certainSlices atom.Word // how many time slices have ended while there were yielders
	longestSlice          atom.Word

	graceBegan, graceLength atom.Word // of the last grace period
}

const (
	// minStall is the shortest stall. It is longer under a limit that the user chose, which ending a stall exceeds.
	minStall, minFixedStall = 4 * time.Millisecond, 20 * time.Millisecond
	// These are multiples of the stall time. A yielder's waits between looks double up to maxWait. Certain work has stalled
	// after certainStall. After maxParked a yielder runs for one slice in any case, since the others may be spinning on its lock.
	maxWait, certainStall, maxParked = 8, 16, 256
	// A grace period is graceFactor times as long as its stall, or as the period before if that was recent.
	graceFactor, maxGrace = 4, time.Second
)

// noteSlice is called when a time slice of the given length has ended.
func (p *pool) noteSlice(length time.Duration, certain bool) {
	if p.yielders.count.Load() > 0 {
		if p.stalls.slices.Add(1); certain {
			p.stalls.certainSlices.Add(1)
		}
	}
	if length > time.Duration(p.stalls.longestSlice.Load()) {
		p.stalls.longestSlice.Store(uint64(length))
	}
}

// stallTime returns how long a stall is, to a yielder whose own last slice was so long. The pool's
// longest slice may itself have been a stall, and so counts only up to a bound.
func (p *pool) stallTime(slice time.Duration) time.Duration {
	least := minStall
	if p.fixed {
		least = minFixedStall
	}
	return max(least, 4*slice, min(2*time.Duration(p.stalls.longestSlice.Load()), slowPeriod))
}

// awaitResume returns when the yielder e has been resumed, or is to resume by itself.
func (p *pool) awaitResume(e *waitEntry[yielder], slice time.Duration) {
	stallTime := p.stallTime(slice)
	timer := time.NewTimer(stallTime)
	defer timer.Stop()
	var parked, allStalled, certainStalled time.Duration
	for wait, s := stallTime, &p.stalls; parked/maxParked < stallTime; timer.Reset(wait) {
		slices, certainSlices := s.slices.Load(), s.certainSlices.Load()
		atom.Read(&e.value)
		select {
		case <-e.value.resumed:
			return
		case <-timer.C:
		}
		if isUrgent(e) {
			return
		}
		if allStalled += wait; s.slices.Load() != slices {
			allStalled = 0
		}
		if certainStalled += wait; s.certainSlices.Load() != certainSlices {
			certainStalled = 0
		}
		stallTime = p.stallTime(slice)
		suspect := allStalled >= stallTime || certainStalled >= certainStall*stallTime
		if allStalled >= max(slowPeriod, stallTime) || suspect && p.hasBlockedWorker() {
			p.endStall(max(allStalled, certainStalled))
			return
		}
		parked, wait = parked+wait, min(2*wait, maxWait*stallTime)
	}
}

// hasBlockedWorker reports false if the workers that have places may all be in long leaves.
func (p *pool) hasBlockedWorker() bool {
	runtime.Gosched() // for the goroutines that woke with this one, and only to wait again
	return fewerAreActive(running(p.state.Load()))
}

// endStall begins a grace period, and resumes all the yielders, since any of them may hold the lock.
func (p *pool) endStall(length time.Duration) {
	if s, at := &p.stalls, now(); !s.isInGrace(at) {
		if at-time.Duration(s.graceBegan.Load()) < graceFactor*maxGrace {
			length = max(length, time.Duration(s.graceLength.Load()))
		}
		s.graceLength.Store(uint64(min(graceFactor*length, maxGrace)))
		s.graceBegan.Store(uint64(at))
	}
	for e := range p.yielders.all() {
		if e.claim() {
			e.value.resume()
		}
	}
}

func (s *stalls) isInGrace(at time.Duration) bool {
	began := time.Duration(s.graceBegan.Load())
	return began != 0 && at-began < time.Duration(s.graceLength.Load())
}
