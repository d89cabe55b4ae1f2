package core

import "time"

// grain is what a worker knows of how fine its work is. Size is counted in forks, and the clock is
// read only now and then, to turn that into time.
type grain struct {
	smallForks uint64 // how many forks take about smallTime; zero while they are not dense

	lastSmallForks uint64 // by the last sample alone
	sampledAt      time.Duration
	sampledForks   uint64 // Worker.forks at that time
	sampledSteals  uint32 // and Worker.stolenCells
	published      int    // how many of the forks since then were
}

const (
	smallTime = 50 * time.Microsecond
	// maxFineGrainedGap is the longest that forks may be apart, on average, and still be dense.
	maxFineGrainedGap = 4 * time.Microsecond
	// Publishing adds between these to an operand, the more if the recursion is deep.
	minPublishTime, maxPublishTime = 25 * time.Nanosecond, 200 * time.Nanosecond
	// joinTime is about what it costs to collect a stolen operand that has ended.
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

// sample measures how far apart the forks since the last sample would be if all were elided. One
// slow sample is ignored, since a collection or a preemption may have caused it.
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
