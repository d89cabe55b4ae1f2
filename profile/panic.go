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

// A PanicError is the error of [Record] or [Trace] for a program that panicked, since a panic could
// not bring the profile with it. To go on as the program would have, save the profile and panic with Value.
type PanicError struct {
	Value any    // with which the panic began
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

// ErrGoexit is the error of [Record] or [Trace] for a program that called [runtime.Goexit], as t.FailNow does.
var ErrGoexit = errors.New("profile: the program called runtime.Goexit")

// survivingGoexit returns the error of program, or ErrGoexit. Nothing can stop a Goexit, so program gets a
// goroutine of its own, unless it may need this one: a task's holds a worker, and a locked one has its thread.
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

// isLockedToThread reads the first line of a stack trace, which is the only place where the runtime tells.
func isLockedToThread() bool {
	var trace [128]byte
	return bytes.Contains(trace[:runtime.Stack(trace[:], false)], []byte(", locked to thread"))
}

// runCatching is core.Run that returns a panic as an error. A Goexit goes on.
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
