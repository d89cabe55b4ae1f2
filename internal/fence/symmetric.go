//go:build !(linux && amd64 && !race) && !tarai_explore

package fence

import "go.uber.org/atomic"

// Index is a number with one writer, its owner, and many readers.
type Index struct{ v atomic.Uint32 }

// Get returns the number. Only the owner may call it.
func (x *Index) Get() uint32 { return x.v.Load() }

// Set stores the number.
func (x *Index) Set(v uint32) { x.v.Store(v) }

// Flush has nothing to do: Set is its own barrier.
func (x *Index) Flush() {}

// Load returns the number, to any goroutine.
func (x *Index) Load() uint32 { return x.v.Load() }

// Pointer is a *T whose owner stores it as it does an Index.
type Pointer[T any] struct{ atomic.Pointer[T] }

// Set stores the pointer.
func (x *Pointer[T]) Set(p *T) { x.Store(p) }

// Available reports whether Heavy works here.
func Available() bool { return true }

// Heavy has nothing to do: Set is its own barrier.
func Heavy() {}
