// Package atom holds the shared variables of the scheduler. Under the build tag
// tarai_explore every operation on them is a point at which a test chooses which
// goroutine goes next.
package atom

import (
	stdatomic "sync/atomic"
	"unsafe"

	"go.uber.org/atomic"
)

// Word is an atomic uint64 that is aligned on 32-bit machines too.
type Word struct {
	_ [0]stdatomic.Uint64
	word
}

// Init sets a Word that is not shared yet, without the cost of a fence.
func (w *Word) Init(v uint64) { w.word = word(*atomic.NewUint64(v)) } //nolint:unconvert,nolintlint // needed under the tag

// Or sets bits and returns the value before.
func (w *Word) Or(bits uint64) uint64 {
	for {
		if old := w.Load(); old&bits == bits || w.CompareAndSwap(old, old|bits) {
			return old
		}
	}
}

// Link is an atomic *T whose first value is set without the cost of a fence.
type Link[T any] struct{ v atomic.UnsafePointer }

// Init sets a Link that is not shared yet.
func (l *Link[T]) Init(p *T) { l.v = *atomic.NewUnsafePointer(unsafe.Pointer(p)) }

// Load returns the pointer.
func (l *Link[T]) Load() *T { Read(l); return (*T)(l.v.Load()) }

// Store sets the pointer.
func (l *Link[T]) Store(p *T) { Write(l); l.v.Store(unsafe.Pointer(p)) }

// CompareAndSwap sets the pointer to next if it is old.
func (l *Link[T]) CompareAndSwap(old, next *T) bool {
	Write(l)
	return l.v.CompareAndSwap(unsafe.Pointer(old), unsafe.Pointer(next))
}

// CacheLine is padding that keeps its neighbours from sharing a cache line.
type CacheLine [64]byte
