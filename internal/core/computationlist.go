package core

import "github.com/tarai/tarai/internal/atom"

// A computationList is the running computations that one task has begun. Only that task's goroutine changes it. It
// has more than one entry only if a key's function uses a captured context instead of its own.
type computationList struct{ newest atom.Link[Computation] }

// computationList returns the list of the open task t, which this goroutine is running.
func (t *Task) computationList() *computationList {
	if c := t.asComputation(); c != nil {
		return &c.nested
	}
	d := t.ensureDetails()
	if d.computations == nil {
		d.computations = new(computationList)
		t.watchComputations(d.computations)
	}
	return d.computations
}

// abortUnwanted is called when the tasks that own these lists have ended. It aborts each of their computations that
// no waiter wants, and then treats the lists under that computation in the same way. It does not recurse, since
// computations may be nested millions deep.
func abortUnwanted(lists []*computationList) {
	for len(lists) > 0 {
		list := lists[len(lists)-1]
		lists = lists[:len(lists)-1]
		for c := list.newest.Load(); c != nil; c = c.older {
			if c.status.Or(callerEnded) < oneWaiter {
				lists = append(append(lists, c.abortInTree(0, closed)...), &c.nested)
			} else {
				c.wakeWaiters()
			}
		}
	}
}
