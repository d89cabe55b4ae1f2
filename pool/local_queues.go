package pool

import (
	"context"

	"github.com/tarai/tarai/internal/profhook"
	"github.com/tarai/tarai/internal/shared/remote"
)

// The local backend keeps a boxed unit in the first of these queues that applies:
//
//   - localBackend.unrunnable, if no worker can ever run the unit;
//   - inbox.targeted of its target, if it has one;
//   - kind.shared, if its kind has a limit;
//   - worker.boxedQueue of the worker that put it. Other workers can steal it from there.
//
// Aborting a queued ask only marks it as withdrawn. It leaves its queue when it reaches the front, or when
// noteWithdrawal compacts the queues.

// unrunnableUnits holds the units for one address that no worker can run. They are kept for the [StuckError].
type unrunnableUnits struct {
	reason string
	counts Counts
	units  queue[*boxed]
}

// A profiledUnit wraps a unit that was put while the profiler was recording. The profiler sees it as a future.
type profiledUnit struct {
	unit   any
	future profhook.Future
}

func (l *localBackend) put(_ context.Context, by *handler, k *kind, to address, unit any, priority int) error {
	if th := profhook.Current(); th != nil {
		unit = &profiledUnit{unit, th.Spawn(false)}
	}
	return l.enqueue(&boxed{kind: k, unit: unit}, by, to, priority)
}

func (l *localBackend) callHandler(ctx context.Context, b *boxed, _ *handler) error {
	if p, ok := b.unit.(*profiledUnit); ok {
		return l.callProfiled(ctx, b.kind, p)
	}
	return b.kind.handleBoxed(ctx, b.unit)
}

func (l *localBackend) callProfiled(ctx context.Context, k *kind, p *profiledUnit) (err error) {
	p.future.Run(func() { err = k.handleBoxed(ctx, p.unit) }, func() (any, bool) { return nil, false })
	l.run.mu.Lock()
	defer l.run.mu.Unlock()
	l.run.lastProfiled = p.future
	return err
}

// enqueue queues b for the handler by. It takes run.mu.
func (l *localBackend) enqueue(b *boxed, by *handler, to address, priority int) error {
	r, k, from := l.run, b.kind, by.origin
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := by.checkMayPut(); err != nil {
		return err
	}
	if b.ask != nil && b.ask.settled { // it has been aborted already
		return nil
	}
	l.queued++
	if reason := l.destination(k, to).WhyUnrunnable(); reason != "" {
		l.addUnrunnable(b, to, reason)
		return nil
	}
	b.counts, b.targeted = &k.counts, to.targeted
	b.counts.Queued++

	// Sequence numbers are a logical clock. They increase among all the units that one worker puts, and also
	// among all boxed units.
	from.mu.Lock()
	r.lastSeq = max(r.lastSeq, from.lastSeq) + 1
	from.lastSeq = r.lastSeq
	e := entry[*boxed]{rank{priority, r.lastSeq}, b}
	if !to.targeted && k.limit == unlimited {
		from.boxedQueue.push(e)
		from.setFront(len(r.kinds), from.boxedQueue.front())
	}
	from.mu.Unlock()

	switch {
	case to.targeted:
		w := &r.workers[to.worker]
		if w.targeted == nil {
			w.targeted = make([]queue[*boxed], len(r.kinds))
		}
		w.targeted[k.index].push(e)
		r.notifyInbox(w)
	case k.limit == unlimited:
		r.wakeAny()
	default:
		k.shared.push(e)
		r.publishSharedTop()
	}
	return nil
}

// destination returns the facts that decide whether any worker can run a unit of the kind k, which may be nil.
func (l *localBackend) destination(k *kind, to address) remote.Destination {
	if k == nil {
		return remote.Destination{}
	}
	workers := len(l.run.workers)
	missing := to.targeted && (to.worker < 0 || to.worker >= workers)
	return remote.Destination{HasHandler: true, Limit: k.limit, TargetMissing: missing, Target: to.worker, Workers: workers}
}

func (l *localBackend) addUnrunnable(b *boxed, to address, reason string) {
	if l.unrunnable == nil {
		l.unrunnable = map[address]*unrunnableUnits{}
	}
	group := l.unrunnable[to]
	if group == nil {
		group = &unrunnableUnits{reason: reason}
		l.unrunnable[to] = group
	}
	group.units.push(entry[*boxed]{l.run.nextInLine(), b})
	b.counts = &group.counts
	b.counts.Queued++
}

