package core

import (
	"context"
)

// A doneChan is a task's Done channel and its cause. It is made when Done is first called. It is a standard
// cancellable context, so that contexts derived from the task attach to it as they would to any other.
//
// A doneChan is usually attached to the tree's outer context, and is detached when its task retires. Where the task
// may never retire it is weak instead (see weakdone.go).
type doneChan struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	weak   *weakParent // nil if it is attached
}

// loadDone returns t's doneChan, or nil if it has none yet.
func (t *Task) loadDone() *doneChan {
	if d := t.details.Load(); d != nil {
		return d.done.Load()
	}
	return nil
}

// makeDone returns t's doneChan, and makes one if there is none.
func (t *Task) makeDone() *doneChan {
	tr, d := t.env.tree, t.ensureDetails()
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if done := d.done.Load(); done != nil {
		return done
	}
	done := new(doneChan)
	switch n := t.linkNode(); {
	case n == nil:
		done.ctx, done.cancel = context.WithCancelCause(context.Background())
		done.cancel(ErrAborted)
	case n.depth <= maxAttachedDepth && t.expireOnRetire():
		done.ctx, done.cancel = context.WithCancelCause(tr.outerOrBackground())
		n.done = done
	default:
		tr.addWeakDone(n, done)
	}
	d.done.Store(done)
	return done
}

func (tr *abortTree) outerOrBackground() context.Context {
	if tr.outer == nil {
		return context.Background()
	}
	return tr.outer
}

// expireOnRetire arranges for expire to be called when t retires. It reports false if t is closed or is a flag.
func (t *Task) expireOnRetire() bool {
	for {
		state := t.state.Load()
		if state&closed != 0 || t.isFlag {
			return false
		}
		if t.state.CompareAndSwap(state, state|expiresOnRetire) {
			return true
		}
	}
}

// expire ends the context of the retired task t, since that is the only way to detach its doneChan from the outer
// context.
func (t *Task) expire() {
	if !t.Ended() {
		t.state.Or(expired)
	}
	var done *doneChan
	t.withNode(func(n *doneNode) {
		done, n.done = n.done, nil
		n.prune()
	})
	if done != nil {
		t.syncDone(done)
	}
}
