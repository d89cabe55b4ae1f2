package given

import "sync/atomic"

// A Log is an append-only list. One writer at a time may append to it, while any number of readers read it
// without a lock. The zero value is empty.
//
// An element is written once, before the slice that includes it is published. So the writer writes only beyond
// the end of every slice that a reader can have.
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
