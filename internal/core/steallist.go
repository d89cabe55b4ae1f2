package core

import (
	"math"

	"github.com/tarai/tarai/internal/atom"
)

// stealList lists the workers that may have work. A pool can have thousands of blocked
// workers with nothing to steal, and a search must not have to visit them.
//
// Invariant: a worker with work is on the board, or somebody is about to put it
// there and then signal. Its owner publishes work and then reads listed; the sweeper
// clears listed and then looks for work. One of them sees the other, and whoever sets
// listed again adds the worker or, being the sweeper, leaves it in place.
//
// Listings are added at the front and never reused. One goroutine at a time may
// sweep, and the others do not wait for it. A removed listing still leads on to the
// older ones, so a visitor who stands on it misses nothing.
type stealList struct {
	front    atom.Pointer[stealEntry]
	sweeping atom.Bool
	added    atom.Int32 // since the last full sweep
	kept     atom.Int32 // how many that sweep left
}

type stealEntry struct {
	worker *worker
	next   atom.Link[stealEntry]
}

func (w *worker) hasWork() bool {
	return w.deque.MayHaveWork() || !w.futures.empty() || w.permit.Load().countsAsWork()
}

func (b *stealList) add(w *worker) {
	if !w.listed.CompareAndSwap(false, true) {
		return
	}
	l := &stealEntry{worker: w}
	for {
		front := b.front.Load()
		l.next.Init(front)
		if b.front.CompareAndSwap(front, l) {
			break
		}
	}
	// In a full pool nobody visits, so the board must not depend on visitors to sweep.
	if n := b.added.Inc(); n > sweepAfter && n > b.kept.Load() {
		b.added.Store(0)
		b.kept.Store(b.sweep(math.MaxInt))
	}
}

func (b *stealList) hasWork() bool { return b.scan(b.front.Load(), nil, nil) }

// visit calls take on the workers that have work, until it returns true. It starts
// a little way in, by seed, so that thieves spread out and nobody is always last.
func (b *stealList) visit(seed uint32, take func(*worker) bool) {
	const spread = 64
	front := b.front.Load()
	n := uint32(0)
	for l := front; l != nil && n < spread; l = l.next.Load() {
		n++
	}
	if n == 0 {
		return
	}
	start := front
	for range seed % n {
		if next := start.next.Load(); next != nil {
			start = next
		}
	}
	if !b.scan(start, nil, take) && start != front {
		b.scan(front, start, take)
	}
}

// scan reports whether there is a worker from l up to end that has work and that
// take, unless it is nil, accepts.
func (b *stealList) scan(l, end *stealEntry, take func(*worker) bool) (found bool) {
	passed, places := 0, 0
	for ; l != nil && l != end && !found; l = l.next.Load() {
		if w := l.worker; w.hasWork() {
			found = take == nil || take(w)
		} else {
			passed, places = passed+1, int(w.scheduler.limit.Load())
		}
	}
	// More than there are places cannot all be running, and so be about to have work again.
	if passed > min(places, sweepAfter) {
		b.sweep(passed)
	}
	return found
}

// sweep removes up to n workers that have no work, from near the front, and returns how
// many others it passed.
func (b *stealList) sweep(n int) (kept int32) {
	if !b.sweeping.CompareAndSwap(false, true) {
		return 0
	}
	defer b.sweeping.Store(false)
	// The front listing stays, so that sweeping and listing never write one link.
	prev := b.front.Load()
	for l := prev.next.Load(); l != nil && n > 0; l = l.next.Load() {
		w := l.worker
		if w.futures.dropDead(); !w.hasWork() {
			w.listed.Store(false)
			if !w.hasWork() || !w.listed.CompareAndSwap(false, true) {
				prev.next.Store(l.next.Load())
				n--
				continue
			}
		}
		prev = l
		kept++
	}
	return kept
}
