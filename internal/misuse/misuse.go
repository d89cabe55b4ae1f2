// Package misuse words the panics that explain a caller's mistake.
package misuse

import "context"

// NilFunc panics, saying that call was given a nil function.
func NilFunc(call string) { panic("tarai: " + call + " called with a nil function") }

// Check panics if call was given a nil context, or if nilFunc is set.
func Check(call string, ctx context.Context, nilFunc bool) { //nolint:revive // ctx is the thing checked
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
