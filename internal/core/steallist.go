package core

import (
	"math"

	"github.com/tarai/tarai/internal/atom"
)

// A stealList lists the workers that may have work. A scheduler can have thousands of blocked workers with
// nothing to steal, and a thief must not have to visit them all.
//
// Invariant: a worker that has work is on the list, or some goroutine is about to add it and then notify the
// scheduler. The owner publishes work and then reads worker.listed. The sweeper, which removes workers,
// clears listed and then looks for work. So one of the two sees the other's write. If the owner sets listed
// again, it adds the worker. If the sweeper does, it leaves the worker's entry in place.
//
// Entries are added at the front and never reused. One goroutine at a time may sweep, and the others do not
// wait for it. A removed entry still links to the older ones, so a visitor that is at that entry misses
// nothing.
type stealList struct {
	front    atom.Pointer[stealEntry]
	sweeping atom.Bool
	added    atom.Int32 // entries added since the last full sweep
	kept     atom.Int32 // how many entries that sweep left
}

type stealEntry struct {
	worker *worker
	next   atom.Link[stealEntry]
}

// hasWork reports whether w may have a cell or a future to steal, or a permit that an idle worker should
// interrupt.
func (w *worker) hasWork() bool {
	return w.deque.MayHaveWork() || !w.futures.empty() || w.permit.Load().countsAsWork()
}

// add puts w on the list, unless it is there already.
func (l *stealList) add(w *worker) {
	if !w.listed.CompareAndSwap(false, true) {
		return
	}
	e := &stealEntry{worker: w}
	for {
		front := l.front.Load()
		e.next.Init(front)
		if l.front.CompareAndSwap(front, e) {
			break
		}
	}
	// While all slots are taken no thief visits the list, so adding has to sweep too.
	if n := l.added.Inc(); n > sweepAfter && n > l.kept.Load() {
		l.added.Store(0)
		l.kept.Store(l.sweep(math.MaxInt))
	}
}

func (l *stealList) hasWork() bool { return l.scan(l.front.Load(), nil, nil) }

// visit calls take on each worker that has work, until take returns true. It starts a few entries into the
// list, chosen by seed, so that thieves spread out and no worker is always last.
func (l *stealList) visit(seed uint32, take func(*worker) bool) {
	const spread = 64
	front := l.front.Load()
	n := uint32(0)
	for e := front; e != nil && n < spread; e = e.next.Load() {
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
	if !l.scan(start, nil, take) && start != front {
		l.scan(front, start, take)
	}
}

// scan reports whether some worker, from entry e up to end, has work and is accepted by take. A nil take
// accepts any worker.
func (l *stealList) scan(e, end *stealEntry, take func(*worker) bool) (found bool) {
	passed, slots := 0, 0
	for ; e != nil && e != end && !found; e = e.next.Load() {
		if w := e.worker; w.hasWork() {
			found = take == nil || take(w)
		} else {
			passed, slots = passed+1, int(w.scheduler.limit.Load())
		}
	}
	// A running worker may soon have work again, so it is not worth removing. But if more workers have no
	// work than there are slots, they cannot all be running.
	if passed > min(slots, sweepAfter) {
		l.sweep(passed)
	}
	return found
}

// sweep removes up to n workers that have no work, starting at the front, and returns how many it passed and
// kept.
func (l *stealList) sweep(n int) (kept int32) {
	if !l.sweeping.CompareAndSwap(false, true) {
		return 0
	}
	defer l.sweeping.Store(false)
	// The front entry always stays, so that sweep and add never write the same link.
	prev := l.front.Load()
	for e := prev.next.Load(); e != nil && n > 0; e = e.next.Load() {
		w := e.worker
		w.futures.dropDead()
		if !w.hasWork() {
			w.listed.Store(false)
			if !w.hasWork() || !w.listed.CompareAndSwap(false, true) {
				prev.next.Store(e.next.Load())
				n--
				continue
			}
		}
		prev = e
		kept++
	}
	return kept
}
