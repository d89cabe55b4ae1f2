package session

import (
	"context"
	"sync"

	"github.com/tarai/tarai/cluster/internal/runlog"
)

// An attemptCount detects a poison unit: one that kills every process that runs it.
//
// A process that dies cannot record its death. So a retry raises the unit's count in the log before its handler
// runs, and lowers the count again if it is suspended or abandoned. If the process dies, the count stays raised.
// A unit's first attempt is not recorded, which saves a write for nearly every unit. The server's own count of
// deliveries would not do, because a unit is also redelivered when it is merely returned.
type attemptCount struct {
	lostRetries int // the count in the log when this attempt was admitted

	mu     sync.Mutex // held during each write
	raised bool       // the log has lostRetries+1
}

func (c *attemptCount) load(ctx context.Context, log *runlog.Log, id string) error {
	r, err := log.Last(ctx, runlog.TriesSubject(id))
	if r != nil {
		c.lostRetries = r.Number
	}
	return err
}

// isExhausted reports whether the unit has had all its tries, including the unrecorded first.
func (c *attemptCount) isExhausted(tries int) bool { return c.lostRetries+1 >= tries }

// isSuspect reports whether this is one of the unit's last two tries, and at least its third.
func (c *attemptCount) isSuspect(tries int) bool {
	return c.lostRetries > 0 && c.lostRetries+3 >= tries
}

// store makes the log agree with shouldRaise. It calls shouldRaise under the lock, so that of several concurrent
// calls the last one writes the latest state.
func (c *attemptCount) store(ctx context.Context, log *runlog.Log, id string, shouldRaise func() bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	raise := shouldRaise()
	if raise == c.raised {
		return nil
	}
	r := runlog.Record{Subject: runlog.TriesSubject(id), Number: c.lostRetries}
	if c.raised = raise; raise {
		r.Number++
	}
	return log.Append(ctx, r)
}

// updateCount raises the unit's count if this is a retry whose handler is running, and otherwise lowers it.
func (a *attempt) updateCount() {
	life := a.session.life
	a.delivery.checkFenced()
	if !a.steps.Fenced() {
		life.check(a.count.store(life.ctx, life.log, a.id, func() bool {
			return a.isRetry && !a.suspended.Load() && !a.ended.Load()
		}))
	}
}

// retractCount lowers the count of an attempt that is abandoned, even if the run has just ended in this process.
func (a *attempt) retractCount() {
	life := a.session.life
	if a.isRetry && life.log.Conn.NATS.IsConnected() {
		ctx, cancel := life.graceContext()
		defer cancel()
		_ = a.count.store(ctx, life.log, a.id, func() bool { return false }) // at worst the unit loses one try
	}
}
