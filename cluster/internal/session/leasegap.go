package session

import (
	"sync"
	"time"

	"github.com/tarai/tarai/cluster/internal/runlog"
)

// A leaseGapDetector notices when this process may have failed to renew its leases, because it was frozen or its
// connection was lost. Its batches may then have gone to other processes, and nobody tells it so.
//
// Correctness does not depend on this, because fencing rejects the commits of such batches. The detector only
// lets their handlers be aborted early.
type leaseGapDetector struct {
	log *runlog.Log

	mu       sync.Mutex
	lastSeen time.Time // when this process was last seen to be running
	freezes  uint64
}

// count returns a number that grows with each gap. It must be called at least once a tick, or it reports a gap.
func (g *leaseGapDetector) count() uint64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := time.Now().Round(0) // uses the wall clock, which keeps running while a machine sleeps
	if !g.lastSeen.IsZero() && now.Sub(g.lastSeen) > g.log.Lease/2 {
		g.freezes++
	}
	g.lastSeen = now
	return g.freezes + g.log.Conn.NATS.Stats().Reconnects
}

// checkAll is called once a tick. It aborts the attempts whose batches were taken over during a gap.
func (g *leaseGapDetector) checkAll(attempts []*attempt) {
	g.count()
	for _, a := range attempts {
		if !a.isSeed() {
			a.delivery.checkFenced()
		}
	}
}
