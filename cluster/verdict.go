package cluster

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tarai/tarai/internal/shared/remote"
	"github.com/tarai/tarai/pool"
)

// verdict reports whether the run is over, and how. own is this process's beat.
//
// It is stuck if every open unit is one that nobody can take, or waits only for units that
// are still open. A beat may be old, but such a wait cannot have ended since.
func (l *ledger) verdict(own beat) (remote.Ending, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.read < l.seeded || l.owed > 0 {
		return remote.Ending{}, false
	}
	waiters, waiting := map[string]bool{}, map[string]int64{} // the second counts them by parcel
	for _, b := range l.liveBeats(own) {
		for id, awaited := range b.Waits {
			if b.whole() && b.Latest <= l.read && !slices.ContainsFunc(awaited, func(id string) bool { return l.open[id] == nil || l.open[id].aborted }) {
				waiters[id] = true
			}
		}
	}
	for id := range waiters {
		parcel, _, _ := strings.Cut(id, "/")
		waiting[parcel]++
	}
	stuck := new(pool.StuckError)
	if l.seeded == 0 {
		if stuck.Waiting++; waiting[seedID] == 0 {
			return remote.Ending{}, false
		}
	}
	left := map[pool.Left]int64{}
	for id, u := range l.open {
		switch reason := l.destination(u).WhyUnrunnable(); {
		case reason != "" && u.aborted:
		case reason != "":
			group := pool.Left{Kind: u.kind, Worker: -1, Reason: reason}
			if u.targeted {
				group.Worker = u.target
			}
			left[group]++
		case waiting[id] >= u.units && !u.aborted:
			stuck.Waiting += u.units
		default:
			return remote.Ending{}, false
		}
	}
	if len(left) == 0 && stuck.Waiting > 0 {
		return remote.Ending{}, false // they wait for units whose abort is on its way
	}
	for kind, n := range l.aside {
		left[pool.Left{Kind: kind, Worker: -1, Reason: "it was set aside when its workers kept dying"}] = n
	}
	if len(left) == 0 {
		return remote.Ending{}, true
	}
	for group, n := range left {
		group.Units = n
		stuck.Left = append(stuck.Left, group)
	}
	slices.SortFunc(stuck.Left, func(a, b pool.Left) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Worker, b.Worker), cmp.Compare(a.Reason, b.Reason))
	})
	return remote.Ending{Err: stuck}, true
}

// destination returns the facts that decide whether any worker can run u.
func (l *ledger) destination(u *openParcel) remote.Destination {
	const graces = 6 // leases, in which a worker may yet join and be given the number
	kind := l.s.kindNamed(u.kind)
	if kind < 0 {
		return remote.Destination{}
	}
	_, issued := l.heard[u.target]
	missing := u.stranded || u.targeted && !issued && (u.aborted || time.Since(u.since) > graces*l.s.Lease)
	return remote.Destination{HasHandler: true, Limit: l.s.Kinds[kind].Limit, TargetMissing: missing, Target: u.target}
}
