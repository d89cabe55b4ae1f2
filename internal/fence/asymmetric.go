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

// Index is a number with one writer, its owner, and many readers.
type Index struct{ v uint32 }

// Get returns the number. Only the owner may call it.
func (x *Index) Get() uint32 { return x.v }

// Set stores the number. Readers see it after the owner's earlier stores, but the
// owner's later loads may overtake it, until Flush or somebody's Heavy.
func (x *Index) Set(v uint32) { x.v = v }

// Flush keeps the owner's later loads from overtaking its last Set.
func (x *Index) Flush() { atomic.StoreUint32(&x.v, x.v) }

// Load returns the number, to any goroutine.
func (x *Index) Load() uint32 { return atomic.LoadUint32(&x.v) }

// Pointer is a *T whose owner stores it as it does an Index. Any Flush by the owner covers it.
type Pointer[T any] struct{ p unsafe.Pointer }

// Set stores the pointer, in the manner of [Index.Set].
func (x *Pointer[T]) Set(p *T) { x.p = unsafe.Pointer(p) }

// Load returns the pointer, to any goroutine.
func (x *Pointer[T]) Load() *T { return (*T)(atomic.LoadPointer(&x.p)) }

// Store is an atomic store, for any goroutine once the owner has made its last Set.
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

// Registering can take milliseconds, so it is left to the first Heavy.
var registered = sync.OnceValue(func() bool {
	_, ok := membarrier(registerPrivateExpedited)
	return ok
})

// denied is set once the kernel has refused a barrier, as a seccomp filter may at any time.
var denied atomic.Bool

// Available reports whether Heavy is cheap here. If not, every Set should have its Flush.
func Available() bool { return supported() && !denied.Load() }

// Heavy has the effect of a Flush by every owner, at some moment during the call.
func Heavy() {
	if Available() && registered() {
		if _, ok := membarrier(privateExpedited); ok {
			return
		}
	}
	// This is for the owners who were told that Heavy is available. ReadMemStats stops the world, and
	// so takes every running goroutine through the scheduler's own barriers.
	denied.Store(true)
	runtime.ReadMemStats(new(runtime.MemStats))
}
