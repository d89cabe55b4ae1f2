//go:build amd64 || arm64

package callers

// List fills pcs, from the address to which its caller will return, and says how many it
// found. It stops at the edge of the goroutine's stack, beyond which C frames may lie.
//
//go:noescape
func List(pcs []uintptr) int
