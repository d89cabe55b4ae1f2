package cluster

import (
	"context"
	"sync"

	"github.com/tarai/tarai/internal/shared/remote"
)

// A question is an asked unit, as its asker sees it.
type question struct {
	asker *attempt
	ctx   context.Context // that it was asked under
	id    string
	watch *watch
	stop  func() bool // ends the wait for the run's end

	mu        sync.Mutex
	answer    *record
	answered  func()
	withdrawn chan struct{} // made by Abort, and closed when the log has that, or never will
}

func (a *attempt) Ask(ctx context.Context, to remote.Address, unit any, priority int) (remote.Question, error) {
	s := a.s
	body, err := encode(unit)
	if err != nil {
		return nil, err
	}
	for {
		c := a.child(to, body, priority, true)
		_, repeated := a.children.repeat(c.effect())
		q := &question{asker: a, ctx: ctx, id: c.key.String()}
		if q.watch, err = s.watch(answerSubject(q.id), q.found); !s.ok(err) {
			return nil, err
		}
		a.questions.Store(q, nil)
		var answer *record
		if a.retried {
			answer, err = s.fateOf(s.ctx, q.id)
		}
		if !s.ok(err) {
			return nil, err
		}
		if answer != nil && (answer.status == statusAborted || answer.status == statusDropped) {
			// An earlier attempt gave up on this one, which this attempt may not. The next has a new id.
			q.forget()
			if err := s.abortUnit(s.ctx, q.id, false); !s.ok(err) { // which that may have left half done
				return nil, err
			}
			continue
		}
		if answer != nil {
			s.deliver(q.watch, answer)
		} else if !repeated {
			err = a.addQuestion(c)
		}
		if err != nil {
			q.forget()
			return nil, err
		}
		return q, nil
	}
}

// addQuestion holds a handler's question. The seed's is stored at once, since it would be in a moment anyway.
func (a *attempt) addQuestion(c child) error {
	if err := a.addChild(c); err != nil || !a.isSeed() {
		return err
	}
	return a.release(safeChildren)
}

func (q *question) forget() {
	q.asker.s.watches.drop(q.watch)
	q.asker.questions.Delete(q)
}

// fateOf returns a unit's answer, or what that will be if it has been aborted, or nil.
func (l *runLog) fateOf(ctx context.Context, id string) (*record, error) {
	if aborted, err := l.last(ctx, abortSubject(id)); aborted != nil || err != nil {
		return &record{status: statusAborted}, err
	}
	return l.last(ctx, answerSubject(id))
}

func (q *question) found(r *record) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.answer != nil {
		return
	}
	if r.number == leftRunning {
		q.asker.leavesRunning.Store(true)
	}
	if q.answer = r; q.withdrawn == nil {
		q.asker.questions.Delete(q)
	}
	q.notify()
}

func (q *question) notify() {
	if q.answer != nil && q.answered != nil {
		q.stop()
		q.asker.s.census.await(q, false)
		go q.answered()
	}
}

func (q *question) OnAnswer(answered func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.answered = answered
	// A reader with a detached context would not otherwise hear that the run has ended.
	q.stop = context.AfterFunc(q.asker.s.ctx, func() { q.found(&record{status: statusAborted}) })
	q.notify()
}

func (q *question) MarkAwaited() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.answer == nil {
		q.asker.releaseSoon(safeChildren)
		q.watch.polled.Store(true)
		q.asker.s.census.await(q, true)
	}
}

func (q *question) Answer(ctx context.Context, into any) error {
	panicked, err := q.asker.s.outcome(ctx, q.answer, into)
	if panicked != nil {
		panic(panicked)
	}
	return err
}
