package heapwalk

// This file has every read of the program's memory.
//
// Other goroutines may be writing that memory, and nothing can stop them. A word is always read whole,
// but a slice, string, interface or map may be seen half written. So the reads are hidden from the race
// detector, a length is cut to fit its object, and a type is checked before it is believed. At worst a
// size is wrong.

import (
	"math/bits"
	"reflect"
	"runtime/debug"
	"unsafe"
)

const wordSize = unsafe.Sizeof(uintptr(0))

//go:norace
//go:nocheckptr
func load[T uintptr | uint64 | typeHeader](p unsafe.Pointer) T { return *(*T)(p) }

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

// reloadPointer is loadPointer, in a call that the compiler cannot merge with an earlier one.
//
//go:noinline
func reloadPointer(p unsafe.Pointer) unsafe.Pointer { return loadPointer(p) }

// A typeHeader is how the runtime's description of a type begins.
type typeHeader struct {
	size, pointerBytes             uintptr
	_                              uint32
	_, align, fieldAlign, kindBits uint8
}

func (h typeHeader) plausible() bool {
	const kindMask = 31
	kind := reflect.Kind(h.kindBits & kindMask)
	return kind > reflect.Invalid && kind <= reflect.UnsafePointer && kind != reflect.Interface &&
		h.align <= 8 && bits.OnesCount8(h.align) == 1 && h.fieldAlign == h.align &&
		h.size%uintptr(h.align) == 0 && h.pointerBytes <= h.size && h.pointerBytes%wordSize == 0
}

// dynamicType returns the type that the first word of an interface stands for, or nil if that word is
// no such thing. It may be anything if it was reached through an interface that was half written.
func dynamicType(word unsafe.Pointer, hasMethods bool) reflect.Type {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { _ = recover() }()
	if hasMethods && uintptr(word)%wordSize == 0 { // it is a method table, with the type in second place
		word = loadPointer(unsafe.Add(word, wordSize))
	}
	if uintptr(word)%wordSize != 0 || !load[typeHeader](word).plausible() {
		return nil
	}
	return typeAt(word)
}

// typeAt returns the type that the runtime describes at p.
func typeAt(p unsafe.Pointer) reflect.Type {
	var value any
	wordsOf(&value)[0] = p
	return reflect.TypeOf(value)
}

// wordsOf returns the type and the data of an interface.
func wordsOf(value *any) *[2]unsafe.Pointer { return (*[2]unsafe.Pointer)(unsafe.Pointer(value)) }
