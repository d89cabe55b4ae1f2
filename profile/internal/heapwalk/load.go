package heapwalk

// This file has every read of the program's memory.
//
// Other goroutines may be writing that memory, and nothing can stop them. A word is always read whole, but a
// slice, string, interface or map may be seen half written. So the reads are hidden from the race detector, and
// the walk checks what it reads. It cuts a length to fit its object. It accepts a type only if the program has
// that type (types.go). It follows a word only if the collector would (pointermap.go). At worst, a size is
// wrong.

import "unsafe"

const wordSize = unsafe.Sizeof(uintptr(0))

//go:norace
//go:nocheckptr
func load[T uint8 | uintptr | uint64](p unsafe.Pointer) T { return *(*T)(p) }

// loadPointer returns the word at p as a pointer, or nil if the word is a small number, which the runtime does
// not allow in a pointer. It has no safe point, so the collector cannot run while the word is held as a number.
//
//go:norace
//go:nocheckptr
//go:nosplit
func loadPointer(p unsafe.Pointer) unsafe.Pointer {
	const smallestPointer = 4096
	word := *(*uintptr)(p)
	if word < smallestPointer {
		return nil
	}
	return *(*unsafe.Pointer)(unsafe.Pointer(&word))
}

// loadAt returns the word at address. It has no safe point, so the collector never sees address as a pointer.
//
//go:norace
//go:nocheckptr
//go:nosplit
func loadAt(address uintptr) uintptr { return **(**uintptr)(unsafe.Pointer(&address)) }
