// Package weakchan has weak references to channels, which package weak cannot make: it takes only pointers.
//
// It relies on one fact about the runtime, which package reflect documents in Value.UnsafePointer: a channel
// value is a pointer to the channel's object on the heap.
package weakchan

import (
	"runtime"
	"unsafe"
	"weak"
)

// A Ref refers to a channel without keeping it alive.
type Ref struct{ object weak.Pointer[byte] }

// Make returns a weak reference to c. Some time after c has become unreachable, cleanup is called with arg,
// under the rules of [runtime.AddCleanup].
func Make[A any](c <-chan struct{}, cleanup func(A), arg A) Ref {
	object := *(**byte)(unsafe.Pointer(&c))
	runtime.AddCleanup(object, cleanup, arg)
	return Ref{weak.Make(object)}
}

// Close closes the channel, unless it has been closed or collected. The caller must know that nobody sends on
// the channel, and that nobody else can close it from now on.
func (r Ref) Close() {
	object := r.object.Value()
	if object == nil {
		return
	}
	c := *(*chan struct{})(unsafe.Pointer(&object))
	select {
	case <-c:
	default:
		close(c)
	}
}
