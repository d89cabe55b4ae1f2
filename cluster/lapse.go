package cluster

import (
	"errors"
	"sync"
	"time"
)

// A process that was frozen or cut off may have lost its units without being told. A retry
// says in the log that it has started, so after each such lapse an attempt looks there
// before it puts another unit, and gives up if it is not the latest.
type lapses struct {
	sync.Mutex
	noticed time.Time // the last sign that this process is running
	stalls  uint64
}

var errSuperseded = errors.New("cluster: this worker was silent for too long, and its unit has gone to another")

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

// checkLatest returns errSuperseded, and aborts the handler, if another attempt has started.
func (a *attempt) checkLatest() error {
	s := a.s
	if count := s.lapseCount(); a.kind >= 0 && a.lapses.Load() != count {
		try, err := s.last(s.ctx, trySubject(a.id))
		if !s.ok(err) {
			return err
		}
		if try != nil && try.sequence > a.lastTry && try.list != a.name {
			a.superseded.Store(true)
			a.noteAbort(nil)
		}
		a.lapses.Store(count)
	}
	if a.superseded.Load() {
		return errSuperseded
	}
	return nil
}

func (s *session) checkAttempts() {
	s.lapseCount()
	for _, a := range s.census.all() {
		_ = a.checkLatest() // which has aborted it
	}
}
