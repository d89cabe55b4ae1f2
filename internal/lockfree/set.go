package lockfree

import "github.com/tarai/tarai/internal/atom"

// A Set is a set of pointers. Adding one takes amortized constant time. The zero Set is empty.
//
// Entries are added at the front of a linked list, and are never reused. Removing an entry only marks it, and
// a later Add unlinks it. A link is changed only to skip removed entries, so however such changes race, no
// remaining entry is lost.
type Set[T any] struct {
	newest atom.Pointer[SetEntry[T]]
}

// A SetEntry is the handle by which a value is removed from a [Set].
type SetEntry[T any] struct {
	value  atom.Link[T] // nil once removed
	older  atom.Link[SetEntry[T]]
	credit int // how many more entries may be added before removed ones are unlinked; constant
}

// Add adds value, which must not be nil.
func (r *Set[T]) Add(value *T) *SetEntry[T] {
	e := new(SetEntry[T])
	e.value.Init(value)
	for {
		newest := r.newest.Load()
		e.older.Init(newest)
		if newest != nil && newest.credit > 0 {
			e.credit = newest.credit - 1
		} else {
			e.credit = e.unlinkRemoved()
		}
		if r.newest.CompareAndSwap(newest, e) {
			return e
		}
	}
}

// Remove removes e's value from its set.
func (e *SetEntry[T]) Remove() { e.value.Store(nil) }

// unlinkRemoved unlinks the removed entries that are older than e, and returns how many older entries remain.
func (e *SetEntry[T]) unlinkRemoved() (remaining int) {
	for older := e.older.Load(); older != nil; older = older.older.Load() {
		if older.value.Load() == nil {
			e.older.Store(older.older.Load())
		} else {
			e, remaining = older, remaining+1
		}
	}
	return remaining
}

// All yields each value that was added before the call and has not been removed, newest first.
func (r *Set[T]) All(yield func(*T) bool) {
	for e := r.newest.Load(); e != nil; e = e.older.Load() {
		if value := e.value.Load(); value != nil && !yield(value) {
			return
		}
	}
}
