//go:build !race && !tarai_explore

package atom

import "unsafe"

// The loads and stores here are plain ones, around which the compiler makes much better code than around
// atomic ones. Go guarantees that a load of one word sees a value that was stored, and none older than
// a store that happened before it. Use them only where any such value is safe.

// Relaxed is a word whose loads and stores are not ordered.
type Relaxed struct{ v uintptr }

// Load returns the value.
func (r *Relaxed) Load() uintptr { return r.v }

// Store sets the value.
func (r *Relaxed) Store(v uintptr) { r.v = v }

// Peek is Load with no order.
func (l *Link[T]) Peek() *T { return *(**T)(unsafe.Pointer(l)) }

// Peek loads a pointer that is stored atomically, with no order.
func Peek(p *unsafe.Pointer) unsafe.Pointer { return *p }
