package core

import (
	"context"
	"runtime"
	"weak"

	"go.uber.org/atomic"

	"github.com/tarai/tarai/internal/atom"
	"github.com/tarai/tarai/internal/weakchan"
)

// A weakDone is how a tree refers to a weak doneChan: one that is not attached to the outer context.
//
// A standard context is detached from its parent only by being cancelled. That suits a task that retires. But a
// flag never retires, and nor do the links of an endless chain of futures, so under a long-lived context their
// doneChans would pile up. The tree therefore refers to those weakly, and forgets each one once nobody could notice
// that it has ended.
//
// Abort ends a weak doneChan at once. The end of the outer context reaches it through context.AfterFunc, and so a
// moment late. Every check that must not be late asks the task, which brings its doneChan up to date first.
//
// # Why the channel is referenced weakly, and may be closed directly
//
// A user may keep only the channel, as in `done := ctx.Done()`, and drop the context. Promise 12 says that the
// channel still closes, and promise 20 that nothing is left once the channel is dropped too. No simpler design
// keeps both:
//
//   - A strong reference to the channel, or to the context that owns it, keeps the channel reachable. The tree
//     would never learn that the user has dropped it. So the reference must be weak, which takes a cast (package
//     weakchan).
//   - A channel of struct{} cannot point to anything, so it cannot keep its context alive. Once the context has
//     been collected, its cancel function is gone, and the channel can only be closed directly. That is safe, since
//     the context can no longer close it.
//   - With a channel of Tarai's own, the context package could not attach a derived context to the task through a
//     wrapper such as WithValue. It would start a goroutine for each, and those contexts would end only after Abort
//     had returned.
type weakDone struct {
	done     weak.Pointer[doneChan]
	channel  weakchan.Ref // the Done channel, which a user may keep without the context
	retained *doneChan    // a strong reference, while derived contexts may be attached; see retainDone
}

// A weakParent is the parent context of a weak doneChan. It forwards to the outer context, except that its own Done
// channel never closes. Because it has an AfterFunc method, the context package hands it the function that ends the
// doneChan with the outer context's error and cause. No cancel function could do that, as the error may be
// DeadlineExceeded.
type weakParent struct {
	context.Context
	propagate func()
}

var neverClosed = make(chan struct{})

func (p *weakParent) Done() <-chan struct{} { return neverClosed }

func (p *weakParent) AfterFunc(f func()) (stop func() bool) {
	p.propagate = f
	return func() bool { return true }
}

// A weakDoneSet is the nodes of a tree that have weak doneChans. It is guarded by the tree's lock.
type weakDoneSet struct {
	nodes map[*doneNode]struct{}
	stop  func() bool // cancels the AfterFunc on the outer context
}

// treesWithWeakDone counts the trees in which a doneChan may end late. While there are none, the Err method of any
// standard context can be trusted.
var treesWithWeakDone atomic.Int32

// A weakDoneRef lets a cleanup find a node without keeping the node alive.
type weakDoneRef struct {
	tree weak.Pointer[abortTree]
	node weak.Pointer[doneNode]
}

// addWeakDone initialises done as the weak doneChan of n. The caller holds the lock.
func (tr *abortTree) addWeakDone(n *doneNode, done *doneChan) {
	done.weak = &weakParent{Context: tr.outerOrBackground()}
	done.ctx, done.cancel = context.WithCancelCause(done.weak)
	channel := weakchan.Make(done.ctx.Done(), dropWeakDone, weakDoneRef{weak.Make(tr), weak.Make(n)})
	n.weakDone = &weakDone{done: weak.Make(done), channel: channel}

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

// endWeakDone ends n's weak doneChan, either by an abort or because the outer context has ended. The caller holds
// the lock.
func (tr *abortTree) endWeakDone(n *doneNode, byAbort bool) {
	switch done := n.weakDone.done.Value(); {
	case done != nil && byAbort:
		done.cancel(ErrAborted)
	case done != nil:
		done.weak.propagate()
	default:
		n.weakDone.channel.Close() // the context has been collected, so nobody else can close the channel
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

// retainDone keeps t's weak doneChan alive for as long as t is, because a derived context may be about to attach to
// it. A derived context refers to t, so none is left once t is unreachable.
func (t *Task) retainDone(done *doneChan) {
	t.withNode(func(n *doneNode) {
		if n.weakDone != nil && n.weakDone.retained == nil {
			n.weakDone.retained = done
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

// endedLate brings the doneChan of the task behind ctx up to date, and reports whether that has ended ctx.
func endedLate(ctx context.Context) bool {
	t := nearestTask(ctx)
	return t != nil && t.Err() != nil && ctx.Err() != nil
}

// A syncedContext wraps a context that derives from a task with a weak doneChan. Its Err method is never late.
type syncedContext struct {
	context.Context
	source *Task
}

func (c *syncedContext) Err() error {
	if c.Context.Err() == nil {
		_ = c.source.Err() // this brings the task's doneChan up to date
	}
	return c.Context.Err()
}

// withSync returns ctx, wrapped in a syncedContext if it may end late.
func withSync(ctx context.Context) context.Context {
	t := nearestTask(ctx)
	if t == nil || t.env.tree.outer == nil {
		return ctx
	}
	if done := t.loadDone(); done != nil && done.weak != nil {
		return &syncedContext{ctx, t}
	}
	if synced, ok := t.env.tree.outer.(*syncedContext); ok {
		return &syncedContext{ctx, synced.source}
	}
	return ctx
}
