package core

import (
	"context"
	"slices"

	"github.com/tarai/tarai/internal/atom"
)

// doneChan is a task's Done channel and cause. It is a standard context, made when
// first asked for, so that contexts derived from the task attach to it as usual.
type doneChan struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	weak   *weakParent // see weakdone.go; otherwise pinned: attached to tree.outer until the task retires
}

// doneTree lets Abort find the signals and the askedLists under a task. It has a node for each
// task with either, and for each ancestor that may yet be aborted. Its lock is taken only for
// tasks with the watched bit, which never happens if nobody calls Done or uses a memo table.
//
// A node is linked, and the watched bit set, under the lock. Abort sets stopped
// and reads watched in one step. So either the linker sees stopped, or Abort
// takes the lock after it and sees the node.
type doneTree struct {
	mu        atom.Mutex
	root      *doneNode
	weakDones weakDoneSet
}

// doneNode never points to its task, which must be free to be collected.
type doneNode struct {
	parent, child, prev, next *doneNode
	depth                     int
	state                     uint64 // the task's closed and settled bits, as last heard
	done                      *doneChan
	weakDone                  *weakDone
	computations              *computationList // of an open task
	stopOuter                 func() bool      // ends the wait for tree.outer on behalf of asked
}

func (t *Task) loadDone() *doneChan {
	if e := t.details.Load(); e != nil {
		return e.done.Load()
	}
	return nil
}

func (t *Task) makeDone() *doneChan {
	tr, e := t.env.tree, t.ensureDetails()
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if s := e.done.Load(); s != nil {
		return s
	}
	s := new(doneChan)
	switch n := t.linkNode(); {
	case n == nil:
		s.ctx, s.cancel = context.WithCancelCause(context.Background())
		s.cancel(ErrAborted)
	case n.depth <= maxAttachedDepth && t.expireOnRetire():
		s.ctx, s.cancel = context.WithCancelCause(tr.outerOrBackground())
		n.done = s
	default:
		tr.addWeakDone(n, s)
	}
	e.done.Store(s)
	return s
}

// watchComputations has list abandoned if the open task t ends from now on.
func (t *Task) watchComputations(list *computationList) {
	tr := t.env.tree
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if n := t.linkNode(); n != nil {
		if n.computations = list; tr.outer != nil {
			n.stopOuter = context.AfterFunc(tr.outer, func() { abortUnwanted([]*computationList{list}) })
		}
	}
}

// takeComputations stops watching for n's computationList, and returns it if there is one.
func (n *doneNode) takeComputations() *computationList {
	list := n.computations
	if n.stopOuter != nil {
		n.stopOuter()
	}
	n.computations, n.stopOuter = nil, nil
	return list
}

func (tr *abortTree) outerOrBackground() context.Context {
	if tr.outer == nil {
		return context.Background()
	}
	return tr.outer
}

// expireOnRetire arranges for expire to be called when t retires, if t is still open.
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

// linkNode returns t's node, or nil if t is stopped. The lock is held.
func (t *Task) linkNode() *doneNode {
	tr := t.env.tree
	if tr.root == nil {
		tr.root = new(doneNode)
	}
	above := tr.root
	var missing []*Task
	for p := t; p != nil && p.env.tree == tr; p = p.parent.Load() {
		e := p.ensureDetails()
		state := p.state.Or(hasDoneNode)
		if state&aborted != 0 {
			t.state.Or(aborted)
			return nil
		}
		if e.doneNode != nil && e.doneNode.parent != nil {
			above = e.doneNode
			break
		}
		if p == t || !bypassable(state) {
			missing = append(missing, p)
		}
	}
	for _, p := range slices.Backward(missing) {
		n := &doneNode{depth: above.depth + 1}
		n.copyState(p)
		above.adopt(n)
		p.ensureDetails().doneNode, above = n, n
	}
	return above
}

func (n *doneNode) copyState(t *Task) {
	n.state = t.state.Load()
	if t.isFlag {
		n.state |= closed // there is no function to wait for
	}
	if n.state&aborted != 0 {
		n.state &^= committed // its children must still be here when Abort comes for them
	}
}

func (n *doneNode) adopt(child *doneNode) {
	child.parent, child.prev, child.next = n, nil, n.child
	if n.child != nil {
		n.child.prev = child
	}
	n.child = child
}

func (n *doneNode) unlink() {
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
func (n *doneNode) prune() {
	for n.parent != nil && n.done == nil && n.weakDone == nil {
		parent := n.parent
		if n.state&committed == 0 && (n.child != nil || n.state&closed == 0) {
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
func (t *Task) withNode(fn func(*doneNode)) {
	tr := t.env.tree
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if n := t.ensureDetails().doneNode; n != nil && n.parent != nil {
		fn(n)
	}
}

// updateNode follows a change of t's closed or settled bit.
func (t *Task) updateNode() {
	t.withNode(func(n *doneNode) {
		if n.copyState(t); n.state&closed != 0 {
			n.takeComputations()
		}
		n.prune()
	})
}

// expire ends the context of a retired task, to detach its signal from tree.outer.
func (t *Task) expire() {
	if !t.Ended() {
		t.state.Or(expired)
	}
	var s *doneChan
	t.withNode(func(n *doneNode) {
		s, n.done = n.done, nil
		n.prune()
	})
	if s != nil {
		t.syncDone(s)
	}
}

// endDoneSubtree ends every signal under the stopped task t, removes their nodes, and returns their askedLists.
func (t *Task) endDoneSubtree() (asked []*computationList) {
	t.withNode(func(top *doneNode) {
		above := top.parent
		for n := top; n != above; {
			if n.child != nil {
				n = n.child
				continue
			}
			if n.done != nil {
				n.done.cancel(ErrAborted)
			}
			if n.weakDone != nil {
				t.env.tree.endWeakDone(n, true)
			}
			if list := n.takeComputations(); list != nil {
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
