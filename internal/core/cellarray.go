package core

import "github.com/tarai/tarai/internal/atom"

// cellArray stores the elements of a worker's deque, by index. A cell stays in the array after its fork has
// been joined, so that the next fork at that depth can use it again.
type cellArray struct {
	cells      []cell               // owner only
	forThieves atom.Pointer[[]cell] // the same slice; nil while that is initial
	initial    [4]cell
}

func (a *cellArray) init() { a.cells = a.initial[:] }

// reserve makes room for the cell after i, so that the next fork needs no check. Owner only.
func (a *cellArray) reserve(i uint32) {
	if int(i)+1 < len(a.cells) {
		return
	}
	cells := make([]cell, 2*len(a.cells))
	copy(cells, a.cells)
	a.cells = cells
	a.forThieves.Store(&cells)
}

// steal takes the oldest waiting cell of w's deque, or returns nil. With force, it does not wait for the
// owner of a private deque to answer. Any goroutine may call it.
func (w *worker) steal(force bool) cell {
	i, ok := w.deque.Steal(force)
	if !ok {
		return nil
	}
	// The owner leaves a stolen cell alone until its job has closed, so these reads do not race.
	if cells := w.forThieves.Load(); cells != nil {
		return (*cells)[i]
	}
	return w.initial[i]
}

// shrink frees w's cached branches, and its cells if there are many. The deque must be empty. Owner only.
func (w *worker) shrink() {
	w.branches = branchStack{}
	if len(w.cells) > 256 {
		clear(w.initial[:])
		w.cells = w.initial[:]
		w.forThieves.Store(nil)
	}
}
