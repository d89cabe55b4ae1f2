package core

import (
	"context"
	"runtime"
	"unsafe"
	"weak"

	"go.uber.org/atomic"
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
	s.loose = true
	s.ctx, s.cancel = context.WithCancelCause(context.Background())
	done := s.ctx.Done()
	channel := *(**byte)(unsafe.Pointer(&done)) // a channel is a pointer to a heap object
	n.loose = &looseSignal{signal: weak.Make(s), channel: weak.Make(channel)}
	runtime.AddCleanup(channel, dropLoose, looseRef{weak.Make(tr), weak.Make(n)})

	if tr.loose.nodes == nil {
		tr.loose.nodes = make(map[*node]struct{})
		if tr.outer != nil {
			looseSignals.Inc()
			tr.loose.stop = context.AfterFunc(tr.outer, tr.fireAllLoose)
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

func (tr *tree) fireLoose(n *node, cause error) {
	if s := n.loose.signal.Value(); s != nil {
		s.cancel(cause)
	} else if channel := n.loose.channel.Value(); channel != nil {
		// The signal is gone, so nobody else can close this, though it may have.
		done := *(*chan struct{})(unsafe.Pointer(&channel))
		select {
		case <-done:
		default:
			close(done)
		}
	}
	tr.removeLoose(n)
}

func (tr *tree) fireAllLoose() {
	cause := context.Cause(tr.outer)
	tr.mu.Lock()
	defer tr.mu.Unlock()
	for n := range tr.loose.nodes {
		tr.fireLoose(n, cause)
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
	_ = r.source.Err() // for its effect on the signal
	return r.Context.Err()
}

// withRelay returns ctx, or a relay for it if it may hear late.
func withRelay(ctx context.Context) context.Context {
	t := taskBehind(ctx)
	if t == nil || t.env.tree.outer == nil {
		return ctx
	}
	if s := t.signal(); s != nil && s.loose {
		return &relay{ctx, t}
	}
	if r, ok := t.env.tree.outer.(*relay); ok {
		return &relay{ctx, r.source}
	}
	return ctx
}
