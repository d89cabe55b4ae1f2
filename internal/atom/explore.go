//go:build tarai_explore

package atom

import (
	"sync"
	"unsafe"

	"go.uber.org/atomic"

	"github.com/tarai/tarai/internal/testing/explore"
)

// Exploring reports whether this is a build under the tag tarai_explore.
const Exploring = true

// Read tells the explorer that the caller is about to read something shared that is not of this package, such
// as a channel. The pointer identifies that thing.
func Read[T any](p *T) { explore.Yield(explore.Op{On: unsafe.Pointer(p)}) }

// Write is like [Read], for a write.
func Write[T any](p *T) { explore.Yield(explore.Op{On: unsafe.Pointer(p), Writes: true}) }

// swapping announces a compare-and-swap, which counts as a write only if it is about to succeed.
func swapping[T any](p *T, succeeds func() bool) {
	explore.Yield(explore.Op{On: unsafe.Pointer(p), WritesIf: succeeds})
}

// Go starts a goroutine that the explorer controls.
func Go(fn func()) { explore.Go(fn) }

// Callback wraps a function that other code will call on a new goroutine, so that the explorer controls that
// goroutine.
func Callback(fn func()) func() { return explore.Callback(fn) }

// A variable is an atomic T that lets the explorer switch goroutines before each operation.
type variable[T comparable] struct {
	mu sync.Mutex
	v  T
}

func (x *variable[T]) update(change func(T) T) T {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.v = change(x.v)
	return x.v
}

// Load returns the value.
func (x *variable[T]) Load() T {
	Read(x)
	return x.update(func(v T) T { return v })
}

// Store sets the value.
func (x *variable[T]) Store(v T) {
	Write(x)
	x.update(func(T) T { return v })
}

// CompareAndSwap sets the value to next if it is old.
func (x *variable[T]) CompareAndSwap(old, next T) (swapped bool) {
	swapping(x, func() bool { return x.update(func(v T) T { return v }) == old })
	x.update(func(v T) T {
		if swapped = v == old; swapped {
			return next
		}
		return v
	})
	return swapped
}

type (
	// Bool is an atomic bool.
	Bool = variable[bool]
	// Uintptr is an atomic uintptr.
	Uintptr = variable[uintptr]
	// Pointer is an atomic *T.
	Pointer[T any] struct{ variable[*T] }
	// Int32 is an atomic int32.
	Int32 struct{ variable[int32] }
)

// Dec subtracts one and returns the difference.
func (x *Int32) Dec() int32 {
	Write(&x.variable)
	return x.update(func(v int32) int32 { return v - 1 })
}

// Inc adds one and returns the sum.
func (x *Int32) Inc() int32 {
	Write(&x.variable)
	return x.update(func(v int32) int32 { return v + 1 })
}

type word atomic.Uint64

func (w *word) plain() *atomic.Uint64   { return (*atomic.Uint64)(w) }
func (w *word) Load() uint64            { Read(w); return w.plain().Load() }
func (w *word) Store(v uint64)          { Write(w); w.plain().Store(v) }
func (w *word) Add(delta uint64) uint64 { Write(w); return w.plain().Add(delta) }
func (w *word) Sub(delta uint64) uint64 { Write(w); return w.plain().Sub(delta) }

func (w *word) CompareAndSwap(old, next uint64) bool {
	swapping(w, func() bool { return w.plain().Load() == old })
	return w.plain().CompareAndSwap(old, next)
}

// A Mutex is a lock. While it is held, the explorer does not run a goroutine that is about to lock it.
type Mutex struct {
	mu   sync.Mutex
	held atomic.Bool
}

// Lock takes the lock.
func (m *Mutex) Lock() {
	controlled := explore.Yield(explore.Op{On: unsafe.Pointer(m), Writes: true, Unless: m.held.Load})
	m.mu.Lock()
	// A goroutine that the explorer does not control, such as that of a cleanup, unlocks without being
	// scheduled. So the explorer need not hold others back for it.
	m.held.Store(controlled)
}

// Unlock frees the lock.
func (m *Mutex) Unlock() {
	m.held.Store(false)
	m.mu.Unlock()
}
