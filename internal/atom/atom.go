//go:build !tarai_explore

package atom

import (
	"sync"

	"go.uber.org/atomic"
)

// Exploring reports whether operations are yield points.
const Exploring = false

// These are the plain types, so the seam costs nothing.
type (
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

// yield marks a point at which another goroutine may be scheduled.
func yield() {}
