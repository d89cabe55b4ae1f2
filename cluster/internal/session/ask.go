package session

import (
	"context"
	"sync"

	"github.com/tarai/tarai/cluster/internal/codec"
	"github.com/tarai/tarai/cluster/internal/runlog"
	"github.com/tarai/tarai/internal/shared/remote"
)

// An askedUnit is a unit whose answer an attempt has asked for. It implements [remote.Question].
type askedUnit struct {
	parent      *attempt
	ctx         context.Context // under which it was asked
	id          string
	answerWatch *watch

	mu           sync.Mutex
	answer       *runlog.Record // nil until it has arrived
	answered     func()         // set by OnAnswer
	stopEndWatch func() bool    // set by OnAnswer; stops watching for the end of the run
	abortWritten chan struct{}  // made by Abort, and closed when the abort has been stored or has failed
}

func (a *attempt) Ask(ctx context.Context, to remote.Address, unit any, priority int) (remote.Question, error) {
	s, life := a.session, a.session.life
	body, err := codec.Encode(unit)
	if err != nil {
		return nil, err
	}
	for {
		c := a.newChild(to, body, priority, true)
		_, repeated := a.children.repeat(c.effect())
		u := &askedUnit{parent: a, ctx: ctx, id: c.key.String()}
		if u.answerWatch, err = s.watches.add(runlog.AnswerSubject(u.id), u.setAnswer); !life.check(err) {
			return nil, err
		}
		a.unanswered.Store(u, nil)
		var answer *runlog.Record
		if a.isRetry {
			answer, err = s.log.AnswerOf(life.ctx, u.id)
		}
		if !life.check(err) {
			return nil, err
		}
		if answer != nil && (answer.Status == runlog.StatusAborted || answer.Status == runlog.StatusDropped) {
			// An earlier attempt aborted this unit, but this attempt may want the answer. Finish that abort, in
			// case the earlier attempt died halfway through it, and ask again under the next ID.
			u.forget()
			if err := s.log.Abort(life.ctx, u.id, false); !life.check(err) {
				return nil, err
			}
			continue
		}
		if answer != nil {
			s.watches.fire(u.answerWatch, answer)
		} else if !repeated {
			err = a.children.add(c)
			if err == nil && a.isSeed() { // the timer would flush it in a moment anyway
				err = a.children.flush(safeChildren)
			}
		}
		if err != nil {
			u.forget()
			return nil, err
		}
		return u, nil
	}
}

func (u *askedUnit) forget() {
	u.parent.session.watches.cancel(u.answerWatch)
	u.parent.unanswered.Delete(u)
}

// setAnswer records the unit's outcome. Only the first call counts.
func (u *askedUnit) setAnswer(r *runlog.Record) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.answer != nil {
		return
	}
	if r.Number == runlog.LeftRunning {
		u.parent.leavesRunning.Store(true)
	}
	u.answer = r
	if u.abortWritten == nil {
		u.parent.unanswered.Delete(u)
	}
	u.notify()
}

// notify calls the callback once both it and the answer are there. It requires u.mu.
func (u *askedUnit) notify() {
	if u.answer != nil && u.answered != nil {
		u.stopEndWatch()
		u.parent.session.active.setAwaited(u, false)
		go u.answered()
	}
}

func (u *askedUnit) OnAnswer(answered func()) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.answered = answered
	// Without this, a reader whose context is detached would not learn that the run has ended.
	u.stopEndWatch = context.AfterFunc(u.parent.session.life.ctx, func() { u.setAnswer(&runlog.Record{Status: runlog.StatusAborted}) })
	u.notify()
}

func (u *askedUnit) MarkAwaited() {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.answer == nil {
		u.parent.children.flushInBackground(safeChildren)
		u.answerWatch.polled.Store(true)
		u.parent.session.active.setAwaited(u, true)
	}
}

func (u *askedUnit) Answer(ctx context.Context, into any) error {
	s := u.parent.session
	panicked, err := decodeOutcome(ctx, s.log, u.answer, into)
	if panicked != nil {
		panic(s.config.NewPanic(panicked.Value, panicked.Stack))
	}
	return err
}
