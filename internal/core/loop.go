package core

import "github.com/tarai/tarai/internal/atom"

// Step runs item i of a loop. With last, the loop ends at this item.
type Step[R any] func(t *Task, i int) (value R, last bool, err error)

// Items is the work of a loop that serially runs its items in order, up to the
// first that is last or fails.
type Items[R any] interface {
	// Own is the Step of the loop's caller, who runs an item only once all to its
	// left have ended without ending the loop.
	Own(t *Task, i int) (value R, last bool, err error)
	// Stolen returns a Step for one thief. Its items may turn out not to be needed.
	Stolen() Step[R]
	// Accept returns nil, or a function that is given the values of stolen items
	// in order, one at a time, and reports whether each ends the loop.
	Accept() func(R) bool
	// Function returns the user's function that best names the loop, or nil.
	Function() any
}

// loopCell is the operand "items next to n".
type loopCell[R any, I Items[R]] struct {
	Cell
	items   I
	next, n int
	_       atom.CacheLine
}

func (c *loopCell[R, I]) promote() *Job { return newCrew[R](c.items, c.next, c.n).Job }
func (c *loopCell[R, I]) function() any { return c.items.Function() }

func (c *loopCell[R, I]) Clear() {
	if j := c.job.Load(); j != nil {
		j.body.(*crew[R]).dropPanics()
	}
	var zero I
	c.Parent, c.items = nil, zero
}

// Loop runs n items under t, which this goroutine must own, and returns the outcome
// of the one that ended the loop, if any did.
//
// The caller runs each item itself, with the rest of the loop on offer. Once that is
// stolen it runs no more: they might be discarded, and a Goexit cannot be.
func Loop[R any, I Items[R]](t *Task, n int, items I) (value R, last bool, err error) {
	if err := t.Check(); err != nil || n == 0 {
		return value, false, err
	}
	if t.StackIsDeep() {
		return loopOnNewStack(t, n, &items)
	}
	if n == 1 {
		return items.Own(t, 0)
	}
	w := t.worker
	depth := w.Depth()
	c, ok := w.Spare(depth).(*loopCell[R, I])
	if !ok {
		c = Install[loopCell[R, I]](w, depth)
	}
	c.Parent, c.items, c.n = t, items, n
	defer c.Unwind()
	for i := 1; i < n && err == nil; i++ {
		c.next = i
		if !w.Push(depth) {
			w.Share(t)
		}
		if value, last, err := items.Own(t, i-1); last || err != nil {
			return value, last, err
		}
		if !w.Pop(depth) {
			if j := w.Contest(depth); j != nil {
				return j.body.(*crew[R]).join(t, depth)
			}
		}
		if !t.Clean() {
			err = t.Check()
		}
	}
	c.Clear()
	if err != nil {
		return value, false, err
	}
	return items.Own(t, n-1)
}

// loopOnNewStack is apart from Loop, and takes a pointer, so that Loop allocates nothing and its frame stays small.
//
//go:noinline
func loopOnNewStack[R any, I Items[R]](t *Task, n int, items *I) (value R, last bool, err error) {
	copied := *items
	t.OnNewStack(func() { value, last, err = Loop(t, n, copied) })
	return value, last, err
}
