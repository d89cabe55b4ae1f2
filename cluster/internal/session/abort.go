package session

import (
	"time"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/cluster/internal/runlog"
)

// An abort is written in the background, but always before the attempt that made it commits. So either the abort
// is in the log, or that attempt is retried, and can abort the unit again.

func (u *askedUnit) Abort() {
	s := u.parent.session
	u.mu.Lock()
	unanswered := s.watches.cancel(u.answerWatch)
	// A process also aborts its handlers when it leaves the run or is fenced off. Those aborts are not written,
	// because the retries will want the answers.
	write := unanswered && s.life.ctx.Err() == nil && !u.parent.steps.Fenced()
	if write {
		u.abortWritten = make(chan struct{})
	}
	u.mu.Unlock()
	if write {
		s.recentAborts.Store(u.id, nil)
		time.AfterFunc(s.log.Lease, func() { s.recentAborts.Delete(u.id) })
		s.commits.begin()
		s.life.spawnOrRun(u.writeAbort)
	}
	if unanswered {
		u.setAnswer(&runlog.Record{Status: runlog.StatusAborted})
	}
}

func (u *askedUnit) writeAbort() {
	s := u.parent.session
	if u.parent.children.flushAsked() == nil {
		s.life.check(s.log.Abort(s.life.ctx, u.id, u.parent.isAborted()))
	}
	s.commits.end(1)
	u.parent.unanswered.Delete(u)
	close(u.abortWritten)
}

// awaitAborts is called when the handler has returned. It waits until the handler's aborts are in the log, or
// the run has ended in this process.
func (a *attempt) awaitAborts() {
	var writes []chan struct{}
	for key := range a.unanswered.Range {
		u := key.(*askedUnit)
		if abort.Requested(u.ctx) { // the unit's future may not have noticed yet
			u.Abort()
		}
		u.mu.Lock()
		if u.abortWritten != nil {
			writes = append(writes, u.abortWritten)
		} else if u.answer == nil {
			a.leavesRunning.Store(true)
		}
		u.mu.Unlock()
	}
	for _, written := range writes {
		<-written
	}
}
