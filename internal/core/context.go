package core

import (
	"context"
	"fmt"
	"time"

	"github.com/tarai/tarai/internal/stdctx"
)

const nilContext = "tarai: nil context"

// taskKey is the key for which a task's Value method returns the task itself.
type taskKey struct{}

// abortedContext stands in for an aborted task that has no doneChan. It has no values of its own, so the only key
// for which it returns a value is the context package's private one. That package uses the key to find a context's
// cause, and to attach a derived context to its parent.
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
	done := t.loadDone()
	if done == nil {
		done = t.makeDone()
	}
	t.syncDone(done)
	return done.ctx.Done()
}

// syncDone ends t's doneChan if t has ended, so that Done and Err never disagree with a check for abort.
func (t *Task) syncDone(done *doneChan) {
	switch {
	case done.ctx.Err() != nil:
		if done.weak != nil {
			done.cancel(nil) // this only waits until the goroutine that ended it has ended the derived contexts too
		}
	case !t.Ended():
	case t.state.Load()&(aborted|expired) != 0:
		done.cancel(t.cause())
	case done.weak != nil:
		done.weak.propagate()
	default:
		<-done.ctx.Done() // the outer context is ending its children at this moment
	}
}

// Err implements [context.Context].
func (t *Task) Err() error {
	if done := t.loadDone(); done != nil {
		t.syncDone(done)
		return done.ctx.Err()
	}
	if !t.Ended() {
		return nil
	}
	if done := t.loadDone(); done != nil { // another goroutine has just made it, so its channel may be open
		t.syncDone(done)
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
		return nil // a sched.Limit applies to one call, and not to the calls nested in it
	}
	if key == stdctx.LabelKey {
		return t.env.labels()
	}
	// Only the context package's private key has a value here. All other keys are the user's.
	ifAborted := abortedContext.Value(key)
	if ifAborted == nil {
		return t.env.values.Value(key)
	}
	if done := t.loadDone(); done != nil {
		if done.weak != nil {
			t.retainDone(done)
		}
		return done.ctx.Value(key)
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
