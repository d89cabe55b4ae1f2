package core

import "time"

// grain is a worker's estimate of how fine-grained its work is. Work is measured in forks, and the clock is
// read only occasionally, to convert forks to time.
type grain struct {
	smallForks uint64 // how many forks take about smallTime; zero while they are not fine-grained

	lastSmallForks uint64 // the same, from the last sample alone
	sampledAt      time.Duration
	sampledForks   uint64 // worker.forks at that time
	sampledSteals  uint32 // worker.stolenCells at that time
	published      int    // operands of published forks since then
}

const (
	// smallTime is the longest that an operand may take and still count as small.
	smallTime = 50 * time.Microsecond
	// maxFineGrainedGap is the longest average time between forks that still counts as fine-grained.
	maxFineGrainedGap = 4 * time.Microsecond
	// These bound the time that publishing adds to an operand. It is longer in a deep recursion.
	minPublishTime, maxPublishTime = 25 * time.Nanosecond, 200 * time.Nanosecond
	// joinTime is about how long it takes to join a stolen operand that has already ended.
	joinTime = 500 * time.Nanosecond
)

// countPublished counts an operand of a published fork, and the forks that were elided before it. It returns
// w's permit, or nil if w has forked too little to have one.
func (w *worker) countPublished() *permit {
	w.forks++
	p := w.permit.Load()
	if p == nil {
		if w.forks >= sampleEvery && w.scheduler.schedule != BreadthFirst && (w.scheduler.recorded == 0 || currentSample() != nil) {
			p = newPermit()
			p.sampledAt, p.sampledForks, p.sampledSteals = now(), w.forks, w.stolenCells
			w.permit.Store(p)
		}
		return p
	}
	w.countElided(p)
	if p.published++; p.published >= sampleEvery {
		p.sample(w.forks, w.stolenCells)
	}
	return p
}

// sample updates the estimate. It works out how far apart the forks since the last sample would have been if
// all had been elided. A single slow sample is ignored, because garbage collection or preemption may have
// caused it.
func (g *grain) sample(forks uint64, stolenCells uint32) {
	at, n := now(), forks-g.sampledForks
	overhead := time.Duration(g.published)*maxPublishTime + time.Duration(stolenCells-g.sampledSteals)*joinTime
	elapsed := max(at-g.sampledAt-overhead, 1)
	var small uint64
	if elapsed <= time.Duration(n)*maxFineGrainedGap {
		small = min(n*uint64(smallTime)/uint64(elapsed), maxSmall)
	}
	*g = grain{smallForks: max(small, g.lastSmallForks), lastSmallForks: small, sampledAt: at, sampledForks: forks, sampledSteals: stolenCells}
}
