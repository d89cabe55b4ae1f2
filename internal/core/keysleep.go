package core

import (
	"sync/atomic"
	"time"

	"github.com/tarai/tarai/internal/goruntime"
)

// When a goroutine that waits for a key releases its slot, another worker starts and steals more work. Where each
// key depends on its neighbours, as in a table of edit distances, that worker soon waits too, and so on until every
// key has a goroutine.
//
// So only a few sleeping waiters release their slots at once. The others hold theirs, and also keep extra workers
// from starting, until there is a sign that a slot is needed.

const (
	// releasersPerSlot is how many sleepers may release their slots at once, for each slot of the scheduler.
	releasersPerSlot = 4
	// If only sleepers have slots, one releases its slot after holdPerReleaser for each sleeper that has done so
	// already. Any sleeper releases its slot after maxHold.
	holdPerReleaser, maxHold = 100 * time.Microsecond, 500 * time.Millisecond
	// A sleeper rechecks its wait after firstRecheck, and then after twice as long each time.
	firstRecheck = time.Millisecond
)

// keyWaits counts the goroutines that sleep for keys in one scheduler and in the Runs nested in it.
type keyWaits struct {
	waiterCounts
	searchLimiter
}

// keySleepers counts the goroutines that sleep for keys in the whole process.
var keySleepers atomic.Int32

func (t *Task) keyWaits() *keyWaits { return &t.env.scheduler.outermost().keyWaits }

// outermost returns the outermost scheduler in which s's workers take slots.
func (s *scheduler) outermost() *scheduler {
	for s.host != nil {
		s = s.host
	}
	return s
}

// sleepForKey is recheckUntil for a goroutine that has a slot. It decides when to release that slot.
func (t *Task) sleepForKey(wake <-chan struct{}, isOver func(woken bool) bool) {
	t.countWaiter(1)
	defer t.countWaiter(-1)
	t.waitReleasing(nil, func(*slotHandoff) {
		s, began := t.env.scheduler.outermost(), now()
		waiter := s.keyWaits.add()
		defer waiter.remove()
		var handoff *slotHandoff
		defer func() { handoff.end() }()
		releaseIfFewer := func(limit int64) {
			if !waiter.released && waiter.tryRelease(limit) {
				handoff = t.releaseSlot()
			}
		}
		if releaseIfFewer(releasersPerSlot * int64(s.slots())); t.env.scheduler.hasParkedWork() {
			releaseIfFewer(unlimited)
		}
		t.recheckUntil(wake, func(woken bool) bool {
			if isOver(woken) {
				return true
			}
			if !waiter.released && (t.env.scheduler.hasParkedWork() || s.needsHeldSlot(now()-began)) {
				releaseIfFewer(unlimited)
			}
			return false
		})
	})
}

// hasParkedWork reports whether goroutines may be parked until they are handed a slot.
func (s *scheduler) hasParkedWork() bool { return s.yielders.count.Load() > 0 || s.ready.inUse() }

// needsHeldSlot reports whether a sleeper that has held its slot for the given time should release it.
func (s *scheduler) needsHeldSlot(held time.Duration) bool {
	onlySleepers := running(s.state.Load()) <= s.keyWaits.holding.Load()
	return held >= maxHold || onlySleepers && held >= holdPerReleaser*time.Duration(s.keyWaits.released.Load()) || goruntime.ProcessIsIdle()
}

// recheckUntil returns when t has ended or isOver reports true. It calls isOver whenever wake receives, and in
// between at ever longer intervals.
func (t *Task) recheckUntil(wake <-chan struct{}, isOver func(woken bool) bool) {
	keySleepers.Add(1)
	defer keySleepers.Add(-1)
	timer := time.NewTimer(firstRecheck)
	defer timer.Stop()
	for interval := firstRecheck; ; timer.Reset(interval) {
		woken := false
		select {
		case <-t.Done():
			return
		case <-wake:
			woken, interval = true, firstRecheck
		case <-timer.C:
			interval = min(2*interval, maxPause)
		}
		if isOver(woken) {
			return
		}
	}
}

// awaitDemanded returns once t, which this goroutine is running, is demanded or has ended.
func (t *Task) awaitDemanded() {
	waiter := newDeepWaiter()
	defer waiter.unregister()
	isDemanded := func(bool) bool { return demandFor(t, waiter).isDemanded }
	if !t.Ended() && !isDemanded(false) {
		t.sleepForKey(waiter.wake, isDemanded)
	}
}
