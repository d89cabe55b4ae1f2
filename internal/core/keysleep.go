package core

import (
	"sync/atomic"
	"time"

	"github.com/tarai/tarai/internal/goruntime"
)

// A goroutine that waits for a key, and lends its place, brings another thief. Where keys depend on their neighbours, as
// in a table of edit distances, that thief soon waits too, and so on until each key has a goroutine. So only a few
// sleepers lend at once. The others keep their places, and keep spares away, until there is a sign that a place is needed.

const (
	// releasersPerSlot is how many of a call's sleepers lend their places at once.
	releasersPerSlot = 4
	// If only sleepers have places, one lends after holdPerReleaser for each that does already. Any lends after maxHold.
	holdPerReleaser, maxHold = 100 * time.Microsecond, 500 * time.Millisecond
	// A sleeper reconsiders after firstRecheck, and then after twice as long each time.
	firstRecheck = time.Millisecond
)

// keyWaits is what a call knows of its goroutines that wait for keys, and those of the Runs nested in it.
type keyWaits struct {
	released, holding atomic.Int32
	searchLimiter
}

// keySleepers counts those of the process.
var keySleepers atomic.Int32

func (t *Task) keyWaits() *keyWaits { return &t.env.scheduler.outermost().keyWaits }

// outermost returns the pool in which p's workers take their places.
func (p *scheduler) outermost() *scheduler {
	for p.host != nil {
		p = p.host
	}
	return p
}

// sleepForKey is recheckUntil for a goroutine that has a place.
func (t *Task) sleepForKey(wake <-chan struct{}, isOver func(nudged bool) bool) {
	t.countWaiter(1)
	defer t.countWaiter(-1)
	t.waitReleasing(nil, func(*slotHandoff) {
		p, began := t.env.scheduler.outermost(), now()
		count, lent := &p.keyWaits.holding, (*slotHandoff)(nil)
		count.Add(1)
		defer func() {
			lent.end()
			count.Add(-1)
		}()
		lend := func() {
			count.Add(-1)
			count = &p.keyWaits.released
			count.Add(1)
			lent = t.releaseSlot()
		}
		if p.keyWaits.released.Load()/releasersPerSlot < p.slots() || t.env.scheduler.hasParkedWork() {
			lend()
		}
		t.recheckUntil(wake, func(nudged bool) bool {
			if isOver(nudged) {
				return true
			}
			if count == &p.keyWaits.holding && (t.env.scheduler.hasParkedWork() || p.needsHeldSlot(now()-began)) {
				lend()
			}
			return false
		})
	})
}

func (p *scheduler) hasParkedWork() bool { return p.yielders.count.Load() > 0 || p.ready.inUse() }

// needsHeldSlot reports whether a sleeper that has kept its place for so long should lend it.
func (p *scheduler) needsHeldSlot(kept time.Duration) bool {
	onlySleepers := running(p.state.Load()) <= p.keyWaits.holding.Load()
	return kept >= maxHold || onlySleepers && kept >= holdPerReleaser*time.Duration(p.keyWaits.released.Load()) || goruntime.ProcessIsIdle()
}

// recheckUntil returns when t has ended, or isOver reports true. It asks that after each nudge, and then at ever longer intervals.
func (t *Task) recheckUntil(wake <-chan struct{}, isOver func(nudged bool) bool) {
	keySleepers.Add(1)
	defer keySleepers.Add(-1)
	timer := time.NewTimer(firstRecheck)
	defer timer.Stop()
	for interval := firstRecheck; ; timer.Reset(interval) {
		nudged := false
		select {
		case <-t.Done():
			return
		case <-wake:
			nudged, interval = true, firstRecheck
		case <-timer.C:
			interval = min(2*interval, maxPause)
		}
		if isOver(nudged) {
			return
		}
	}
}

// awaitDemanded returns once t, which this goroutine is running, is required or has ended.
func (t *Task) awaitDemanded() {
	waiter := newDeepWaiter()
	defer waiter.unregister()
	isRequired := func(bool) bool { return demandFor(t, waiter).isDemanded }
	if !t.Ended() && !isRequired(false) {
		t.sleepForKey(waiter.wake, isRequired)
	}
}
