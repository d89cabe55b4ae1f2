package profile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/panics"
)

// A PanicError is the error of [Record] or [Trace] for a program that panicked. They return the panic as an
// error so that they can return the profile too. To continue as the program would have, save the profile and
// then panic with Value.
type PanicError struct {
	Value any    // the value that was passed to panic
	Stack string // where the panic began, in the format of sched.PanicStack
}

// Error returns the value of the panic, and its stack.
func (e *PanicError) Error() string {
	return fmt.Sprintf("profile: the program panicked: %v\n\n%s", e.Value, e.Stack)
}

// Unwrap returns the value of the panic, if that is an error.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}

// ErrGoexit is the error of [Record] or [Trace] for a program that called [runtime.Goexit], as t.FailNow does.
var ErrGoexit = errors.New("profile: the program called runtime.Goexit")

// survivingGoexit returns the error of program, or ErrGoexit. A Goexit cannot be recovered, so program runs on
// a new goroutine. But it stays on the caller's goroutine if that is a worker or is locked to its thread,
// because the program may depend on either.
func survivingGoexit(ctx context.Context, program func() error) error {
	if core.IsUnderTask(ctx) || isLockedToThread() {
		return program()
	}
	err := ErrGoexit
	var running sync.WaitGroup
	running.Go(func() { err = program() })
	running.Wait()
	return err
}

// isLockedToThread reads the first line of a stack trace, because the runtime has no other way to ask.
func isLockedToThread() bool {
	var trace [128]byte
	return bytes.Contains(trace[:runtime.Stack(trace[:], false)], []byte(", locked to thread"))
}

// runCatching is core.Run that returns a panic as an error. It does not stop a Goexit.
func runCatching[T any](ctx context.Context, fn func(context.Context) (T, error), opts core.RunOptions) (value T, err error) {
	returned := false
	defer func() {
		if !returned {
			err = &PanicError{Value: panics.Original(recover()), Stack: panics.Stack()}
		}
	}()
	value, err = core.Run(ctx, fn, opts)
	returned = true
	return value, err
}
