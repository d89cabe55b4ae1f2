package core

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"unsafe"
)

// failure is a panic or Goexit that ended a job.
type failure struct {
	goexit bool
	value  any
	origin stackTrace
	unread *unreadPanic // nil unless somebody must be told if nobody reads it
}

// stackTrace is the innermost frames of the goroutine on which a panic began.
type stackTrace []uintptr

func (j *Job) failure() *failure {
	if e := j.extra.Load(); e != nil {
		return e.failure.Load()
	}
	return nil
}

// capture records a panic or Goexit. It is called by the deferred function that recovered value.
func capture(value any, w *Worker) *failure {
	earlier := w.raised
	w.raised = nil
	// Under GODEBUG=panicnil=1, only the stack tells panic(nil) from Goexit.
	if value == nil && unwinding(1).passes("runtime.Goexit") {
		return &failure{goexit: true}
	}
	if earlier != nil && identical(earlier.value, value) && (unwinding(4).passes(raiseName) || unwinding(maxFrames).passes(raiseName)) {
		return &failure{value: value, origin: earlier.origin} // the same panic, on its way through one more job
	}
	return &failure{value: value, origin: unwinding(maxFrames)}
}

const (
	maxFrames = 100
	raiseName = "/internal/core.(*failure).raise"
)

// unwinding returns, to capture, the first n frames above the deferred function.
func unwinding(n int) stackTrace {
	pcs := make(stackTrace, n)
	return pcs[:runtime.Callers(4, pcs)]
}

// identical reports whether a and b are copies of one interface value. Unlike ==,
// it accepts any type.
func identical(a, b any) bool {
	type words [2]unsafe.Pointer
	return *(*words)(unsafe.Pointer(&a)) == *(*words)(unsafe.Pointer(&b))
}

// raise goes on with f on the goroutine of its reader. It does not return.
func (f *failure) raise(reader context.Context) {
	if f.goexit {
		runtime.Goexit()
	}
	f.unread.withdraw()
	if t := taskBehind(reader); t != nil && t.Mine() != nil {
		t.worker.raised = f
	}
	// recover sees only the newer panic, with the original value. A crash prints both.
	defer panic(f.value)
	panic(origin(f.origin))
}

// drop says that nobody needs to hear of f.
func (f *failure) drop() { f.unread.drop() }

// origin is a panic value that prints where another panic began.
type origin stackTrace

func (o origin) Error() string {
	return "tarai: the panic below began in a task, at:\n\n" + stackTrace(o).String()
}

func (s stackTrace) frames(yield func(runtime.Frame) bool) {
	for frames, more := runtime.CallersFrames(s), len(s) > 0; more; {
		var frame runtime.Frame
		if frame, more = frames.Next(); !yield(frame) {
			return
		}
	}
}

func (s stackTrace) passes(function string) bool {
	for frame := range s.frames {
		if strings.HasSuffix(frame.Function, function) {
			return true
		}
	}
	return false
}

func (s stackTrace) String() string {
	var b strings.Builder
	for frame := range s.frames {
		fmt.Fprintf(&b, "%s(...)\n\t%s:%d\n", frame.Function, frame.File, frame.Line)
	}
	return b.String()
}
