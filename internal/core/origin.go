package core

import (
	"runtime"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/tarai/tarai/internal/goid"
)

// A panic that leaves a job is raised again on the goroutine of its reader, whose stack does not show the fault.
// So the reader panics twice: with the origin, and then, from a deferred call, with the value. The runtime keeps both in
// the goroutine's list of panics until the second has been recovered. That list is the only record of the origin, so
// there is nothing to free, and goroutines that panic with the same value cannot be mixed up.

// stackTrace is the innermost frames of a goroutine, from a call of panic outwards.
type stackTrace []uintptr

// maxFrames is the length of a stackTrace at most.
const maxFrames = 100

// origin is the stack on which a panic began, as a panic value that prints it.
type origin stackTrace

func (o origin) Error() string {
	return "tarai: the panic below began in a task, at:\n\n" + stackTrace(o).String()
}

// currentPanic returns the origin of the goroutine's newest panic, or nil if no job has passed that on. It looks past
// deferred calls that recovered the value and panicked with it again, and returns how many of those there are.
func currentPanic() (from origin, repanics int) {
	var newest any
	panics := 0
	for value := range goid.Panics {
		if panics == 0 {
			newest = value
		} else if !identical(value, newest) {
			from, _ = value.(origin)
			break
		}
		panics++
	}
	if traced, ok := newest.(tracer); ok {
		from = traced.trace().origin // even if the program has sent it here from another goroutine
	}
	return from, max(panics-1, 0)
}

// identical reports whether a and b are copies of one interface value. Unlike ==, it accepts any type.
func identical(a, b any) bool {
	type words [2]unsafe.Pointer
	return *(*words)(unsafe.Pointer(&a)) == *(*words)(unsafe.Pointer(&b))
}

// PanicStack is sched.PanicStack.
func PanicStack() string {
	from, repanics := currentPanic()
	here := stackOfPanic(repanics).String()
	if from == nil {
		return here
	}
	return stackTrace(from).String() + "\ntarai: the panic was passed on to this goroutine at:\n\n" + here
}

// stackOfPanic returns the stack of one of the goroutine's panics, or nil if it has none. With a skip of zero that is
// the newest, with one the panic before that, and so on. A Goexit counts as a panic.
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

// fromPanic passes over the first skip calls of panic or Goexit in s, and returns the part that begins at the next one.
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
