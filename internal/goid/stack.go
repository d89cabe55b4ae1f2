package goid

import (
	"runtime"
	"unsafe"
)

// StackInUse returns how many bytes of its stack the calling goroutine has filled. me must be its Get.
//
// The descriptor begins with the stack's lower and upper bounds. The runtime cannot move these,
// since its C code and every function's prologue rely on their offsets.
//
//go:nocheckptr
func StackInUse(me uintptr) uintptr {
	var here byte
	return StackTop(me) - uintptr(unsafe.Pointer(&here))
}

// StackTop returns the address from which the calling goroutine's stack grows down, until the stack next moves.
//
//go:nocheckptr
func StackTop(me uintptr) uintptr { return (*[2]uintptr)(unsafe.Add(nil, me))[1] }

// OffStack returns xs, unless it is empty or its array is on the calling goroutine's stack.
// Other goroutines may be given the result, and yet the compiler does not move callers' arrays to the heap
// for that. The caller must see to it that what the elements point to does escape.
//
//go:nocheckptr
func OffStack[X any](xs []X) (_ []X, ok bool) {
	if len(xs) == 0 || onStack(unsafe.Pointer(&xs[0])) {
		return nil, false
	}
	// The array does not move, so its address may pass through an integer, which the compiler does not follow.
	hidden := unsafe.Slice((*X)(unsafe.Add(nil, uintptr(unsafe.Pointer(&xs[0])))), len(xs))
	runtime.KeepAlive(xs)
	return hidden, true
}

// onStack makes no call between reading the bounds and reading p, so the stack cannot move meanwhile.
//
//go:nocheckptr
//go:norace
func onStack(p unsafe.Pointer) bool {
	bounds := (*[2]uintptr)(unsafe.Add(nil, Get()))
	return bounds[0] <= uintptr(p) && uintptr(p) < bounds[1]
}
