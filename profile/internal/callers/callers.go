// Package callers lists the return addresses on a goroutine's stack, quickly.
//
// runtime.Callers decodes tables for every frame, which takes several microseconds for the dozen frames above a
// recorded fork. Following frame pointers takes a few nanoseconds a frame.
package callers

import (
	"iter"
	"runtime"
)

// Frames returns the functions that one address stands for, innermost first: more than one
// if calls were inlined there.
func Frames(pc uintptr) iter.Seq[runtime.Frame] {
	return func(yield func(runtime.Frame) bool) {
		// The runtime fills in inlined calls only between two addresses.
		frames := runtime.CallersFrames([]uintptr{pc, 0})
		for more := true; more; {
			var frame runtime.Frame
			if frame, more = frames.Next(); frame.Function != "" && !yield(frame) {
				return
			}
		}
	}
}
