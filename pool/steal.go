package pool

import (
	"runtime"
	"time"
)

// Each worker has its own queues, so the best unit of the whole pool may be at another worker. A runner therefore
// scans the tops of the other workers, and steals from one that has better units than its own. A scan costs
// cache misses, so the runner runs a batch of short units between scans.
const (
	// scanInterval is how long a batch should take. A unit that takes longer is a batch by itself.
	scanInterval = 8 * time.Microsecond
	maxBatch     = 128
	// workersPerScan bounds the cost of a scan in a large pool.
	workersPerScan = 8
	// idleScans is how many tops a worker with no units reads before it goes idle. That takes about as long as
	// waking an idle worker.
	idleScans = 256
)

// startBatch chooses the size of the next batch from how long the last one took.
func (rn *runner) startBatch() {
	now, previous := time.Now(), rn.batchSize
	fit := time.Duration(rn.batchSize) * scanInterval / max(now.Sub(rn.scannedAt), 1)
	rn.batchSize = max(min(int(fit), 2*rn.batchSize, maxBatch), 1)
	if rn.batchLeft, rn.scannedAt = rn.batchSize, now; max(previous, rn.batchSize) > 1 {
		rn.worker.setBatching(rn.batchSize > 1)
	}
}

// scan reads the tops of up to n workers. It steals a batch from the best of them, if that is better than the
// runner's own worker.
func (rn *runner) scan(n int) {
	w, workers := rn.worker, rn.worker.run.workers
	best, top := w, w.top.Load()
	for range min(n, len(workers)) {
		if rn.lastScanned++; rn.lastScanned == len(workers) {
			rn.lastScanned = 0
		}
		if other := workers[rn.lastScanned].top.Load(); other > top {
			best, top = &workers[rn.lastScanned], other
		}
	}
	if best != w {
		w.stealFrom(best, rn.batchSize)
	}
}

// scanUntilFound is called when the worker's queues are empty. It keeps scanning for a moment, as long as another
// worker is busy and so may be about to put a unit.
func (rn *runner) scanUntilFound() {
	w, r := rn.worker, rn.worker.run
	for scanned := 0; scanned < r.idleScans; scanned += len(r.workers) {
		rn.scan(len(r.workers))
		found := w.top.Load() != noPriority || w.hasPending.Load() || r.sharedTop.Load() != noPriority
		if found || int(r.idleCount.Load()) >= len(r.workers)-1 {
			return
		}
		runtime.Gosched()
	}
}

// stealFrom takes up to n units from victim's best queue. It takes only units that are better than all of w's,
// and at most half of the queue, rounded up.
func (w *worker) stealFrom(victim *worker, n int) {
	first, second := w, victim
	if first.index > second.index {
		first, second = second, first
	}
	first.mu.Lock()
	second.mu.Lock()
	if i := victim.best; !w.run.ended.Load() { // after the end, a stolen unit could escape being dropped
		from, to := victim.queues[i], w.queues[i]
		w.lastSeq = max(w.lastSeq, from.moveTo(to, min(n, (from.len()+1)/2), w.fronts[w.best].asTop()))
		w.setFront(i, to.front())
		victim.setFront(i, from.front())
		victim.publishTop()
	}
	second.mu.Unlock()
	first.mu.Unlock()
	// A worker that was going idle may have read w's top before the move and the victim's after it.
	w.run.wakeAnyUnlocked()
}
