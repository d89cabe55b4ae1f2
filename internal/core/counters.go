package core

import (
	"github.com/tarai/tarai/internal/atom"
	"github.com/tarai/tarai/internal/goid"
	"github.com/tarai/tarai/internal/profhook"
)

// Stats mirrors sched.Stats.
type Stats struct {
	Stolen, AbortedBeforeStart, AbortedWhileRunning, DroppedPanics, Spares, Elided int64
}

type event int

const (
	stolen event = iota
	abortedBeforeStart
	abortedWhileRunning
	droppedPanics
	spares
	elided
	events
)

const shardBits = 6

// counters counts the events of a Run that asked for them. It is sharded by
// goroutine, so that counting does not make workers share a cache line.
type counters struct {
	outer    *counters         // that of an enclosing Run
	timeline profhook.Timeline // this Run's or an enclosing one's, if either is traced
	shards   [1 << shardBits]struct {
		counts [events]atom.Word
		_      atom.CacheLine
	}
}

func (t *counters) add(e event) { t.addMany(e, 1) }

func (t *counters) addMany(e event, n int) {
	if t != nil {
		t.addToShards(e, n)
	}
}

func (t *counters) addToShards(e event, n int) {
	shard := hashOf(goid.Get(), shardBits)
	for ; t != nil; t = t.outer {
		t.shards[shard].counts[e].Add(uint64(n))
	}
}

func (t *counters) sum(e event) (total int64) {
	for i := range t.shards {
		total += int64(t.shards[i].counts[e].Load())
	}
	return total
}

func (t *counters) stats() Stats {
	return Stats{t.sum(stolen), t.sum(abortedBeforeStart), t.sum(abortedWhileRunning), t.sum(droppedPanics), t.sum(spares), t.sum(elided)}
}
