package cluster

import (
	"context"
	"time"

	"github.com/tarai/tarai/abort"
)

// An abort is written in the background, but before its author counts as done. So it is either
// in the log, or the author is tried again, and aborts the unit again if it wants to.

// leftRunning is the number of an answer under which there may be questions that have none yet.
// An abort from above need not look under the others.
const leftRunning = 1

func (q *question) Abort() {
	s := q.asker.s
	q.mu.Lock()
	open := s.watches.drop(q.watch)
	// A process that leaves, or has lost a unit, aborts its handlers, and their retries will want these answers.
	withdraw := open && s.ctx.Err() == nil && !q.asker.chain.superseded.Load()
	if withdraw {
		q.withdrawn = make(chan struct{})
	}
	q.mu.Unlock()
	if withdraw {
		s.withdrawn.Store(q.id, nil)
		time.AfterFunc(s.Lease, func() { s.withdrawn.Delete(q.id) })
		s.commits.begin()
		s.spawnOrRun(q.recordAbort)
	}
	if open {
		q.found(&record{status: statusAborted})
	}
}

func (q *question) recordAbort() {
	s := q.asker.s
	if q.asker.releaseQuestions() == nil {
		s.ok(s.abortUnit(s.ctx, q.id, q.asker.isAborted()))
	}
	s.commits.end(1)
	q.asker.questions.Delete(q)
	close(q.withdrawn)
}

// awaitAborts returns when the log has those of the handler, which has returned, or the run has ended here.
func (a *attempt) awaitAborts() {
	var writing []chan struct{}
	for key := range a.questions.Range {
		q := key.(*question)
		if abort.Requested(q.ctx) { // its future may not have heard yet
			q.Abort()
		}
		q.mu.Lock()
		if q.withdrawn != nil {
			writing = append(writing, q.withdrawn)
		} else if q.answer == nil {
			a.leavesRunning.Store(true)
		}
		q.mu.Unlock()
	}
	for _, written := range writing {
		<-written
	}
}

// abortUnit aborts a unit unless it has its answer, and whatever is running under it. Its worker
// would see to those, but it may be dead, and they may be keeping every other from finding that out.
//
// With echo, it only passes on an abort whose author is going through the whole tree. It then stops
// where another has been, or a chain would take quadratic time.
func (l *runLog) abortUnit(ctx context.Context, id string, echo bool) error {
	answer, err := l.last(ctx, answerSubject(id))
	more := answer != nil && answer.number == leftRunning
	if err == nil && answer == nil {
		more, err = l.addOnce(ctx, record{subject: abortSubject(id)})
		more = more || !echo
	}
	if err != nil || !more {
		return err
	}
	return l.abortAskedBy(ctx, id, echo)
}

// abortAskedBy aborts what any attempt at a unit has asked.
func (l *runLog) abortAskedBy(ctx context.Context, parent string, echo bool) error {
	asked, err := l.askedBy(ctx, parent)
	for _, id := range asked {
		if err == nil {
			err = l.abortUnit(ctx, id, echo)
		}
	}
	return err
}
