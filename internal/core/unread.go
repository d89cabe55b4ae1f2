package core

import (
	"log/slog"
	"runtime"
	"slices"
	"sync"

	"go.uber.org/atomic"
)

// unreadPanic is the panic of a future that nobody has read or aborted so far.
// It does not refer to the future, nor to any task, so they can be collected.
type unreadPanic struct {
	pending  atomic.Pointer[failure] // a copy; nil once it is read or dropped
	above    *abortRecord
	counters *counters
}

// abortRecord mirrors a task's cut bit, for the sake of unread panics below it: those
// of discarded work are dropped, even if they came before it was discarded.
type abortRecord struct {
	aborted atomic.Bool
	parent  *abortRecord
}

// abortRecordOf returns the verdict of t and its ancestors below root.
func abortRecordOf(t, root *Task) *abortRecord {
	var above *abortRecord
	var missing []*Task
	for ; t != nil && t != root; t = t.parent.Load() {
		if above = t.ensureDetails().abortRecord.Load(); above != nil {
			break
		}
		missing = append(missing, t)
	}
	for _, t := range slices.Backward(missing) {
		slot := &t.ensureDetails().abortRecord
		slot.CompareAndSwap(nil, &abortRecord{parent: above})
		above = slot.Load()
		if t.state.Load()&abortedSelf != 0 { // stop sets the bit and then looks for the verdict
			above.aborted.Store(true)
		}
	}
	return above
}

// reportUnlessRead sees to it that the panic f of the future j is not lost.
func (j *Job) reportUnlessRead(f *failure) {
	p := j.env.scheduler
	u := &unreadPanic{above: abortRecordOf(j.parent.Load(), p.root), counters: p.counters}
	u.pending.Store(&failure{panic: f.panic})
	f.unread = u
	switch {
	case p.root == nil:
		runtime.AddCleanup(j, logUnread, u)
	case p.root.AbortedItself(): // the Run has aborted it, though its context had ended before
		u.drop()
	default:
		p.unread.add(u)
	}
}

func (u *unreadPanic) markRead() {
	if u != nil {
		u.pending.Store(nil)
	}
}

func (u *unreadPanic) drop() {
	if u != nil && u.pending.Swap(nil) != nil {
		u.counters.add(droppedPanics)
	}
}

// unreported returns the panic, unless it was read or its work was discarded.
func (u *unreadPanic) unreported() *failure {
	for v := u.above; v != nil; v = v.parent {
		if v.aborted.Load() {
			u.drop()
		}
	}
	return u.pending.Load()
}

func logUnread(u *unreadPanic) {
	if f := u.unreported(); f != nil {
		slog.Error("tarai: a future panicked and was never read", "panic", f.panic.Value(), "stack", f.panic.Origin())
	}
}

// unreadList holds a Run's unread panics, oldest first.
type unreadList struct {
	mu      sync.Mutex
	panics  []*unreadPanic
	sweepAt int
}

func (l *unreadList) add(u *unreadPanic) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.panics) >= l.sweepAt {
		l.panics = slices.DeleteFunc(l.panics, func(u *unreadPanic) bool { return u.unreported() == nil })
		l.sweepAt = 2*len(l.panics) + 16
	}
	l.panics = append(l.panics, u)
}

// takeFirst returns the first panic that is due, if wanted, and drops all the others.
// Nothing is running under the Run any more.
func (l *unreadList) takeFirst(wanted bool) (first *failure) {
	for _, u := range l.panics {
		if wanted && first == nil {
			if first = u.unreported(); first != nil {
				u.markRead()
			}
		}
		u.drop()
	}
	l.panics = nil
	return first
}
