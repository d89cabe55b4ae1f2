package core

import (
	"context"
	"sync"
	"unsafe"
)

// This file is a task's side of bound.go: the task's view of each Bound, and its cache of the costs that it has
// read.

// anyView is a view of a Bound of any type.
type anyView interface {
	// moveUp is called once the view's job is in order.
	moveUp()
	// copyTo offers the view's solution on behalf of a task that has taken the job's result.
	copyTo(reader *Task)
	// jobClosed lets readers ignore the view.
	jobClosed()
}

// withholdsOffers reports whether a task with this state is a job that is not in order, and so keeps offers in
// a view.
func withholdsOffers(state uint64) bool { return state&(claimed|inOrder) == claimed }

// above returns t's parent, or else the task from which t's context was detached.
func (t *Task) above() *Task {
	if parent := t.parent.Load(); parent != nil {
		return parent
	}
	return nearestTask(t.env.values)
}

// isAborted reports whether ctx has ended by an abort. A deadline or a cancel discards no work, so offers still
// count after those.
func isAborted(ctx context.Context) bool {
	return Check(ctx) == ErrAborted //nolint:errorlint // only the unwrapped error counts
}

// wasAborted reports whether the nearest open task from t upward has been aborted. Such a task may have got
// ErrAborted in place of a result, and so may go on to join or read a job that the serial program never runs. t
// may be nil.
func (t *Task) wasAborted() bool {
	for t != nil && t.state.Load()&closed != 0 {
		t = t.above()
	}
	return t != nil && isAborted(t)
}

// addView gives t a view of bound, and returns t's state before that.
func (t *Task) addView(bound any, v anyView) uint64 {
	views := &t.ensureDetails().views
	if views.Load() == nil {
		views.CompareAndSwap(nil, new(sync.Map))
	}
	views.Load().Store(bound, v)
	return t.state.Or(hasView)
}

func (t *Task) removeView(bound any) { t.details.Load().views.Load().Delete(bound) }

// viewFor returns t's view of bound, or nil.
func (t *Task) viewFor(bound any) any {
	if t.state.Load()&hasView == 0 {
		return nil
	}
	v, _ := t.details.Load().views.Load().Load(bound)
	return v
}

// eachView calls fn on each of t's views. It may be called only once hasView is set.
func (t *Task) eachView(fn func(anyView)) {
	for _, v := range t.details.Load().views.Load().Range {
		fn(v.(anyView))
	}
}

// putInOrder sets bit, which is needed or committed, in t's state, and moves t's views up. It returns the old
// state.
func (t *Task) putInOrder(bit uint64) uint64 {
	state := t.mark(bit | inOrder)
	if state&hasView != 0 {
		t.eachView(anyView.moveUp)
	}
	return state
}

// CommitForReaders is Commit for a closed job whose offers count only for the tasks that read it, as a future's
// do.
func (j *Job) CommitForReaders() {
	if j.mark(committed)&hasDoneNode != 0 {
		j.updateNode()
	}
}

// shareViews gives the solutions of the closed job j to the reader of its result, unless that result is an abort.
func (j *Job) shareViews(reader context.Context) {
	if j.err() != ErrAborted { //nolint:errorlint // only the unwrapped error counts
		if t := nearestTask(reader); !t.wasAborted() {
			j.eachView(func(v anyView) { v.copyTo(t) })
		}
	}
}

// boundCache is an entry in a task's list of what it has cached about bounds. If the key is a Bound's snapshot,
// the value is the cost that the task sees while that snapshot is current. If the key is the Bound itself, the
// value is a shortcut to an ancestor.
type boundCache struct {
	key    unsafe.Pointer
	value  any
	older  *boundCache
	length int
}

// maxBoundCache bounds the length of that list, and so how many bounds a task can read in turn without taking
// their locks.
const maxBoundCache = 16

func (t *Task) cachedUnder(key unsafe.Pointer) *boundCache {
	e := t.details.Load()
	if e == nil {
		return nil
	}
	r := e.boundCache.Load()
	for r != nil && r.key != key {
		r = r.older
	}
	return r
}

// cache adds an entry to t's list. It may overwrite an entry that another goroutine adds at the same time,
// which only costs a cache miss.
func (t *Task) cache(key unsafe.Pointer, value any) {
	list, r := &t.ensureDetails().boundCache, &boundCache{key: key, value: value, length: 1}
	if older := list.Load(); older != nil && older.length < maxBoundCache {
		r.older, r.length = older, older.length+1
	}
	list.Store(r)
}
