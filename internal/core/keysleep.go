package core

import (
	"sync/atomic"
	"time"
)

// A goroutine that waits for a key, and lends its place, brings another thief. Where keys depend on their neighbours, as
// in a table of edit distances, that thief soon waits too, and so on until each key has a goroutine. So only a few
// sleepers lend at once. The others keep their places, and keep spares away, until there is a sign that a place is needed.

const (
	// lendersPerPlace is how many of a call's sleepers lend their places at once.
	lendersPerPlace = 4
	// If only sleepers have places, one lends after keepPerLender for each that does already. Any lends after maxKeep.
	keepPerLender, maxKeep = 100 * time.Microsecond, 500 * time.Millisecond
	// A sleeper reconsiders after firstLook, and then after twice as long each time.
	firstLook = time.Millisecond
)

// keyWaits is what a call knows of its goroutines that wait for keys, and those of the Runs nested in it.
type keyWaits struct {
	lending, keeping atomic.Int32
	searchRation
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

// sleepForKey is lookUntil for a goroutine that has a place.
func (t *Task) sleepForKey(wake <-chan struct{}, isOver func(nudged bool) bool) {
	t.countWaiter(1)
	defer t.countWaiter(-1)
	t.waitReleasing(nil, func(*slotHandoff) {
		p, began := t.env.scheduler.outermost(), now()
		count, lent := &p.keyWaits.keeping, (*slotHandoff)(nil)
		count.Add(1)
		defer func() {
			lent.end()
			count.Add(-1)
		}()
		lend := func() {
			count.Add(-1)
			count = &p.keyWaits.lending
			count.Add(1)
			lent = t.releaseSlot()
		}
		if p.keyWaits.lending.Load()/lendersPerPlace < p.slots() || t.env.scheduler.hasParkedWork() {
			lend()
		}
		t.lookUntil(wake, func(nudged bool) bool {
			if isOver(nudged) {
				return true
			}
			if count == &p.keyWaits.keeping && (t.env.scheduler.hasParkedWork() || p.needsKeptPlace(now()-began)) {
				lend()
			}
			return false
		})
	})
}

func (p *scheduler) hasParkedWork() bool { return p.yielders.count.Load() > 0 || p.ready.inUse() }

// needsKeptPlace reports whether a sleeper that has kept its place for so long should lend it.
func (p *scheduler) needsKeptPlace(kept time.Duration) bool {
	onlySleepers := running(p.state.Load()) <= p.keyWaits.keeping.Load()
	return kept >= maxKeep || onlySleepers && kept >= keepPerLender*time.Duration(p.keyWaits.lending.Load()) || ProcessIsIdle()
}

// lookUntil returns when t has ended, or isOver reports true. It asks that after each nudge, and then at ever longer intervals.
func (t *Task) lookUntil(wake <-chan struct{}, isOver func(nudged bool) bool) {
	keySleepers.Add(1)
	defer keySleepers.Add(-1)
	timer := time.NewTimer(firstLook)
	defer timer.Stop()
	for interval := firstLook; ; timer.Reset(interval) {
		nudged := false
		select {
		case <-t.Done():
			return
		case <-wake:
			nudged, interval = true, firstLook
		case <-timer.C:
			interval = min(2*interval, maxPause)
		}
		if isOver(nudged) {
			return
		}
	}
}

// awaitRequired returns once t, which this goroutine is running, is required or has ended.
func (t *Task) awaitRequired() {
	waiter := newDeepWaiter()
	defer waiter.unregister()
	isRequired := func(bool) bool { return demandFor(t, waiter).required }
	if !t.Ended() && !isRequired(false) {
		t.sleepForKey(waiter.wake, isRequired)
	}
}
