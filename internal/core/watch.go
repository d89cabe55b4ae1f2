package core

import (
	"context"
	"slices"

	"github.com/tarai/tarai/internal/atom"
)

// signal is a task's Done channel and cause. It is a standard context, made when
// first asked for, so that contexts derived from the task attach to it as usual.
type signal struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	loose  *tether // see loose.go; otherwise pinned: attached to tree.outer until the task retires
}

// watchTree lets Abort find the signals and the askedLists under a task. It has a node for each
// task with either, and for each ancestor that may yet be aborted. Its lock is taken only for
// tasks with the watched bit, which never happens if nobody calls Done or uses a memo table.
//
// A node is linked, and the watched bit set, under the lock. Abort sets stopped
// and reads watched in one step. So either the linker sees stopped, or Abort
// takes the lock after it and sees the node.
type watchTree struct {
	mu    atom.Mutex
	root  *node
	loose looseSet
}

// node never points to its task, which must be free to be collected.
type node struct {
	parent, child, prev, next *node
	depth                     int
	state                     uint64 // the task's closed and settled bits, as last heard
	signal                    *signal
	loose                     *looseSignal
	asked                     *askedList  // of an open task
	stopOuter                 func() bool // ends the wait for tree.outer on behalf of asked
}

func (t *Task) signal() *signal {
	if e := t.extra.Load(); e != nil {
		return e.signal.Load()
	}
	return nil
}

func (t *Task) makeSignal() *signal {
	tr, e := t.env.tree, t.more()
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if s := e.signal.Load(); s != nil {
		return s
	}
	s := new(signal)
	switch n := t.link(); {
	case n == nil:
		s.ctx, s.cancel = context.WithCancelCause(context.Background())
		s.cancel(ErrAborted)
	case n.depth <= maxPinnedDepth && t.pin():
		s.ctx, s.cancel = context.WithCancelCause(tr.outerOrBackground())
		n.signal = s
	default:
		tr.addLoose(n, s)
	}
	e.signal.Store(s)
	return s
}

// watchFor has list abandoned if the open task t ends from now on.
func (t *Task) watchFor(list *askedList) {
	tr := t.env.tree
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if n := t.link(); n != nil {
		if n.asked = list; tr.outer != nil {
			n.stopOuter = context.AfterFunc(tr.outer, func() { abandon([]*askedList{list}) })
		}
	}
}

// takeAsked stops watching for n's askedList, and returns it if there is one.
func (n *node) takeAsked() *askedList {
	list := n.asked
	if n.stopOuter != nil {
		n.stopOuter()
	}
	n.asked, n.stopOuter = nil, nil
	return list
}

func (tr *tree) outerOrBackground() context.Context {
	if tr.outer == nil {
		return context.Background()
	}
	return tr.outer
}

// pin arranges for expire to be called when t retires, if t is still open.
func (t *Task) pin() bool {
	for {
		state := t.state.Load()
		if state&closed != 0 || t.isFlag {
			return false
		}
		if t.state.CompareAndSwap(state, state|pinned) {
			return true
		}
	}
}

// link returns t's node, or nil if t is stopped. The lock is held.
func (t *Task) link() *node {
	tr := t.env.tree
	if tr.root == nil {
		tr.root = new(node)
	}
	above := tr.root
	var missing []*Task
	for p := t; p != nil && p.env.tree == tr; p = p.parent.Load() {
		e := p.more()
		state := p.state.Or(watched)
		if state&stopped != 0 {
			t.state.Or(stopped)
			return nil
		}
		if e.node != nil && e.node.parent != nil {
			above = e.node
			break
		}
		if p == t || !transparent(state) {
			missing = append(missing, p)
		}
	}
	for _, p := range slices.Backward(missing) {
		n := &node{depth: above.depth + 1}
		n.follow(p)
		above.adopt(n)
		p.more().node, above = n, n
	}
	return above
}

func (n *node) follow(t *Task) {
	n.state = t.state.Load()
	if t.isFlag {
		n.state |= closed // there is no function to wait for
	}
	if n.state&stopped != 0 {
		n.state &^= settled // its children must still be here when Abort comes for them
	}
}

func (n *node) adopt(child *node) {
	child.parent, child.prev, child.next = n, nil, n.child
	if n.child != nil {
		n.child.prev = child
	}
	n.child = child
}

func (n *node) unlink() {
	if n.prev != nil {
		n.prev.next = n.next
	} else {
		n.parent.child = n.next
	}
	if n.next != nil {
		n.next.prev = n.prev
	}
	n.parent, n.prev, n.next = nil, nil, nil
}

// prune removes n, and then its ancestors, for as long as they serve nothing. The
// node of an open task stays, so that a deep stack is linked only once.
func (n *node) prune() {
	for n.parent != nil && n.signal == nil && n.loose == nil {
		parent := n.parent
		if n.state&settled == 0 && (n.child != nil || n.state&closed == 0) {
			return
		}
		for child := n.child; child != nil; child = n.child {
			child.unlink()
			parent.adopt(child)
		}
		n.unlink()
		n = parent
	}
}

// withNode calls fn, under the lock, if t has a linked node.
func (t *Task) withNode(fn func(*node)) {
	tr := t.env.tree
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if n := t.more().node; n != nil && n.parent != nil {
		fn(n)
	}
}

// updateNode follows a change of t's closed or settled bit.
func (t *Task) updateNode() {
	t.withNode(func(n *node) {
		if n.follow(t); n.state&closed != 0 {
			n.takeAsked()
		}
		n.prune()
	})
}

// expire ends the context of a retired task, to detach its signal from tree.outer.
func (t *Task) expire() {
	if !t.Ended() {
		t.state.Or(expired)
	}
	var s *signal
	t.withNode(func(n *node) {
		s, n.signal = n.signal, nil
		n.prune()
	})
	if s != nil {
		t.updateSignal(s)
	}
}

// fireNode ends every signal under the stopped task t, removes their nodes, and returns their askedLists.
func (t *Task) fireNode() (asked []*askedList) {
	t.withNode(func(top *node) {
		above := top.parent
		for n := top; n != above; {
			if n.child != nil {
				n = n.child
				continue
			}
			if n.signal != nil {
				n.signal.cancel(ErrAborted)
			}
			if n.loose != nil {
				t.env.tree.fireLoose(n, true)
			}
			if list := n.takeAsked(); list != nil {
				asked = append(asked, list)
			}
			parent := n.parent
			n.unlink()
			n = parent
		}
		above.prune()
	})
	return asked
}
