package session

import (
	"context"

	"github.com/tarai/tarai/cluster/internal/runlog"
)

// admit reports whether a unit that is alone in its batch should run now. If it should, admit has acquired its
// permits. If not, admit has disposed of the unit. It calls beforeWait if it has to wait for a token.
//
// A larger batch needs no admission. Its units are not asked or limited, and it is split if it is redelivered.
func (a *attempt) admit(beforeWait func()) bool {
	s := a.session
	complete, err := a.readHistory()
	switch {
	case !s.life.check(err):
		a.abandon(0)
	case complete:
		a.releaseResources()
		a.delivery.settle(1)
	case a.isAborted():
		a.commitAnswer(runlog.Record{Status: runlog.StatusDropped}, completion{})
	case a.count.isExhausted(s.log.Tries):
		a.commitAnswer(runlog.Record{Status: runlog.StatusSetAside}, completion{})
	case a.isSuspect() && !a.permits.tryIsolate(s.limiter):
		a.abandon(s.life.tick())
	case a.isLimited() && !a.permits.acquireToken(s.limiter, a.kind, beforeWait):
		a.abandon(0)
	default:
		return true
	}
	return false
}

// readHistory reads what the log says about the unit, and reports whether the unit is already complete. For an
// asked unit it also starts to watch for an abort.
func (a *attempt) readHistory() (complete bool, err error) {
	s, d := a.session, a.delivery
	ctx := s.life.ctx
	// A server that was killed may present a redelivery as a first delivery. Normally the earlier attempt's steps
	// then reveal that, by fencing off this attempt. Format 1 wrote no steps, so its units are always checked.
	if d.lease.redelivered || d.record.IsFormat1Unit() {
		if complete, err = a.takeOver(ctx); complete || err != nil {
			return complete, err
		}
	}
	if a.isRetry {
		if answer, err := s.log.Last(ctx, runlog.AnswerSubject(a.id)); answer != nil || err != nil {
			return true, err
		}
		if err := a.count.load(ctx, s.log, a.id); err != nil {
			return false, err
		}
	}
	if a.asked {
		if a.abortWatch, err = s.watches.add(runlog.AbortSubject(a.id), func(*runlog.Record) { a.markAborted() }); err != nil {
			return false, err
		}
		a.abortWatch.polled.Store(true)
		if !s.watches.lookUp(a.abortWatch) {
			return false, context.Cause(ctx)
		}
	}
	return false, nil
}

// takeOver learns what earlier attempts flushed, and reports whether one of them completed the unit. If none
// did, it fences them off.
func (a *attempt) takeOver(ctx context.Context) (complete bool, err error) {
	replay := &a.children.replay
	format1, err := a.session.log.Format1Effects(ctx, a.id)
	if len(format1) > 0 {
		replay.expect(format1)
		a.isRetry, replay.format1 = true, true
	}
	if err != nil || !a.isRetry {
		return false, err
	}
	history, err := a.steps.TakeOver(ctx, 1)
	replay.expect(history.Flushed[0])
	return history.Closed[0], err
}
