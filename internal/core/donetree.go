package core

import (
	"context"
	"slices"

	"github.com/tarai/tarai/internal/atom"
)

// A doneTree lets Abort find what must be told at once under a task: the doneChans and the lists of memo
// computations. Tasks point only to their parents, so this is a second tree, with links to children. It has a node
// for each task that has a doneChan or a list, and for each ancestor of one that may still be aborted.
//
// Its lock is taken only for tasks with the hasDoneNode bit, which is never set if nobody calls Done or uses a memo
// table.
//
// Invariant: an abort reaches every node under its task. linkNode sets hasDoneNode, reads the aborted bit and links
// the node, all under the lock. Abort sets aborted and reads hasDoneNode in one atomic step. So either linkNode
// sees the abort, or Abort takes the lock after linkNode and sees the node.
type doneTree struct {
	mu        atom.Mutex
	root      *doneNode
	weakDones weakDoneSet
}

// A doneNode stands for a task in the doneTree. It never points to that task, which must be free to be collected.
type doneNode struct {
	parent, child, prev, next *doneNode
	depth                     int
	state                     uint64           // a copy of the task's closed and committed bits; see copyState
	done                      *doneChan        // if it is attached
	weakDone                  *weakDone        // if the doneChan is weak
	computations              *computationList // set only while the task is open
	stopOuter                 func() bool      // cancels the AfterFunc by which the outer context aborts those computations
}

// linkNode returns t's node, adding nodes for t and its ancestors where they are missing. It returns nil if t has
// been aborted. The caller holds the lock.
func (t *Task) linkNode() *doneNode {
	tr := t.env.tree
	if tr.root == nil {
		tr.root = new(doneNode)
	}
	above := tr.root
	var missing []*Task
	for p := t; p != nil && p.env.tree == tr; p = p.parent.Load() {
		d := p.ensureDetails()
		state := p.state.Or(hasDoneNode)
		if state&aborted != 0 {
			t.state.Or(aborted)
			return nil
		}
		if d.doneNode != nil && d.doneNode.parent != nil {
			above = d.doneNode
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

// copyState copies the bits of t's state that decide whether prune may remove n.
func (n *doneNode) copyState(t *Task) {
	n.state = t.state.Load()
	if t.isFlag {
		n.state |= closed // there is no function to wait for
	}
	if n.state&aborted != 0 {
		n.state &^= committed // its children must still be under it when Abort looks for them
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

// prune removes n, and then each ancestor, for as long as the node is no longer needed. The node of an open task
// stays, so that a deep recursion is linked only once.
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

// updateNode is called after t's closed or committed bit has been set.
func (t *Task) updateNode() {
	t.withNode(func(n *doneNode) {
		if n.copyState(t); n.state&closed != 0 {
			n.takeComputations()
		}
		n.prune()
	})
}

// endDoneSubtree ends every doneChan at or under the aborted task t, and removes their nodes. It returns the lists
// of computations that it has found.
func (t *Task) endDoneSubtree() (lists []*computationList) {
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
				lists = append(lists, list)
			}
			parent := n.parent
			n.unlink()
			n = parent
		}
		above.prune()
	})
	return lists
}

// watchComputations arranges for list to be passed to abortUnwanted if the open task t ends from now on.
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

// takeComputations stops watching n's list of computations, and returns the list, or nil.
func (n *doneNode) takeComputations() *computationList {
	list := n.computations
	if n.stopOuter != nil {
		n.stopOuter()
	}
	n.computations, n.stopOuter = nil, nil
	return list
}
