package sched

import "github.com/tarai/tarai/internal/panics"

// PanicStack returns the stack on which the goroutine's current panic began. Call it where a serial program calls
// [runtime/debug.Stack]: in a deferred function, before or after recover. It returns "" if no panic or Goexit is in progress.
//
// If the panic came from a task, the stack of that task is followed by the stack of this goroutine's join or Read.
// Each shows its innermost 100 frames. To panic again with the recovered value, in the same deferred
// function, keeps the origin; a new value has a new origin.
//
// recover yields a program's own panic values unchanged. A run-time error that a task has passed on is wrapped, so that logs
// show its origin without this function: %v, %s and log/slog print that after the message. It is still a
// [runtime.Error], with the same Error text and any Addr method, and [errors.As] finds the runtime's own value.
func PanicStack() string { return panics.Stack() }
