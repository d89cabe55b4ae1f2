package session

import (
	"crypto/rand"
	"sync/atomic"
	"time"

	"github.com/tarai/tarai/cluster/internal/runlog"
)

const (
	maxBatchUnits = 256
	// batchDuration is how long a batch should keep a worker busy, in order to be worth a sync of the disk.
	batchDuration = 10 * time.Millisecond
	// fanOut is the number of batches into which units are divided if they may be slow. A process that leases
	// one of those batches divides it again if other processes want work.
	fanOut = 16
)

// A childBatch is a batch that has not been stored yet.
type childBatch struct {
	route      runlog.Route
	id, status string
	children   []child
}

func (b *childBatch) stored() *runlog.Batch {
	units := make([]runlog.Unit, len(b.children))
	for i, c := range b.children {
		units[i] = c.Unit
	}
	return &runlog.Batch{Route: b.route, ID: b.id, Status: b.status, Units: units}
}

// A batcher groups children into batches. Large batches save syncs, and small ones spread over more processes,
// so it sizes them by how long each kind's handler takes.
type batcher struct {
	log          *runlog.Log
	handlerTimes []atomic.Int64 // by kind, a moving average in nanoseconds; zero until a handler has run here
}

func newBatcher(log *runlog.Log) *batcher {
	return &batcher{log: log, handlerTimes: make([]atomic.Int64, len(log.Kinds))}
}

func (b *batcher) recordHandlerTime(kind int, took time.Duration) {
	const weight = 8
	average := max(int64(took), 1)
	if old := b.handlerTimes[kind].Load(); old != 0 {
		average = old + (average-old)/weight
	}
	b.handlerTimes[kind].Store(average) // it does not matter if a concurrent sample is overwritten
}

// pack groups new children into batches.
func (b *batcher) pack(children []child) []*childBatch { return b.group(children, b.batchSize) }

// spread groups units that other processes are waiting for into about fanOut batches, however fast the units are.
func (b *batcher) spread(children []child) []*childBatch {
	return b.group(children, func(_ runlog.Route, n int) int { return fanOutSize(n) })
}

// batchSize returns how many units to put in each batch, if n units have the given route.
func (b *batcher) batchSize(to runlog.Route, n int) int {
	if !runlog.IsSharedQueue(to.Queue) {
		return 1
	}
	size := fanOutSize(n)
	if took := b.handlerTimes[b.log.KindIndex(to.Kind)].Load(); took > 0 {
		size = max(size, int(min(int64(batchDuration)/took, maxBatchUnits)))
	}
	return min(size, maxBatchUnits)
}

func fanOutSize(n int) int { return (n + fanOut - 1) / fanOut }

// group divides children among batches, and preserves the order of those that have the same route.
func (b *batcher) group(children []child, batchSize func(to runlog.Route, n int) int) []*childBatch {
	type growingBatch struct {
		*childBatch
		unitsLeft, bytes int
	}
	counts := map[runlog.Route]int{}
	for _, c := range children {
		counts[c.Route]++
	}
	var batches []*childBatch
	open, maxBytes := map[runlog.Route]*growingBatch{}, min(runlog.MaxBatchBytes, b.log.Conn.MaxBodySize()/2)
	for _, c := range children {
		if c.asked {
			batches = append(batches, &childBatch{route: c.Route, id: c.key.String(), status: runlog.StatusAsked, children: []child{c}})
			delete(open, c.Route) // later units must not overtake this one
			continue
		}
		o := open[c.Route]
		if o == nil || o.unitsLeft == 0 || o.bytes+c.size() > maxBytes {
			o = &growingBatch{childBatch: &childBatch{route: c.Route, id: rand.Text()}, unitsLeft: batchSize(c.Route, counts[c.Route])}
			open[c.Route], batches = o, append(batches, o.childBatch)
		}
		o.children, o.unitsLeft, o.bytes = append(o.children, c), o.unitsLeft-1, o.bytes+c.size()
	}
	return batches
}
