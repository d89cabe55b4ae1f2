package goid

import "unsafe"

// StackInUse returns how many bytes of its stack the calling goroutine has filled. me must be its Get.
//
// The descriptor begins with the stack's lower and upper bounds. The runtime cannot move these,
// since its C code and every function's prologue rely on their offsets.
//
//go:nocheckptr
func StackInUse(me uintptr) uintptr {
	var here byte
	bounds := (*[2]uintptr)(unsafe.Add(nil, me))
	return bounds[1] - uintptr(unsafe.Pointer(&here))
}
