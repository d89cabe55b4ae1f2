package goruntime

import "time"

var processStart = time.Now()

// MonotonicTime returns the time since the process started. It reads one clock, where time.Now reads two.
func MonotonicTime() time.Duration { return time.Since(processStart) }
