//go:build race

package atom

import "go.uber.org/atomic"

// Relaxed is atomic under the race detector, which would otherwise report the races that it allows.
type Relaxed = atomic.Uintptr
