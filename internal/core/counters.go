package core

import (
	"github.com/tarai/tarai/internal/atom"
	"github.com/tarai/tarai/internal/goid"
	"github.com/tarai/tarai/internal/profhook"
)

// Stats has the same fields as sched.Stats, which documents them.
type Stats struct {
	Stolen, AbortedBeforeStart, AbortedWhileRunning, DroppedPanics, Spares, Elided int64
}

type event int

const (
	stolen event = iota
	abortedBeforeStart
	abortedWhileRunning
	droppedPanics
	extraWorkers
	elided
	events
)

const shardBits = 6

// counters counts the events of a Run that asked for statistics. A nil *counters counts nothing. The counts are
// sharded by goroutine, so that workers do not write to the same cache line.
type counters struct {
	outer    *counters         // the counters of an enclosing Run, which count the same events
	timeline profhook.Timeline // the timeline of this Run or an enclosing one, if either is traced
	shards   [1 << shardBits]struct {
		counts [events]atom.Word
		_      atom.CacheLine
	}
}

func (c *counters) add(e event) { c.addMany(e, 1) }

func (c *counters) addMany(e event, n int) {
	if c != nil {
		c.addToShards(e, n)
	}
}

func (c *counters) addToShards(e event, n int) {
	shard := hashOf(goid.Get(), shardBits)
	for ; c != nil; c = c.outer {
		c.shards[shard].counts[e].Add(uint64(n))
	}
}

func (c *counters) sum(e event) (total int64) {
	for i := range c.shards {
		total += int64(c.shards[i].counts[e].Load())
	}
	return total
}

func (c *counters) stats() Stats {
	return Stats{c.sum(stolen), c.sum(abortedBeforeStart), c.sum(abortedWhileRunning), c.sum(droppedPanics), c.sum(extraWorkers), c.sum(elided)}
}

// timelineOf returns the profiler's timeline for the Run that t is under, or nil if there is none. t may be nil.
func timelineOf(t *Task) profhook.Timeline {
	if t == nil || t.env.scheduler == nil || t.env.scheduler.counters == nil {
		return nil
	}
	return t.env.scheduler.counters.timeline
}
