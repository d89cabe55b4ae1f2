package panics

import (
	"runtime"
	"slices"
	"strconv"
	"strings"
)

// stackTrace is the innermost frames of a goroutine, from a call of panic outwards.
type stackTrace []uintptr

// maxFrames is the greatest length of a stackTrace.
const maxFrames = 100

// stackOfPanic returns the stack of one of the goroutine's panics, or nil if it has none. A skip of zero selects the
// newest panic, one the panic before it, and so on. A Goexit counts as a panic.
func stackOfPanic(skip int) stackTrace {
	for size := maxFrames + 16; ; size *= 2 {
		pcs := make(stackTrace, size)
		pcs = pcs[:runtime.Callers(2, pcs)]
		whole := len(pcs) < size
		if pcs = pcs.fromPanic(skip); whole || len(pcs) >= maxFrames {
			return slices.Clone(pcs[:min(len(pcs), maxFrames)])
		}
	}
}

// fromPanic omits the first skip calls of panic or Goexit in s, and returns the part that begins at the next one.
func (s stackTrace) fromPanic(skip int) stackTrace {
	for i, pc := range s {
		if name := functionAt(pc); name == panicFunction || name == goexitFunction {
			if skip--; skip < 0 {
				return s[i:]
			}
		}
	}
	return nil
}

const (
	panicFunction  = "runtime.gopanic"
	goexitFunction = "runtime.Goexit"
)

func functionAt(returnAddress uintptr) string { return runtime.FuncForPC(returnAddress - 1).Name() }

// isExiting reports whether the goroutine's deferred calls are being run by Goexit.
func isExiting() bool {
	s := stackOfPanic(0)
	return len(s) > 0 && functionAt(s[0]) == goexitFunction
}

func (s stackTrace) String() string {
	var b strings.Builder
	for frames, more := runtime.CallersFrames(s), len(s) > 0; more; {
		var frame runtime.Frame
		if frame, more = frames.Next(); frame.Function == panicFunction {
			frame.Function = "panic" // as in Go's own traces
		}
		for _, part := range []string{frame.Function, "(...)\n\t", frame.File, ":", strconv.Itoa(frame.Line), "\n"} {
			b.WriteString(part)
		}
	}
	return b.String()
}
