package lockfree

import (
	"iter"

	"github.com/tarai/tarai/internal/atom"
)

// List holds waiting work in serial order, and entries of equal position in the order of their arrival.
//
// Anybody may claim any entry, once. Whoever next passes a claimed entry unlinks it, as in the list of
// Harris: it first appends a marker to the entry, and then swings the link that leads to it. Nobody inserts after a
// marker, or between an entry and its marker, so no insertion is lost. An unlinked entry still leads on to later
// ones. So a walk finds every entry that was listed before it began and that is still unclaimed.
type List[K Ordered[K], T any] struct {
	head atom.Pointer[ListEntry[K, T]]
}

type ListEntry[K Ordered[K], T any] struct {
	Value    T
	Key      K
	claimed  atom.Bool
	isMarker bool
	next     atom.Link[ListEntry[K, T]]
}

func (e *ListEntry[K, T]) Claim() bool { return e.claimed.CompareAndSwap(false, true) }

// after returns the first unclaimed entry after prev, or from the start if that is nil, and unlinks those between.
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
			if marker.next.Init(next); !e.next.CompareAndSwap(next, marker) {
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

// relink makes next follow prev, if old still does.
func (l *List[K, T]) relink(prev, old, next *ListEntry[K, T]) bool {
	if prev == nil {
		return l.head.CompareAndSwap(old, next)
	}
	return prev.next.CompareAndSwap(old, next)
}

func (l *List[K, T]) Insert(e *ListEntry[K, T]) {
	for {
		var prev *ListEntry[K, T]
		next := l.after(nil)
		for next != nil && !e.Key.Before(next.Key) {
			prev, next = next, l.after(next)
		}
		if e.next.Init(next); l.relink(prev, next, e) {
			return
		}
	}
}

// First returns the leftmost unclaimed entry, or nil.
func (l *List[K, T]) First() *ListEntry[K, T] {
	if l.head.Load() == nil {
		return nil
	}
	return l.after(nil)
}

// Last returns the rightmost unclaimed entry, or nil.
func (l *List[K, T]) Last() (last *ListEntry[K, T]) {
	for e := range l.All() {
		last = e
	}
	return last
}

// All yields the unclaimed entries, from left to right.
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