// take prefers a targeted unit to all others, whatever its priority.
func (l *localBackend) take(rn *runner, own rank) (*boxed, *handler) {
	q := bestWithinLimit(l.run, rn.worker.targeted)
	if q != nil {
		rn.worker.addPending(-1)
	} else if q = l.bestShared(); q == nil || own.before(q.front()) {
		return nil, nil
	}
	b := q.pop().unit
	h := l.admit(rn, b)
	l.run.publishSharedTop()
	return b, h
}

func (l *localBackend) mayHaveUnit() bool { return l.bestShared() != nil }

func (l *localBackend) sharedFront() rank {
	if q := l.bestShared(); q != nil {
		return q.front()
	}
	return noRank
}

// bestShared returns the shared queue with the best first unit, among the kinds that have a free permit, or nil.
func (l *localBackend) bestShared() (best *queue[*boxed]) {
	for _, k := range l.limited {
		if k.shared.len() > 0 && !k.atLimit() && (best == nil || k.shared.front().before(best.front())) {
			best = &k.shared
		}
	}
	return best
}

// admit gives a permit and a handler to b, which rn has removed from a queue. It returns nil if b was withdrawn.
func (l *localBackend) admit(rn *runner, b *boxed) *handler {
	if l.queued--; b.withdrawn() {
		l.withdrawn--
		return nil
	}
	b.counts.Queued--
	b.counts.Running++
	b.counts = nil
	b.kind.permitsTaken++
	h := rn.worker.newHandler(rn.task, b.kind, nil)
	if b.ask != nil {
		h.ask, b.ask.answerer = &b.ask.ask, h
	}
	l.run.noteBoxedStart(h, b.targeted)
	return h
}

func (l *localBackend) unitFinished(b *boxed, hadPermit bool) {
	b.kind.counts.Running--
	if b.ask == nil || b.started {
		b.kind.counts.Done++
	} else {
		b.kind.counts.Dropped++
	}
	// The answer's readers ask for their permits before this one is freed, so that no new unit takes it first.
	if b.ask != nil {
		l.run.settle(&b.ask.ask)
	}
	if hadPermit {
		l.freePermit(b.kind)
	}
}

// countAsDropped marks the queued unit b as withdrawn.
func (b *boxed) countAsDropped() {
	b.counts.Queued--
	b.counts.Dropped++
	b.counts = nil
}

// noteWithdrawal counts a withdrawn unit. Once such units are many, and more than half of the queued boxed units,
// it removes them all.
func (l *localBackend) noteWithdrawal() {
	if l.withdrawn++; l.withdrawn > largeQueue+len(l.run.workers) && 2*l.withdrawn > l.queued {
		before := l.queued
		l.removeBoxed((*boxed).withdrawn)
		l.withdrawn -= before - l.queued
	}
}

// removeBoxed removes the boxed units for which drop returns true from every queue.
func (l *localBackend) removeBoxed(drop func(*boxed) bool) {
	r := l.run
	removeFrom := func(q *queue[*boxed]) (removed int) {
		before := q.len()
		q.remove(drop)
		l.queued -= before - q.len()
		return before - q.len()
	}
	for i := range r.workers {
		w := &r.workers[i]
		for k := range w.targeted {
			w.addPending(-removeFrom(&w.targeted[k]))
		}
		w.mu.Lock()
		removeFrom(&w.boxedQueue.queue)
		w.setFront(len(r.kinds), w.boxedQueue.front())
		w.mu.Unlock()
	}
	for _, k := range l.limited {
		removeFrom(&k.shared)
	}
	for _, group := range l.unrunnable {
		removeFrom(&group.units)
	}
	r.publishSharedTop()
}

func (l *localBackend) dropQueued() (asks []*ask) {
	r := l.run
	l.removeBoxed(func(b *boxed) bool {
		if !b.withdrawn() {
			if b.countAsDropped(); b.ask != nil {
				asks = append(asks, &b.ask.ask)
			}
		}
		return true
	})
	for i := range r.workers {
		w := &r.workers[i]
		w.mu.Lock()
		for k := range r.kinds {
			r.kinds[k].counts.Dropped += int64(w.queues[k].len())
			w.queues[k].clear()
			w.setFront(k, noRank)
		}
		w.mu.Unlock()
	}
	return asks
}
