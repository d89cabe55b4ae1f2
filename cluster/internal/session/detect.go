package session

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tarai/tarai/cluster/internal/runlog"
	"github.com/tarai/tarai/internal/shared/remote"
	"github.com/tarai/tarai/pool"
)

// detectEnd reports whether the run is over, and how it ended. The submitter's own heartbeat is own.
//
// The run has drained if the seed's units have all been read, no unit is open, and no batch is in an outbox. This
// cannot be reported too early. By the time that a record closes a unit, the unit's children are in that record,
// in an earlier one, or in an outbox, and the log has a single order.
//
// The run is stuck if every open unit either cannot run on any worker, or waits only for units that are still
// open. A heartbeat may be old, but a wait for a unit that is still open cannot have ended since.
func (t *tracker) detectEnd(own heartbeat) (ending remote.Ending, over bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.read < t.seedEnd || t.inOutbox > 0 {
		return ending, false
	}
	blocked := t.blockedAttempts(own)
	var waiting int64
	if t.seedEnd == 0 {
		if blocked[runlog.SeedID] == 0 {
			return ending, false
		}
		waiting++
	}
	unrunnable := map[pool.Left]int64{}
	for id, b := range t.open {
		switch reason := t.destination(b).WhyUnrunnable(); {
		case reason != "" && b.aborted: // nobody wants it
		case reason != "":
			group := pool.Left{Kind: b.kind, Worker: -1, Reason: reason}
			if b.targeted {
				group.Worker = b.target
			}
			unrunnable[group]++
		case blocked[id] >= b.units && !b.aborted:
			waiting += b.units
		default:
			return ending, false
		}
	}
	if len(unrunnable) == 0 && waiting > 0 {
		return ending, false // the handlers wait for units whose abort is on its way
	}
	for kind, n := range t.setAside {
		unrunnable[pool.Left{Kind: kind, Worker: -1, Reason: "it was set aside when its workers kept dying"}] = n
	}
	if len(unrunnable) > 0 {
		ending.Err = stuckError(unrunnable, waiting)
	}
	return ending, true
}

// blockedAttempts counts, by owner, the attempts that wait only for units that are open and not aborted. It
// requires t.mu.
func (t *tracker) blockedAttempts(own heartbeat) map[string]int64 {
	mayBeAnswered := func(id string) bool { return t.open[id] == nil || t.open[id].aborted }
	waiters := map[string]bool{} // a set, because after a takeover two processes may report the same attempt
	for _, h := range t.liveHeartbeats(own) {
		if !h.hasAllPages() || h.Latest > t.read {
			continue
		}
		for waiter, awaited := range h.Waits {
			if !slices.ContainsFunc(awaited, mayBeAnswered) {
				waiters[waiter] = true
			}
		}
	}
	blocked := map[string]int64{}
	for waiter := range waiters {
		owner, _, _ := strings.Cut(waiter, "/")
		blocked[owner]++
	}
	return blocked
}

// destination returns the facts that decide whether any worker can run the units of b. It requires t.mu.
func (t *tracker) destination(b *openBatch) remote.Destination {
	const graceLeases = 6 // how long a unit waits for a process to join and be assigned its target's number
	kind := t.log.KindIndex(b.kind)
	if kind < 0 {
		return remote.Destination{}
	}
	_, assigned := t.lastSeen[b.target]
	missing := b.unroutable || b.targeted && !assigned && (b.aborted || time.Since(b.since) > graceLeases*t.log.Lease)
	return remote.Destination{HasHandler: true, Limit: t.log.Kinds[kind].Limit, TargetMissing: missing, Target: b.target}
}

func stuckError(unrunnable map[pool.Left]int64, waiting int64) *pool.StuckError {
	stuck := &pool.StuckError{Waiting: waiting}
	for group, n := range unrunnable {
		group.Units = n
		stuck.Left = append(stuck.Left, group)
	}
	slices.SortFunc(stuck.Left, func(a, b pool.Left) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Worker, b.Worker), cmp.Compare(a.Reason, b.Reason))
	})
	return stuck
}
