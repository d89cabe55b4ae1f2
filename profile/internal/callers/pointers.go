//go:build amd64 || arm64

package callers

// List fills pcs with return addresses, starting with that of its caller, and returns how many it found. It
// stops at the edge of the goroutine's stack, because C frames may lie beyond.
//
//go:noescape
func List(pcs []uintptr) int
