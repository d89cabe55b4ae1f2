package session

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	anyWorker = -1
	// maxLocalWait is how long a fetched unit may wait for a worker here, when another process could run it.
	maxLocalWait = 100 * time.Millisecond
	// fetchAhead is how much work is fetched beyond what the idle workers need, up to maxFetch units.
	fetchAhead, maxFetch = 5 * time.Millisecond, 64
)

// An intake matches this process's idle workers with the units that it has fetched.
//
// A process fetches only while it has an idle worker. That worker waits until every queue has either supplied a
// unit or been found empty, and then takes the best unit. This is how priorities apply across queues.
type intake struct {
	life *lifecycle

	mu          sync.Mutex
	demand      sync.Cond // broadcast when a queue's fetch loop may have to fetch, or to stop
	queues      map[string]*queue
	idle        []bool // by worker
	idleCount   int
	handlerTime time.Duration // an estimate from recent handlers
}

// A queue is this process's end of one of the run's queues.
type queue struct {
	name   string
	worker int                // the index of the only worker that may take its units, or anyWorker
	stop   context.CancelFunc // stops its fetch loop

	// These are guarded by intake.mu.
	ready   []*attempt // fetched, and waiting for a worker
	starved bool       // the fetch loop is waiting for a batch or a token, so workers need not wait for it
}

func newIntake(life *lifecycle, workers int) *intake {
	in := &intake{life: life, queues: map[string]*queue{}, idle: make([]bool, workers), handlerTime: time.Second}
	in.demand.L = &in.mu
	return in
}

// addQueue registers q and spawns its fetch loop, unless there is already a queue of that name. It reports
// whether it did.
func (in *intake) addQueue(q *queue, fetchLoop func()) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.queues[q.name] != nil || !in.life.spawn(fetchLoop) {
		return false
	}
	in.queues[q.name] = q
	return true
}

// removeQueue unregisters q, and returns its units to the server.
func (in *intake) removeQueue(q *queue) {
	in.mu.Lock()
	left := q.ready
	q.ready = nil
	delete(in.queues, q.name)
	in.mu.Unlock()
	for _, a := range left {
		a.abandon(0)
	}
	in.wakeWorkers() // a worker may have been waiting for this queue to report
}

func (in *intake) allQueues() []*queue {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Collect(maps.Values(in.queues))
}

// awaitDemand waits until a worker needs units from q. It returns how many units to fetch, or zero if ctx has
// ended, and whether q is still known to be empty.
func (in *intake) awaitDemand(ctx context.Context, q *queue) (n int, empty bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for ctx.Err() == nil && (len(q.ready) > 0 || in.idleCount == 0 || q.worker != anyWorker && !in.idle[q.worker]) {
		q.starved = false // units may arrive while nobody is polling
		in.demand.Wait()
	}
	if ctx.Err() != nil {
		return 0, false
	}
	return min(in.idleCount+int(fetchAhead/max(in.handlerTime, time.Microsecond)), maxFetch), q.starved
}

// wakeFetchLoops makes every call of awaitDemand check its context.
func (in *intake) wakeFetchLoops() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.demand.Broadcast()
}

// report records the result of a fetch from q.
func (in *intake) report(q *queue, fetched []*attempt, starved bool) {
	in.mu.Lock()
	for _, a := range fetched {
		a.fetchedAt = time.Now()
	}
	q.ready, q.starved = append(q.ready, fetched...), starved
	in.mu.Unlock()
	in.wakeWorkers()
}

// addLate adds an attempt that was not ready in time for the report of its fetch.
func (in *intake) addLate(q *queue, a *attempt) {
	in.mu.Lock()
	open := in.queues[q.name] == q
	if open {
		a.fetchedAt, q.ready = time.Now(), append(q.ready, a)
	}
	in.mu.Unlock()
	if open {
		in.wakeWorkers()
	} else {
		a.abandon(0)
	}
}

// wakeWorkers wakes the idle workers for which next would return a unit, but no more than there are units.
func (in *intake) wakeWorkers() {
	in.mu.Lock()
	var woken []int
	shared := 0 // the units that any worker may take
	for _, q := range in.queues {
		if q.worker == anyWorker {
			shared += len(q.ready)
		}
	}
	for worker, idle := range in.idle {
		if !idle {
			continue
		}
		if best := in.bestQueue(worker); best != nil && (best.worker == worker || shared > 0) {
			if best.worker != worker {
				shared--
			}
			in.setIdle(worker, false)
			woken = append(woken, worker)
		}
	}
	in.mu.Unlock()
	for _, worker := range woken {
		in.life.host.Wake(worker)
	}
}

// next returns an attempt for the worker. If there is none, it marks the worker as idle and returns nil.
func (in *intake) next(worker int) *attempt {
	in.mu.Lock()
	defer in.mu.Unlock()
	q := in.bestQueue(worker)
	in.setIdle(worker, q == nil)
	if q == nil {
		in.demand.Broadcast()
		return nil
	}
	a := q.ready[0]
	if q.ready = q.ready[1:]; len(q.ready) == 0 && in.idleCount > 0 {
		in.demand.Broadcast()
	}
	return a
}

// setIdle requires in.mu.
func (in *intake) setIdle(worker int, idle bool) {
	if idle == in.idle[worker] {
		return
	}
	if in.idle[worker] = idle; idle {
		in.idleCount++
	} else {
		in.idleCount--
	}
}

// bestQueue returns the queue whose next unit the worker should take: its own, or else the one with the highest
// priority. It returns nil if no queue has a unit, or if some queue has yet to report. It requires in.mu.
func (in *intake) bestQueue(worker int) (best *queue) {
	for _, q := range in.queues {
		switch {
		case q.worker != worker && q.worker != anyWorker:
		case len(q.ready) == 0:
			if !q.starved {
				return nil
			}
		case best == nil || q.worker == worker || best.worker != worker && q.ready[0].runsBefore(best.ready[0]):
			best = q
		}
	}
	return best
}

// recordHandlerTime raises the estimate at once for a slow handler, and lowers it gradually for a fast one.
func (in *intake) recordHandlerTime(took time.Duration) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.handlerTime = max(took, in.handlerTime/2)
}

// hasReady reports whether any unit of a delivery is waiting for a worker.
func (in *intake) hasReady(q *queue, d *delivery) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.ContainsFunc(q.ready, func(a *attempt) bool { return a.delivery == d })
}

// withdraw removes and returns the attempts that match, among those that are waiting for a worker.
func (in *intake) withdraw(q *queue, match func(*attempt) bool) (withdrawn []*attempt) {
	in.mu.Lock()
	defer in.mu.Unlock()
	q.ready = slices.DeleteFunc(q.ready, func(a *attempt) bool {
		if !match(a) {
			return false
		}
		withdrawn = append(withdrawn, a)
		return true
	})
	if len(withdrawn) > 0 {
		in.demand.Broadcast()
	}
	return withdrawn
}

// returnStale returns to the server the units that have waited too long for a worker. There are two exceptions.
// A unit that is targeted at a worker of this process stays, unless it holds a permit that others may need. And a
// batch of several units stays, because delivery.shareOnDemand deals with it.
func (in *intake) returnStale() {
	for _, q := range in.allQueues() {
		for _, a := range in.withdraw(q, func(a *attempt) bool {
			return a.delivery.isSingle() && time.Since(a.fetchedAt) > maxLocalWait && (q.worker == anyWorker || a.needsPermit())
		}) {
			a.abandon(0)
		}
	}
}
