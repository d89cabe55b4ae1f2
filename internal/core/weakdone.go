package core

import (
	"context"
	"runtime"
	"weak"

	"go.uber.org/atomic"

	"github.com/tarai/tarai/internal/atom"
	"github.com/tarai/tarai/internal/weakchan"
)

// A standard context leaves its parent only by being cancelled. That suits a task,
// which may end when it retires. It does not suit a flag, which is never released,
// nor the links of an endless chain, which do not retire. Their signals are loose:
// not attached to tree.outer, and known to the tree only for as long as somebody
// could notice them end.
//
// A loose signal ends at once on Abort. It hears of tree.outer's end through
// context.AfterFunc, a moment late, so every check that must not be late asks the
// task itself, which brings the signal up to date.
type weakDone struct {
	done     weak.Pointer[doneChan]
	channel  weakchan.Ref // the Done channel, which a user may hold without the context
	retained *doneChan    // set while derived contexts may be attached
}

// weakParent is the parent of a loose signal: tree.outer, except that it never seems to
// end. The context package hands it the function that ends the signal with
// tree.outer's own error and cause, which no cancel function could do.
type weakParent struct {
	context.Context
	propagate func()
}

var neverClosed = make(chan struct{})

func (t *weakParent) Done() <-chan struct{} { return neverClosed }

func (t *weakParent) AfterFunc(f func()) (stop func() bool) {
	t.propagate = f
	return func() bool { return true }
}

// weakDoneSet is a tree's nodes with loose signals, under the tree's lock.
type weakDoneSet struct {
	nodes map[*doneNode]struct{}
	stop  func() bool // cancels the AfterFunc on tree.outer
}

// treesWithWeakDone counts the trees that may hear late. While there are none, a
// standard context's own answer is final.
var treesWithWeakDone atomic.Int32

// weakDoneRef names a node to a cleanup without keeping it alive.
type weakDoneRef struct {
	tree weak.Pointer[abortTree]
	node weak.Pointer[doneNode]
}

func (tr *abortTree) addWeakDone(n *doneNode, s *doneChan) {
	s.weak = &weakParent{Context: tr.outerOrBackground()}
	s.ctx, s.cancel = context.WithCancelCause(s.weak)
	channel := weakchan.Make(s.ctx.Done(), dropWeakDone, weakDoneRef{weak.Make(tr), weak.Make(n)})
	n.weakDone = &weakDone{done: weak.Make(s), channel: channel}

	if tr.weakDones.nodes == nil {
		tr.weakDones.nodes = make(map[*doneNode]struct{})
		if tr.outer != nil {
			treesWithWeakDone.Inc()
			tr.weakDones.stop = context.AfterFunc(tr.outer, atom.Callback(tr.endAllWeakDones))
		}
	}
	tr.weakDones.nodes[n] = struct{}{}
}

func (tr *abortTree) removeWeakDone(n *doneNode) {
	n.weakDone = nil
	delete(tr.weakDones.nodes, n)
	if len(tr.weakDones.nodes) > 0 {
		return
	}
	if tr.weakDones.stop != nil {
		tr.weakDones.stop()
		treesWithWeakDone.Dec()
	}
	tr.weakDones = weakDoneSet{}
}

// endWeakDone ends n's signal, by an abort or else because tree.outer has ended.
func (tr *abortTree) endWeakDone(n *doneNode, aborted bool) {
	switch s := n.weakDone.done.Value(); {
	case s != nil && aborted:
		s.cancel(ErrAborted)
	case s != nil:
		s.weak.propagate()
	default:
		n.weakDone.channel.Close()
	}
	tr.removeWeakDone(n)
}

func (tr *abortTree) endAllWeakDones() {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	for n := range tr.weakDones.nodes {
		tr.endWeakDone(n, false)
		n.prune()
	}
}

// retainDone keeps s alive, as a context may be about to attach to it. Such a
// context refers to t, so once t is unreachable there is none.
func (t *Task) retainDone(s *doneChan) {
	t.withNode(func(n *doneNode) {
		if n.weakDone != nil && n.weakDone.retained == nil {
			n.weakDone.retained = s
			runtime.AddCleanup(t, stopRetaining, weakDoneRef{weak.Make(t.env.tree), weak.Make(n)})
		}
	})
}

func (ref weakDoneRef) with(fn func(*abortTree, *doneNode)) {
	tr, n := ref.tree.Value(), ref.node.Value()
	if tr == nil || n == nil {
		return
	}
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if n.weakDone != nil {
		fn(tr, n)
	}
}

func stopRetaining(ref weakDoneRef) {
	ref.with(func(_ *abortTree, n *doneNode) { n.weakDone.retained = nil })
}

func dropWeakDone(ref weakDoneRef) {
	ref.with(func(tr *abortTree, n *doneNode) {
		tr.removeWeakDone(n)
		n.prune()
	})
}

// endedLate reports whether ctx ends once the task behind it is up to date.
func endedLate(ctx context.Context) bool {
	t := nearestTask(ctx)
	return t != nil && t.Err() != nil && ctx.Err() != nil
}

// syncedContext is a context that derives from a task which may hear late.
type syncedContext struct {
	context.Context
	source *Task
}

func (r *syncedContext) Err() error {
	if r.Context.Err() == nil {
		_ = r.source.Err() // for its effect on the signal
	}
	return r.Context.Err()
}

// withSync returns ctx, or a relay for it if it may hear late.
func withSync(ctx context.Context) context.Context {
	t := nearestTask(ctx)
	if t == nil || t.env.tree.outer == nil {
		return ctx
	}
	if s := t.loadDone(); s != nil && s.weak != nil {
		return &syncedContext{ctx, t}
	}
	if r, ok := t.env.tree.outer.(*syncedContext); ok {
		return &syncedContext{ctx, r.source}
	}
	return ctx
}
