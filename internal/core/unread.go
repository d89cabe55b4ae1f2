package core

import (
	"log/slog"
	"runtime"
	"slices"
	"sync"

	"go.uber.org/atomic"
)

// An unreadPanic is the panic of a future that nobody has read or aborted so far. It must be reported unless one of
// those happens. It refers to no task, not even the future, so that they can all be collected.
type unreadPanic struct {
	pending  atomic.Pointer[failure] // a copy of the failure; nil once it has been read or dropped
	above    *abortRecord            // the record of the future's parent
	counters *counters
}

// An abortRecord mirrors a task's abortedSelf bit for the unread panics below that task. The panics of discarded
// work are dropped, even those that happened before the work was discarded.
type abortRecord struct {
	aborted atomic.Bool
	parent  *abortRecord
}

// abortRecordOf returns t's record, linked to the records of its ancestors below root. It makes those that are
// missing.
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
		record := &t.ensureDetails().abortRecord
		record.CompareAndSwap(nil, &abortRecord{parent: above})
		above = record.Load()
		if t.state.Load()&abortedSelf != 0 { // Abort sets the bit and then looks for the record
			above.aborted.Store(true)
		}
	}
	return above
}

// reportUnlessRead makes sure that f, the panic of the future j, is not lost. If nobody reads j, the enclosing Run
// raises the panic. Outside a Run it is logged when j is collected.
func (j *Job) reportUnlessRead(f *failure) {
	s := j.env.scheduler
	u := &unreadPanic{above: abortRecordOf(j.parent.Load(), s.root), counters: s.counters}
	u.pending.Store(&failure{panic: f.panic})
	f.unread = u
	switch {
	case s.root == nil:
		runtime.AddCleanup(j, logUnread, u)
	case s.root.AbortedItself(): // the Run is ending, and has aborted j after its context had ended for another cause
		u.drop()
	default:
		s.unread.add(u)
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

// unreported returns the panic, or nil if it was read or its work was discarded.
func (u *unreadPanic) unreported() *failure {
	for record := u.above; record != nil; record = record.parent {
		if record.aborted.Load() {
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

// takeFirst empties the list, when nothing is running under the Run any more. If wanted is set, it returns the
// first unreported panic. It drops all the others.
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
