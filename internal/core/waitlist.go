package core

import (
	"iter"

	"github.com/tarai/tarai/internal/atom"
)

// waitList holds waiting work in serial order, and entries of equal position in the order of their arrival.
//
// Anybody may claim any entry, once. Whoever next passes a claimed entry unlinks it, as in the list of
// Harris: it first appends a marker to the entry, and then swings the link that leads to it. Nobody inserts after a
// marker, or between an entry and its marker, so no insertion is lost. An unlinked entry still leads on to later
// ones. So a walk finds every entry that was listed before it began and that is still unclaimed.
type waitList[T any] struct {
	head atom.Pointer[waitEntry[T]]
}

type waitEntry[T any] struct {
	value    T
	order    *position
	claimed  atom.Bool
	isMarker bool
	next     atom.Link[waitEntry[T]]
}

func (e *waitEntry[T]) claim() bool { return e.claimed.CompareAndSwap(false, true) }

// after returns the first unclaimed entry after prev, or from the start if that is nil, and unlinks those between.
func (l *waitList[T]) after(prev *waitEntry[T]) *waitEntry[T] {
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
			marker := &waitEntry[T]{isMarker: true}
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
func (l *waitList[T]) relink(prev, old, next *waitEntry[T]) bool {
	if prev == nil {
		return l.head.CompareAndSwap(old, next)
	}
	return prev.next.CompareAndSwap(old, next)
}

func (l *waitList[T]) insert(e *waitEntry[T]) {
	for {
		var prev *waitEntry[T]
		next := l.after(nil)
		for next != nil && !e.order.before(next.order) {
			prev, next = next, l.after(next)
		}
		if e.next.Init(next); l.relink(prev, next, e) {
			return
		}
	}
}

// first returns the leftmost unclaimed entry, or nil.
func (l *waitList[T]) first() *waitEntry[T] {
	if l.head.Load() == nil {
		return nil
	}
	return l.after(nil)
}

// last returns the rightmost unclaimed entry, or nil.
func (l *waitList[T]) last() (last *waitEntry[T]) {
	for e := range l.all() {
		last = e
	}
	return last
}

// all yields the unclaimed entries, from left to right.
func (l *waitList[T]) all() iter.Seq[*waitEntry[T]] {
	return func(yield func(*waitEntry[T]) bool) {
		for e := l.first(); e != nil && yield(e); {
			e = l.after(e)
		}
	}
}
