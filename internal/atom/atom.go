//go:build !tarai_explore

package atom

import (
	"sync"

	"go.uber.org/atomic"
)

// Exploring reports whether this is a build under the tag tarai_explore.
const Exploring = false

// These are aliases, so using this package costs nothing in an ordinary build.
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
	// Mutex is a lock that the explorer knows about.
	Mutex = sync.Mutex
)

// Read tells the explorer that the caller is about to read something shared that is not of this package, such
// as a channel. The pointer identifies that thing.
func Read[T any](*T) {}

// Write is like [Read], for a write.
func Write[T any](*T) {}

// Go starts a goroutine that the explorer controls.
func Go(fn func()) { go fn() }

// Callback wraps a function that other code will call on a new goroutine, so that the explorer controls that
// goroutine.
func Callback(fn func()) func() { return fn }
