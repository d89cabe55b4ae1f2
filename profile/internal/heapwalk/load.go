package heapwalk

// This file has every read of the program's memory.
//
// Other goroutines may be writing that memory, and nothing can stop them. A word is always read whole,
// but a slice, string, interface or map may be seen half written. So the reads are hidden from the race
// detector, a length is cut to fit its object, a type is believed only if the program has it (types.go),
// and a word is followed only if the collector would follow it (pointermap.go). At worst a size is wrong.

import "unsafe"

const wordSize = unsafe.Sizeof(uintptr(0))

//go:norace
//go:nocheckptr
func load[T uint8 | uintptr | uint64](p unsafe.Pointer) T { return *(*T)(p) }

// loadPointer returns nil for a small number, which the runtime does not tolerate in a pointer.
// It has no safe point at which the collector could miss the word.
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

// loadAt has no safe point at which the collector could see address as a pointer.
//
//go:norace
//go:nocheckptr
//go:nosplit
func loadAt(address uintptr) uintptr { return **(**uintptr)(unsafe.Pointer(&address)) }
