//go:build race || tarai_explore

package atom

import (
	stdatomic "sync/atomic"
	"unsafe"

	"go.uber.org/atomic"
)

// These are atomic for the race detector, which would otherwise report the races that relaxed.go allows.

// Relaxed is a word whose loads and stores need not be ordered.
type Relaxed = atomic.Uintptr

// Peek is Load.
func (l *Link[T]) Peek() *T { return l.Load() }

// Peek loads a pointer that is stored atomically.
func Peek(p *unsafe.Pointer) unsafe.Pointer { return stdatomic.LoadPointer(p) }
