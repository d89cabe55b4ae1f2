package profile

import (
	"runtime"
	"runtime/metrics"
	"time"
)

// A crowd measures the time that strands lose when more are running than there are
// processors, as the functions of future.All do. It looks only while that may be so, and
// takes goroutines that are ready to run to share the processors evenly.
type crowd struct {
	procs    int
	fake     bool        // the clock is synctest's, by which no time is lost
	timer    *time.Timer // nil unless it is looking
	period   time.Duration
	lookedAt time.Duration
	share    float64       // of a processor that each had then
	lost     time.Duration // by a strand that had been running from the start until then
}

func newCrowd(now time.Time) crowd {
	// Only in a bubble has the time no monotonic reading for Round to strip.
	return crowd{procs: runtime.GOMAXPROCS(0), fake: now == now.Round(0)} //nolint:staticcheck // Equal ignores that reading
}

// clock returns the time at now, less what has been lost.
func (c *crowd) clock(now time.Duration) time.Duration {
	if c.timer == nil {
		return now - c.lost
	}
	return now - c.lost - time.Duration(float64(max(now-c.lookedAt, 0))*(1-c.share))
}

func (r *recorder) lostSoFar() time.Duration {
	if r.crowd.timer == nil {
		return r.crowd.lost
	}
	now := r.now()
	return now - r.crowd.clock(now)
}

// noteCrowd is called, under the lock, when a thread has started running.
func (r *recorder) noteCrowd() {
	if c := &r.crowd; !c.fake && r.running > c.procs && c.timer == nil && !r.finished {
		c.period, c.lookedAt, c.share = time.Millisecond, r.now(), 1
		c.timer = time.AfterFunc(c.period, r.lookAtCrowd)
	}
}

func (r *recorder) lookAtCrowd() {
	samples := []metrics.Sample{{Name: "/sched/goroutines/running:goroutines"}, {Name: "/sched/goroutines/runnable:goroutines"}}
	metrics.Read(samples)
	active := float64(samples[0].Value.Uint64()+samples[1].Value.Uint64()) - 1

	r.Lock()
	defer r.Unlock()
	c, now := &r.crowd, r.now()
	c.share = min(float64(runtime.GOMAXPROCS(0))/max(min(active, float64(r.running)), 1), 1)
	c.lost, c.lookedAt = now-c.clock(now), now
	if c.period *= 2; c.share < 1 {
		c.period = time.Millisecond
	}
	if r.running > c.procs && !r.finished {
		c.timer.Reset(c.period)
	} else {
		c.timer = nil
	}
}
