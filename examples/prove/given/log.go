package given

import "sync/atomic"

// A Log is a list that one writer at a time appends to, while any number of readers take no lock.
// The zero value is empty.
//
// An element is written before the slice that includes it is published, and never again. So the writer touches only
// what lies beyond the end of every slice that a reader can have.
type Log[T any] struct{ published atomic.Pointer[[]T] }

// Append adds v.
func (l *Log[T]) Append(v T) {
	longer := append(l.All(), v)
	l.published.Store(&longer)
}

// All returns the elements so far, which the caller must neither change nor append to.
func (l *Log[T]) All() []T {
	if all := l.published.Load(); all != nil {
		return *all
	}
	return nil
}
