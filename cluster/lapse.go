package cluster

import (
	"strings"
	"sync"
	"time"
)

// A process that was frozen or cut off may have lost its parcels without being told. Their chains would refuse
// its commits. So that its handlers do not run on in vain, it also looks at each chain after such a lapse.
type lapses struct {
	sync.Mutex
	noticed time.Time // the last sign that this process is running
	stalls  uint64
}

// lapseCount changes whenever this process's leases may have run out.
func (s *session) lapseCount() uint64 {
	l := &s.lapses
	l.Lock()
	defer l.Unlock()
	now := time.Now().Round(0) // the wall clock goes on while a machine sleeps
	if !l.noticed.IsZero() && now.Sub(l.noticed) > s.Lease/2 {
		l.stalls++
	}
	l.noticed = now
	return l.stalls + s.c.nc.Stats().Reconnects
}

// checkLatest aborts the parcel's handlers if another process has taken it over.
func (d *delivery) checkLatest() {
	s := d.s
	count := s.lapseCount()
	if d.lapses.Load() == count {
		return
	}
	last, err := s.last(s.ctx, stepSubject("*", d.owner))
	if !s.ok(err) {
		return
	}
	if last != nil && last.sequence > d.last.Load() && !strings.HasPrefix(last.writer, d.writer) {
		d.supersede()
	}
	d.lapses.Store(count)
}

func (s *session) checkAttempts() {
	s.lapseCount()
	for _, a := range s.census.all() {
		if !a.isSeed() {
			a.delivery.checkLatest()
		}
	}
}
