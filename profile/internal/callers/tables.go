//go:build !amd64 && !arm64

package callers

import "runtime"

// List fills pcs, from the address to which its caller will return, and says how many it found.
func List(pcs []uintptr) int { return runtime.Callers(3, pcs) }
