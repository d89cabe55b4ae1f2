package core

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A task is on a cycle if it asks for a key whose computation is waiting for that task. In the serial program, the
// Get that closes the cycle fails. In parallel, the same cycle may be entered at another key, or may exist only in
// work that will be discarded. A key that remembered such an error would have a different result from the serial
// program's.
//
// So the error goes only to a task that is on the serial path: the task is demanded, and so is the caller of each
// computation above it. Any other task on a cycle rolls back. It aborts the computations above it that are not on
// the serial path, and the outermost of their callers waits until it is demanded before it asks again. Meanwhile it
// holds no key that work to its left could need, so that work reaches the cycle just as the serial program does.
//
// A key that is finished off the serial path has therefore met no cycle, and depends only on finished keys. By
// induction each key has its serial result, even if its function continues after the error of a cycle.

// ErrCycle is wrapped by the error of a Get that would wait for itself.
var ErrCycle = errors.New("tarai: a key of a memo table depends on itself")

// resolveCycle finds out whether c is waiting for t, which is waiting for c. If so, it tells t either to roll back
// or to fail with err. t goes on waiting if there is no cycle, or if every cycle has other tasks on it that will
// roll back.
func (c *Computation) resolveCycle(t *Task) (rollBack bool, err error) {
	found := c.findCycle(t, func(*Task) bool { return true })
	switch {
	case found == nil && !c.worker.isOwner():
		return false, nil
	case !isOnSerialPath(t):
		return true, nil
	case found == nil: // a key's function has used a context that is not its own
		return false, cycleError([]Key{c.key, placeholderKey(omitted)})
	case found.previous == nil: // c is an ancestor of t
		return false, cycleError(found.traceCycle(c))
	}
	if serial := c.findCycle(t, isOnSerialPath); serial != nil {
		return false, cycleError(serial.traceCycle(c))
	}
	for s := found; s != nil; s = s.previous {
		if s.waiter != nil && !isOnSerialPath(s.bottom) {
			wakeUp(s.waiter.wake)
		}
	}
	return false, nil
}

// rollBack breaks the cycle of a task that is not on the serial path.
func (t *Task) rollBack() {
	for _, c := range slices.Backward(speculativeAbove(t)) {
		c.status.Or(rolledBack)
		c.abort()
	}
	t.awaitDemanded()
}

func isOnSerialPath(t *Task) bool {
	return len(speculativeAbove(t)) == 0 && demandFor(t, nil).isDemanded
}

// speculativeAbove returns the computations at or above t that are not on the serial path, innermost first.
//
// It tests them from the outermost inward, and returns all from the first that fails. The inner ones cannot be
// tested, since a waiter for that one can make the tasks under it demanded too.
func speculativeAbove(t *Task) (above []*Computation) {
	for ; t != nil; t = t.parent.Load() {
		if c := t.asComputation(); c != nil {
			if c.status.Load()&onSerialPath != 0 {
				break
			}
			above = append(above, c)
		}
	}
	for ; len(above) > 0; above = above[:len(above)-1] {
		c := above[len(above)-1]
		if !demandFor(c.parent.Load(), nil).isDemanded {
			break
		}
		c.status.Or(onSerialPath)
	}
	return above
}

// A waitChain is a sequence of tasks that the search for a cycle has reached: bottom, its parent, and so on upward.
// Each task in it waits for the one below.
type waitChain struct {
	bottom   *Task      // a task that waits for a key or a future
	waiter   *keyWaiter // bottom's waiter, if it waits for a key
	waitsOn  *Task      // that key or future
	previous *waitChain // the chain on which the search met waitsOn; nil for the first chain
}

// findCycle searches breadth first from t through every task that waits for t, directly or not. It returns the
// chain on which it meets c, or nil. It follows only the waiters and readers that follow accepts, and stops at
// closed tasks, for which nobody waits.
func (c *Computation) findCycle(t *Task, follow func(*Task) bool) *waitChain {
	var seen map[*Task]bool // only a task with waiters or readers can make the search loop, so only those are recorded
	for queue := []*waitChain{{bottom: t}}; len(queue) > 0; queue = queue[1:] {
		chain := queue[0]
		for t := chain.bottom; t != nil && t.state.Load()&closed == 0; t = t.waitingParent() {
			if t == &c.Task {
				return chain
			}
			before := len(queue)
			if inner := t.asComputation(); inner != nil {
				for w := range inner.waiters.All {
					queue = append(queue, &waitChain{w.task, w, t, chain})
				}
			} else {
				for reader := range t.readers {
					queue = append(queue, &waitChain{reader, nil, t, chain})
				}
			}
			if len(queue) == before {
				continue
			}
			if seen[t] {
				queue = queue[:before]
				break
			}
			if seen == nil {
				seen = map[*Task]bool{}
			}
			seen[t] = true
			queue = queue[:before+len(slices.DeleteFunc(queue[before:], func(next *waitChain) bool { return !follow(next.bottom) }))]
		}
	}
	return nil
}

// waitingParent returns the task above t that cannot end before t does, or nil. A future has one only while its
// parent is running it in Read.
func (t *Task) waitingParent() *Task {
	if t.state.Load()&(isComputation|claimed|joined|needed) == claimed {
		return nil
	}
	return t.above()
}

// traceCycle returns the keys of the cycle that findCycle has found, starting with c's. It sets onOptionalCycle on
// the computations that come after an optional task.
func (s *waitChain) traceCycle(c *Computation) (keys []Key) {
	var tasks []*Task // the computations and the optional tasks
	for top := &c.Task; s != nil; top, s = s.waitsOn, s.previous {
		first := len(tasks)
		for t := s.bottom; t != nil; t = t.waitingParent() {
			if t.state.Load()&(isComputation|optional) != 0 {
				tasks = append(tasks, t)
			}
			if t == top {
				break
			}
		}
		slices.Reverse(tasks[first:])
	}
	keys = make([]Key, 0, len(tasks))
	for i, t := range tasks {
		if inner := t.asComputation(); inner != nil {
			if keys = append(keys, inner.key); len(keys) <= i {
				inner.status.Or(onOptionalCycle)
			}
		}
	}
	return keys
}

const (
	// maxShownKeys is how many keys the error of a long cycle shows, half from each end.
	maxShownKeys = 32
	omitted      = "..."
)

// A placeholderKey stands for keys that an error does not show.
type placeholderKey string

func (k placeholderKey) Key() any { return string(k) }

func cycleError(keys []Key) error {
	if len(keys) > maxShownKeys {
		more := placeholderKey(fmt.Sprintf("%s (%d more)", omitted, len(keys)-maxShownKeys))
		keys = slices.Replace(keys, maxShownKeys/2, len(keys)-maxShownKeys/2, Key(more))
	}
	var path strings.Builder
	for _, key := range keys {
		fmt.Fprintf(&path, "%v -> ", key.Key())
	}
	return fmt.Errorf("%w: %s%v", ErrCycle, path.String(), keys[0].Key())
}
