package panics

import (
	"fmt"
	"log/slog"
	"reflect"
	"runtime"
	"strings"
)

// A tracedError is a run-time error that has been captured, with its origin.
//
// Code that recovers a panic and knows nothing of Tarai, as net/http does, prints only the value and its own stack.
// So the value itself shows the origin when fmt or slog formats it. Its Error method returns the same text as in
// the serial program, which also keeps a crash from printing the origin twice.
type tracedError struct {
	err    runtime.Error
	origin origin
}

// tracedFault is the tracedError of a fault that has an address: see [runtime/debug.SetPanicOnFault].
type tracedFault struct {
	*tracedError
	addresser
}

type addresser interface{ Addr() uintptr }

// tracer is a tracedError or a tracedFault.
type tracer interface{ trace() *tracedError }

// withOrigin wraps the value of a panic if it is one of the runtime's own errors. A program's types are left alone,
// even if they implement runtime.Error.
func withOrigin(value any, from origin) any {
	err, ok := value.(runtime.Error)
	if !ok || !isOfRuntime(reflect.TypeOf(err)) {
		return value
	}
	traced := &tracedError{err, from}
	if fault, ok := err.(addresser); ok {
		return tracedFault{traced, fault}
	}
	return traced
}

func isOfRuntime(t reflect.Type) bool {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t.PkgPath() == "runtime" || strings.HasPrefix(t.PkgPath(), "internal/runtime/")
}

// Original returns the value with which a recovered panic began, for code that shows the stack by other means.
func Original(recovered any) any {
	if traced, ok := recovered.(tracer); ok {
		return traced.trace().err
	}
	return recovered
}

func (e *tracedError) trace() *tracedError { return e }
func (e *tracedError) Error() string       { return e.err.Error() }
func (e *tracedError) Unwrap() error       { return e.err }
func (e *tracedError) RuntimeError()       {}

// Format adds the origin for %v, %+v and %s, which are the verbs that recovery middleware uses.
func (e *tracedError) Format(s fmt.State, verb rune) {
	var operand any = e.err
	if verb == 's' || verb == 'v' && !s.Flag('#') {
		operand = e.text()
	}
	_, _ = fmt.Fprintf(s, fmt.FormatString(s, verb), operand)
}

// LogValue is for handlers such as slog.JSONHandler, which would call Error.
func (e *tracedError) LogValue() slog.Value { return slog.StringValue(e.text()) }

func (e *tracedError) text() string {
	return e.Error() + "\n\ntarai: the panic began in a task, at:\n\n" + stackTrace(e.origin).String()
}
