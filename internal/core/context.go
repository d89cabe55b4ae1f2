package core

import (
	"context"
	"fmt"
	"time"

	"github.com/tarai/tarai/internal/stdctx"
)

const nilContext = "tarai: nil context"

// taskKey is the key under which a task answers Value with itself.
type taskKey struct{}

// abortedContext stands in for an aborted task that has no signal of its own. It
// has no values, so any key that it answers is the context package's own: the one
// by which that package finds a cause, and a parent to attach a derived context to.
var abortedContext = func() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	cancel(ErrAborted)
	return ctx
}()

// Deadline implements [context.Context].
func (t *Task) Deadline() (time.Time, bool) {
	if outer := t.env.tree.outer; outer != nil {
		return outer.Deadline()
	}
	return time.Time{}, false
}

// Done implements [context.Context].
func (t *Task) Done() <-chan struct{} {
	s := t.loadDone()
	if s == nil {
		s = t.makeDone()
	}
	t.syncDone(s)
	return s.ctx.Done()
}

// syncDone ends s if t has ended, so that the two never disagree.
func (t *Task) syncDone(s *doneChan) {
	switch {
	case s.ctx.Err() != nil:
		if s.weak != nil {
			s.cancel(nil) // which only waits for whoever ended it to reach the contexts that derive from it
		}
	case !t.Ended():
	case t.state.Load()&(aborted|expired) != 0:
		s.cancel(t.cause())
	case s.weak != nil:
		s.weak.propagate()
	default:
		<-s.ctx.Done() // tree.outer is cancelling its children at this moment
	}
}

// Err implements [context.Context].
func (t *Task) Err() error {
	if s := t.loadDone(); s != nil {
		t.syncDone(s)
		return s.ctx.Err()
	}
	if !t.Ended() {
		return nil
	}
	if s := t.loadDone(); s != nil { // made just now, so its channel may be open
		t.syncDone(s)
	}
	if t.state.Load()&(aborted|expired) != 0 {
		return context.Canceled
	}
	return t.env.tree.outer.Err()
}

// Value implements [context.Context].
func (t *Task) Value(key any) any {
	if key == (taskKey{}) {
		return t
	}
	if key == (limitKey{}) {
		return nil
	}
	if key == stdctx.LabelKey {
		return t.env.labels()
	}
	ifAborted := abortedContext.Value(key)
	if ifAborted == nil {
		return t.env.values.Value(key)
	}
	if s := t.loadDone(); s != nil {
		if s.weak != nil {
			t.retainDone(s)
		}
		return s.ctx.Value(key)
	}
	if t.searchAncestors()&aborted != 0 {
		return ifAborted
	}
	if outer := t.env.tree.outer; outer != nil {
		return outer.Value(key)
	}
	return nil
}

// String keeps fmt from reading the fields, which would be a data race.
func (t *Task) String() string {
	if s, ok := t.env.values.(fmt.Stringer); ok {
		return s.String() + ".Task"
	}
	return fmt.Sprintf("%T.Task", t.env.values)
}
