// Package goid tells goroutines apart, and reads the calling goroutine's stack bounds and panics. It finds
// all of these through the goroutine's descriptor, the runtime's g, whose address comes from assembly.
//
// Users share contexts between goroutines, so a context cannot say whether its holder owns the worker behind
// it. Comparing goroutines can, and needs no atomic write.
package goid

// Get returns the address of the calling goroutine's descriptor. It is never
// zero, and differs from that of every other live goroutine. The runtime reuses
// it after the goroutine ends.
func Get() uintptr
