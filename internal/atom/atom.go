//go:build !tarai_explore

package atom

import (
	"sync"

	"go.uber.org/atomic"
)

// Exploring reports whether this is a build under the tag tarai_explore.
const Exploring = false

// These are the plain types, so the indirection costs nothing.
type (
	word = atomic.Uint64
	// Bool is an atomic bool.
	Bool = atomic.Bool
	// Int32 is an atomic int32.
	Int32 = atomic.Int32
	// Uintptr is an atomic uintptr.
	Uintptr = atomic.Uintptr
	// Pointer is an atomic *T.
	Pointer[T any] = atomic.Pointer[T]
	// Mutex is a lock, for paths that park or panic.
	Mutex = sync.Mutex
)

// Read marks a read of something shared that is not of this package, such as a channel.
func Read[T any](*T) {}

// Write marks a write of something shared that is not of this package.
func Write[T any](*T) {}

// Go starts a goroutine.
func Go(fn func()) { go fn() }

// Callback marks a function that will be called on a new goroutine.
func Callback(fn func()) func() { return fn }
