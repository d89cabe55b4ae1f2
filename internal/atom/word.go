// Package atom has the atomic variables that the scheduler's lock-free protocols are built from.
//
// In an ordinary build they are the types of go.uber.org/atomic, and cost nothing more. Under the build tag
// tarai_explore, every operation on them is a point at which the explorer (internal/testing/explore) chooses
// which goroutine goes next. Code that shares anything else, such as a channel, marks its accesses with
// [Read] and [Write], and starts goroutines with [Go], so that the explorer sees those too.
package atom

import (
	stdatomic "sync/atomic"
	"unsafe"

	"go.uber.org/atomic"
)

// A Word is an atomic uint64 that is aligned on 32-bit machines too.
type Word struct {
	_ [0]stdatomic.Uint64
	word
}

// Init sets a Word that no other goroutine can see yet, without the cost of a memory barrier.
func (w *Word) Init(v uint64) { w.word = word(*atomic.NewUint64(v)) } //nolint:unconvert,nolintlint

// Or sets bits and returns the previous value. It writes nothing if the bits are set already.
func (w *Word) Or(bits uint64) uint64 {
	for {
		if old := w.Load(); old&bits == bits || w.CompareAndSwap(old, old|bits) {
			return old
		}
	}
}

// A Link is an atomic *T that can be initialized without the cost of a memory barrier.
type Link[T any] struct{ v atomic.UnsafePointer }

// Init sets a Link that no other goroutine can see yet.
func (l *Link[T]) Init(p *T) { l.v = *atomic.NewUnsafePointer(unsafe.Pointer(p)) }

// Load returns the pointer.
func (l *Link[T]) Load() *T { Read(l); return (*T)(l.v.Load()) }

// Store sets the pointer.
func (l *Link[T]) Store(p *T) { Write(l); l.v.Store(unsafe.Pointer(p)) }

// CompareAndSwap sets the pointer to next if it is old, and reports whether it did.
func (l *Link[T]) CompareAndSwap(old, next *T) bool {
	Write(l)
	return l.v.CompareAndSwap(unsafe.Pointer(old), unsafe.Pointer(next))
}

// CacheLine is padding that keeps its neighbours from sharing a cache line.
type CacheLine [64]byte
