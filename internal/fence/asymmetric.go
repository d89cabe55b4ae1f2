//go:build linux && amd64 && !race && !tarai_explore

package fence

import (
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"unsafe"
)

// An Index is a number with one writer, its owner, and many readers.
type Index struct{ v uint32 }

// Get returns the number. Only the owner may call it.
func (x *Index) Get() uint32 { return x.v }

// Set stores the number. Readers see it after the owner's earlier stores. But the owner's later loads may
// happen before readers see it, unless the owner calls Flush or another goroutine calls Heavy.
func (x *Index) Set(v uint32) { x.v = v }

// Flush is a barrier between the owner's last Set and its later loads.
func (x *Index) Flush() { atomic.StoreUint32(&x.v, x.v) }

// Load returns the number. Any goroutine may call it.
func (x *Index) Load() uint32 { return atomic.LoadUint32(&x.v) }

// A Pointer is a *T that its owner stores in the same way as an Index. A Flush of any Index by the owner is a
// barrier for its Pointers too.
type Pointer[T any] struct{ p unsafe.Pointer }

// Set stores the pointer, in the manner of [Index.Set].
func (x *Pointer[T]) Set(p *T) { x.p = unsafe.Pointer(p) }

// Load returns the pointer. Any goroutine may call it.
func (x *Pointer[T]) Load() *T { return (*T)(atomic.LoadPointer(&x.p)) }

// Store is an atomic store. Any goroutine may call it, once the owner has made its last Set.
func (x *Pointer[T]) Store(p *T) { atomic.StorePointer(&x.p, unsafe.Pointer(p)) }

// From membarrier(2).
const (
	sysMembarrier            = 324
	query                    = 0
	privateExpedited         = 1 << 3
	registerPrivateExpedited = 1 << 4
)

func membarrier(command uintptr) (uintptr, bool) {
	r, _, errno := syscall.Syscall(sysMembarrier, command, 0, 0)
	return r, errno == 0
}

var supported = sync.OnceValue(func() bool {
	if os.Getenv("TARAI_MEMBARRIER") == "off" { // for a seccomp filter that kills the caller
		return false
	}
	commands, ok := membarrier(query)
	return ok && commands&privateExpedited != 0
})

// registered registers the process for barriers. That can take milliseconds, so it is left to the first
// Heavy.
var registered = sync.OnceValue(func() bool {
	_, ok := membarrier(registerPrivateExpedited)
	return ok
})

// denied is set once the kernel has refused a barrier, as a seccomp filter may at any time.
var denied atomic.Bool

// Available reports whether Heavy is cheap here. If it is not, owners should follow every Set with a Flush.
func Available() bool { return supported() && !denied.Load() }

// Heavy has the effect of a Flush by every owner, at some moment during the call.
func Heavy() {
	if Available() && registered() {
		if _, ok := membarrier(privateExpedited); ok {
			return
		}
	}
	// The kernel has refused, but some owners may already rely on Heavy. ReadMemStats stops the world, which
	// takes every running goroutine through the barriers of Go's own scheduler.
	denied.Store(true)
	runtime.ReadMemStats(new(runtime.MemStats))
}
