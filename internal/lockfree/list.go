package lockfree

import (
	"iter"

	"github.com/tarai/tarai/internal/atom"
)

// A List is a sorted list whose entries can each be claimed once. Entries with equal keys are in the order of
// their insertion. The zero List is empty.
//
// Any goroutine may claim any entry. The next goroutine to pass a claimed entry unlinks it, as in the list of
// Harris: it first appends a marker to the entry, and then redirects the link that leads to the entry.
// Nothing is inserted after a marker, or between an entry and its marker, so no insertion is lost. An
// unlinked entry still links to later ones. So a walk finds every entry that was inserted before the walk
// began and is still unclaimed.
type List[K Ordered[K], T any] struct {
	head atom.Pointer[ListEntry[K, T]]
}

// A ListEntry is an entry of a [List]. Its Value and Key must not change once it is inserted.
type ListEntry[K Ordered[K], T any] struct {
	Value    T
	Key      K
	claimed  atom.Bool
	isMarker bool
	next     atom.Link[ListEntry[K, T]]
}

// Claim reports whether the caller is the first to claim e. A claimed entry counts as removed from its list.
func (e *ListEntry[K, T]) Claim() bool { return e.claimed.CompareAndSwap(false, true) }

// after returns the first unclaimed entry after prev, or after the head if prev is nil. It unlinks the
// claimed entries that it passes.
func (l *List[K, T]) after(prev *ListEntry[K, T]) *ListEntry[K, T] {
	e := l.head.Load()
	if prev != nil {
		e = prev.next.Load()
	}
	for e != nil && (e.isMarker || e.claimed.Load()) {
		next := e.next.Load()
		if e.isMarker {
			e = next
			continue
		}
		if next == nil || !next.isMarker {
			marker := &ListEntry[K, T]{isMarker: true}
			marker.next.Init(next)
			if !e.next.CompareAndSwap(next, marker) {
				continue
			}
			next = marker
		}
		next = next.next.Load()
		l.relink(prev, e, next)
		e = next
	}
	return e
}

// relink replaces old with next as the successor of prev, and reports false if old is not its successor any
// more.
func (l *List[K, T]) relink(prev, old, next *ListEntry[K, T]) bool {
	if prev == nil {
		return l.head.CompareAndSwap(old, next)
	}
	return prev.next.CompareAndSwap(old, next)
}

// Insert adds e, which must never have been in a list, after all the entries whose keys are not greater.
func (l *List[K, T]) Insert(e *ListEntry[K, T]) {
	for {
		var prev *ListEntry[K, T]
		next := l.after(nil)
		for next != nil && !e.Key.Before(next.Key) {
			prev, next = next, l.after(next)
		}
		e.next.Init(next)
		if l.relink(prev, next, e) {
			return
		}
	}
}

// First returns the first unclaimed entry, or nil.
func (l *List[K, T]) First() *ListEntry[K, T] {
	if l.head.Load() == nil {
		return nil
	}
	return l.after(nil)
}

// Last returns the last unclaimed entry, or nil.
func (l *List[K, T]) Last() (last *ListEntry[K, T]) {
	for e := range l.All() {
		last = e
	}
	return last
}

// All yields the unclaimed entries in order.
func (l *List[K, T]) All() iter.Seq[*ListEntry[K, T]] {
	return func(yield func(*ListEntry[K, T]) bool) {
		for e := l.First(); e != nil && yield(e); {
			e = l.after(e)
		}
	}
}

// Ordered is the constraint on the keys of a [List].
type Ordered[K any] interface {
	// Before reports whether the receiver comes strictly before other.
	Before(other K) bool
}
