package cluster

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/tarai/tarai/internal/remote"
)

// A question is an asked unit, as its asker sees it.
type question struct {
	asker *attempt
	id    string
	watch *watch
	stop  func() bool // ends the wait for the run's end

	mu       sync.Mutex
	answer   *record
	answered func()
}

func (a *attempt) Ask(_ context.Context, to remote.Address, unit any, priority int) (remote.Question, error) {
	s := a.s
	body, err := encode(unit)
	if err = cmp.Or(err, a.checkLatest()); err != nil {
		return nil, err
	}
	for {
		r := a.child(to, body, priority, true)
		a.children.askedAgain(r.id())
		q := &question{asker: a, id: r.id()}
		if q.watch, err = s.watch(answerSubject(q.id), q.found); !s.ok(err) {
			return nil, err
		}
		added, err := s.publish(r)
		var aborted *record
		if err == nil && !added {
			aborted, err = s.last(s.ctx, abortSubject(q.id))
		}
		if !s.ok(err) {
			return nil, err
		}
		if aborted == nil {
			if !added {
				s.look(q.watch)
			}
			return q, nil
		}
		// An earlier attempt gave up on this one, which this attempt may not. The next has a new id.
		s.watches.drop(q.watch)
	}
}

func (q *question) found(r *record) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.answer == nil {
		q.answer = r
		q.notify()
	}
}

func (q *question) notify() {
	if q.answer != nil && q.answered != nil {
		q.stop()
		q.asker.s.census.await(q, false)
		go q.answered()
	}
}

func (q *question) Notify(answered func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.answered = answered
	// A reader with a detached context would not otherwise hear that the run has ended.
	q.stop = context.AfterFunc(q.asker.s.ctx, func() { q.found(&record{status: statusAborted}) })
	q.notify()
}

func (q *question) Await() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.answer == nil {
		q.watch.polled.Store(true)
		q.asker.s.census.await(q, true)
	}
}

func (q *question) Abort() {
	s := q.asker.s
	if !s.watches.drop(q.watch) {
		return
	}
	// A process that leaves, or has lost a unit, aborts its handlers, and their retries will want these answers.
	if s.ctx.Err() == nil && !q.asker.superseded.Load() {
		s.withdrawn.Store(q.id, nil)
		time.AfterFunc(s.Lease, func() { s.withdrawn.Delete(q.id) })
		s.commits.begin(1)
		s.spawn(func() {
			defer s.commits.end(1)
			s.ok(s.abortUnit(s.ctx, q.id))
		})
	}
	q.found(&record{status: statusAborted})
}

func (q *question) Answer(ctx context.Context, into any) error {
	panicked, err := q.asker.s.outcome(ctx, q.answer, into)
	if panicked != nil {
		panic(panicked)
	}
	return err
}

// abortUnit aborts a unit that has no answer, and what it has asked. Its worker would see to
// those, but it may be dead, and they may be keeping every other from finding that out.
func (l *runLog) abortUnit(ctx context.Context, id string) error {
	if answer, err := l.last(ctx, answerSubject(id)); answer != nil || err != nil {
		return err
	}
	if _, err := l.addOnce(ctx, record{subject: abortSubject(id)}); err != nil {
		return err
	}
	return l.abortAskedBy(ctx, id)
}

// abortAskedBy aborts what any attempt at a unit has asked.
func (l *runLog) abortAskedBy(ctx context.Context, parent string) error {
	asked, err := l.childrenOf(ctx, parent, askedRole)
	for id := range asked {
		if err == nil {
			err = l.abortUnit(ctx, id)
		}
	}
	return err
}
