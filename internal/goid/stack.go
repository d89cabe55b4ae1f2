package goid

import (
	"runtime"
	"unsafe"
)

// StackInUse returns how many bytes of its stack the calling goroutine has filled. me must be the result of
// [Get] on that goroutine.
//
// The descriptor begins with the stack's lower and upper bounds. The runtime cannot move these fields,
// because its C code and every function's prologue rely on their offsets.
//
//go:nocheckptr
func StackInUse(me uintptr) uintptr {
	var here byte
	return StackTop(me) - uintptr(unsafe.Pointer(&here))
}

// StackTop returns the address from which the calling goroutine's stack grows down. The address changes when
// the runtime moves the stack. me is as for [StackInUse].
//
//go:nocheckptr
func StackTop(me uintptr) uintptr { return (*[2]uintptr)(unsafe.Add(nil, me))[1] }

// OffStack returns xs and true, unless xs is empty or its array is on the calling goroutine's stack.
//
// The result may be given to other goroutines. Escape analysis does not see that, so callers' arrays can stay
// on the stack. For the same reason, the caller must make sure that whatever the elements point to does
// escape.
//
//go:nocheckptr
func OffStack[X any](xs []X) (_ []X, ok bool) {
	if len(xs) == 0 || onStack(unsafe.Pointer(&xs[0])) {
		return nil, false
	}
	// The array is not on the stack and so does not move. Its address can therefore pass through an integer,
	// which escape analysis does not follow.
	hidden := unsafe.Slice((*X)(unsafe.Add(nil, uintptr(unsafe.Pointer(&xs[0])))), len(xs))
	runtime.KeepAlive(xs)
	return hidden, true
}

// onStack reports whether p points into the calling goroutine's stack. It makes no call between reading the
// bounds and reading p, so the stack cannot move meanwhile.
//
//go:nocheckptr
//go:norace
func onStack(p unsafe.Pointer) bool {
	bounds := (*[2]uintptr)(unsafe.Add(nil, Get()))
	return bounds[0] <= uintptr(p) && uintptr(p) < bounds[1]
}
