// Package misuse raises the panics that explain a caller's mistake, so that all packages word them alike. In
// each function, call is the name of the public function that was called, such as "sched.Run".
package misuse

import "context"

// NilFunc panics, saying that call was given a nil function.
func NilFunc(call string) { panic("tarai: " + call + " called with a nil function") }

// Check panics if ctx is nil, or if nilFunc says that call was given a nil function. It is small enough to be
// inlined.
func Check(call string, ctx context.Context, nilFunc bool) { //nolint:revive
	if ctx == nil || nilFunc {
		report(call, ctx == nil)
	}
}

func report(call string, nilContext bool) {
	if nilContext {
		panic("tarai: " + call + " called with a nil context")
	}
	NilFunc(call)
}

// AnyNil reports whether one of fns is nil.
func AnyNil[T any](fns []func(context.Context) (T, error)) bool {
	for _, fn := range fns {
		if fn == nil {
			return true
		}
	}
	return false
}
