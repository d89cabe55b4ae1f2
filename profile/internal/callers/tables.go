//go:build !amd64 && !arm64

package callers

import "runtime"

// List fills pcs with return addresses, starting with that of its caller, and returns how many it found.
func List(pcs []uintptr) int { return runtime.Callers(3, pcs) }
