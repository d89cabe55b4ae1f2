package profile

import (
	"runtime"
	"runtime/metrics"
	"time"
)

// A contention estimates the time that strands spend waiting for a processor, so that it can be left out of
// their costs. That happens when more threads are running than there are processors, as with future.All. Only
// then does it sample the runtime's counts of goroutines. It assumes that runnable goroutines share the
// processors evenly.
type contention struct {
	procs     int
	fake      bool          // the clock is synctest's, so no time is lost
	timer     *time.Timer   // nil unless it is sampling
	period    time.Duration // between samples
	sampledAt time.Duration // the time of the last sample
	share     float64       // the fraction of a processor that each thread had at that sample
	lost      time.Duration // what a strand that had run from the start would have lost by that sample
}

func newContention(now time.Time) contention {
	// A time has no monotonic reading for Round to strip only in a synctest bubble.
	return contention{procs: runtime.GOMAXPROCS(0), fake: now == now.Round(0)} //nolint:staticcheck // Equal ignores that reading
}

// clock returns now, less the time that has been lost.
func (c *contention) clock(now time.Duration) time.Duration {
	if c.timer == nil {
		return now - c.lost
	}
	return now - c.lost - time.Duration(float64(max(now-c.sampledAt, 0))*(1-c.share))
}

func (r *recorder) lostSoFar() time.Duration {
	if r.contention.timer == nil {
		return r.contention.lost
	}
	now := r.now()
	return now - r.contention.clock(now)
}

// checkContention starts sampling if too many threads are running. It is called, under the lock, whenever a
// thread starts to run.
func (r *recorder) checkContention() {
	if c := &r.contention; !c.fake && r.running > c.procs && c.timer == nil && !r.finished {
		c.period, c.sampledAt, c.share = time.Millisecond, r.now(), 1
		c.timer = time.AfterFunc(c.period, r.sampleContention)
	}
}

func (r *recorder) sampleContention() {
	samples := []metrics.Sample{{Name: "/sched/goroutines/running:goroutines"}, {Name: "/sched/goroutines/runnable:goroutines"}}
	metrics.Read(samples)
	active := float64(samples[0].Value.Uint64()+samples[1].Value.Uint64()) - 1

	r.Lock()
	defer r.Unlock()
	c, now := &r.contention, r.now()
	c.share = min(float64(runtime.GOMAXPROCS(0))/max(min(active, float64(r.running)), 1), 1)
	c.lost, c.sampledAt = now-c.clock(now), now
	if c.period *= 2; c.share < 1 {
		c.period = time.Millisecond
	}
	if r.running > c.procs && !r.finished {
		c.timer.Reset(c.period)
	} else {
		c.timer = nil
	}
}
