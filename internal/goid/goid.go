// Package goid tells goroutines apart, and reads the stack bounds and panics of the calling one.
//
// Users share contexts between goroutines, so a context cannot say whether its
// holder owns the worker behind it. Comparing goroutines can, with no atomic write.
package goid

// Get returns the address of the calling goroutine's descriptor. It is never
// zero, and differs from that of every other live goroutine. The runtime reuses
// it after the goroutine ends.
func Get() uintptr
