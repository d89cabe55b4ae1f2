package lockfree

import "github.com/tarai/tarai/internal/atom"

// Set is a lock-free set, to which adding takes amortized constant time.
//
// Entries are added at the front and never reused. A link is changed only to skip entries
// that have been removed, so however such changes race, no entry that remains is lost.
type Set[T any] struct {
	newest atom.Pointer[SetEntry[T]]
}

type SetEntry[T any] struct {
	value  atom.Link[T] // nil once removed
	older  atom.Link[SetEntry[T]]
	credit int // how many more may be added before the removed ones are unlinked; constant
}

func (r *Set[T]) Add(value *T) *SetEntry[T] {
	e := new(SetEntry[T])
	e.value.Init(value)
	for {
		newest := r.newest.Load()
		if e.older.Init(newest); newest != nil && newest.credit > 0 {
			e.credit = newest.credit - 1
		} else {
			e.credit = e.unlinkRemoved()
		}
		if r.newest.CompareAndSwap(newest, e) {
			return e
		}
	}
}

func (e *SetEntry[T]) Remove() { e.value.Store(nil) }

// unlinkRemoved unlinks the removed entries behind e, and returns how many others there are.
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
