package core

import (
	"context"
	"runtime"
	"unsafe"
	"weak"

	"go.uber.org/atomic"

	"github.com/tarai/tarai/internal/atom"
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
type looseSignal struct {
	signal  weak.Pointer[signal]
	channel weak.Pointer[byte] // the Done channel, which a user may hold without the context
	anchor  *signal            // set while derived contexts may be attached
}

// tether is the parent of a loose signal: tree.outer, except that it never seems to
// end. The context package hands it the function that ends the signal with
// tree.outer's own error and cause, which no cancel function could do.
type tether struct {
	context.Context
	follow func()
}

var neverClosed = make(chan struct{})

func (t *tether) Done() <-chan struct{} { return neverClosed }

func (t *tether) AfterFunc(f func()) (stop func() bool) {
	t.follow = f
	return func() bool { return true }
}

// looseSet is a tree's nodes with loose signals, under the tree's lock.
type looseSet struct {
	nodes map[*node]struct{}
	stop  func() bool // cancels the AfterFunc on tree.outer
}

// looseSignals counts the trees that may hear late. While there are none, a
// standard context's own answer is final.
var looseSignals atomic.Int32

// looseRef names a node to a cleanup without keeping it alive.
type looseRef struct {
	tree weak.Pointer[tree]
	node weak.Pointer[node]
}

func (tr *tree) addLoose(n *node, s *signal) {
	s.loose = &tether{Context: tr.outerOrBackground()}
	s.ctx, s.cancel = context.WithCancelCause(s.loose)
	done := s.ctx.Done()
	channel := *(**byte)(unsafe.Pointer(&done)) // a channel is a pointer to a heap object
	n.loose = &looseSignal{signal: weak.Make(s), channel: weak.Make(channel)}
	runtime.AddCleanup(channel, dropLoose, looseRef{weak.Make(tr), weak.Make(n)})

	if tr.loose.nodes == nil {
		tr.loose.nodes = make(map[*node]struct{})
		if tr.outer != nil {
			looseSignals.Inc()
			tr.loose.stop = context.AfterFunc(tr.outer, atom.Callback(tr.fireAllLoose))
		}
	}
	tr.loose.nodes[n] = struct{}{}
}

func (tr *tree) removeLoose(n *node) {
	n.loose = nil
	delete(tr.loose.nodes, n)
	if len(tr.loose.nodes) > 0 {
		return
	}
	if tr.loose.stop != nil {
		tr.loose.stop()
		looseSignals.Dec()
	}
	tr.loose = looseSet{}
}

// fireLoose ends n's signal, by an abort or else because tree.outer has ended.
func (tr *tree) fireLoose(n *node, aborted bool) {
	switch s, channel := n.loose.signal.Value(), n.loose.channel.Value(); {
	case s != nil && aborted:
		s.cancel(ErrAborted)
	case s != nil:
		s.loose.follow()
	case channel != nil:
		// The signal is gone, so nobody else can close this, though it may have.
		if done := *(*chan struct{})(unsafe.Pointer(&channel)); !isClosed(done) {
			close(done)
		}
	}
	tr.removeLoose(n)
}

func (tr *tree) fireAllLoose() {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	for n := range tr.loose.nodes {
		tr.fireLoose(n, false)
		n.prune()
	}
}

// anchorSignal keeps s alive, as a context may be about to attach to it. Such a
// context refers to t, so once t is unreachable there is none.
func (t *Task) anchorSignal(s *signal) {
	t.withNode(func(n *node) {
		if n.loose != nil && n.loose.anchor == nil {
			n.loose.anchor = s
			runtime.AddCleanup(t, dropAnchor, looseRef{weak.Make(t.env.tree), weak.Make(n)})
		}
	})
}

func (ref looseRef) with(fn func(*tree, *node)) {
	tr, n := ref.tree.Value(), ref.node.Value()
	if tr == nil || n == nil {
		return
	}
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if n.loose != nil {
		fn(tr, n)
	}
}

func dropAnchor(ref looseRef) {
	ref.with(func(_ *tree, n *node) { n.loose.anchor = nil })
}

func dropLoose(ref looseRef) {
	ref.with(func(tr *tree, n *node) {
		tr.removeLoose(n)
		n.prune()
	})
}

// endedLate reports whether ctx ends once the task behind it is up to date.
func endedLate(ctx context.Context) bool {
	t := taskBehind(ctx)
	return t != nil && t.Err() != nil && ctx.Err() != nil
}

// relay is a context that derives from a task which may hear late.
type relay struct {
	context.Context
	source *Task
}

func (r *relay) Err() error {
	if r.Context.Err() == nil {
		_ = r.source.Err() // for its effect on the signal
	}
	return r.Context.Err()
}

// withRelay returns ctx, or a relay for it if it may hear late.
func withRelay(ctx context.Context) context.Context {
	t := taskBehind(ctx)
	if t == nil || t.env.tree.outer == nil {
		return ctx
	}
	if s := t.signal(); s != nil && s.loose != nil {
		return &relay{ctx, t}
	}
	if r, ok := t.env.tree.outer.(*relay); ok {
		return &relay{ctx, r.source}
	}
	return ctx
}
