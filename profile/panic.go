package profile

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"

	"github.com/tarai/tarai/internal/core"
)

// A PanicError is the error of [Record] or [Trace] for a program that panicked, since a panic could
// not bring the profile with it. To go on as the program would have, save the profile and panic with Value.
type PanicError struct {
	Value any    // as recover gave it
	Stack string // where the panic began
}

func (e *PanicError) Error() string {
	return fmt.Sprintf("profile: the program panicked: %v\n\n%s", e.Value, e.Stack)
}

// Unwrap returns the value of the panic, if that is an error.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}

// runCatching is core.Run that returns a panic as an error. A Goexit goes on.
func runCatching[T any](ctx context.Context, fn func(context.Context) (T, error), opts core.RunOptions) (value T, err error) {
	returned := false
	opts.Raised = new(core.Raised)
	defer func() {
		if !returned {
			recovered := recover()
			err = &PanicError{Value: recovered, Stack: cmp.Or(opts.Raised.Origin(recovered), string(debug.Stack()))}
		}
	}()
	value, err = core.Run(ctx, fn, opts)
	returned = true
	return value, err
}
