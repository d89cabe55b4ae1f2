package sched

import "github.com/tarai/tarai/internal/panics"

// PanicStack returns the stack on which the calling goroutine's current panic began. Call it where a serial
// program would call [runtime/debug.Stack]: in a deferred function, before or after recover. It returns "" if
// no panic or Goexit is in progress.
//
// If the panic came from a task, the result is that task's stack, followed by the stack at which this
// goroutine waited for the task, in a combinator or a Read. Each stack shows its innermost 100 frames. If the
// deferred function panics again with the recovered value, the panic keeps its origin. A panic with a new
// value has a new origin.
//
// A value that your program panicked with comes out of recover unchanged. A run-time error that came from a
// task is wrapped, so that logs show its origin even without PanicStack: %v, %s and log/slog print the origin
// after the message. The wrapper is still a [runtime.Error], with the same Error text and the Addr method if
// the original has one, and [errors.As] finds the original.
func PanicStack() string { return panics.Stack() }
