//go:build !(linux && amd64 && !race) && !tarai_explore

package fence

import "go.uber.org/atomic"

// An Index is a number with one writer, its owner, and many readers.
type Index struct{ v atomic.Uint32 }

// Get returns the number. Only the owner may call it.
func (x *Index) Get() uint32 { return x.v.Load() }

// Set stores the number.
func (x *Index) Set(v uint32) { x.v.Store(v) }

// Flush does nothing, because Set is its own barrier here.
func (x *Index) Flush() {}

// Load returns the number. Any goroutine may call it.
func (x *Index) Load() uint32 { return x.v.Load() }

// A Pointer is a *T that its owner stores in the same way as an Index.
type Pointer[T any] struct{ atomic.Pointer[T] }

// Set stores the pointer.
func (x *Pointer[T]) Set(p *T) { x.Store(p) }

// Available reports whether Heavy is cheap here.
func Available() bool { return true }

// Heavy does nothing, because Set is its own barrier here.
func Heavy() {}
