// Package abort lets work find out that it is no longer needed, and lets callers
// say so.
//
// Abort is cooperative. Every fork checks for it, so a recursive search stops by
// itself; only a leaf that runs for long without forking needs to call [Check].
// An abort is an ordinary context cancellation whose cause is [ErrAborted], and an
// ordinary cancellation stops Tarai's tasks just as an abort does.
package abort

import (
	"context"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/misuse"
)

// ErrAborted is the cause of a context that ended because its work was aborted.
// errors.Is(ErrAborted, context.Canceled) holds.
var ErrAborted = core.ErrAborted

// Requested reports whether ctx has ended, by an abort or otherwise. It accepts any context. On a context that
// Tarai has handed to a function it costs a few loads, however deep the recursion is, so it suits an inner loop.
//
// If the calling work may still be discarded and has used several megabytes of stack, Requested first waits until
// the work is needed or aborted, as a fork does. That keeps a speculative recursion that never ends from
// overflowing the stack.
func Requested(ctx context.Context) bool { return core.Poll(ctx) }

// Check returns nil if ctx has not ended, and otherwise its cause. It costs the same as [Requested], and may wait
// in the same way.
func Check(ctx context.Context) error { return core.PollCause(ctx) }

// A Flag aborts all the work under the context that [WithFlag] returned with it.
type Flag struct{ task core.Task }

// WithFlag returns a context that ends when ctx does or the flag is raised. Unlike
// a cancel function, a flag that is never raised leaves nothing to release.
func WithFlag(ctx context.Context) (context.Context, *Flag) {
	misuse.Check("abort.WithFlag", ctx, false)
	f := new(Flag)
	f.task.InitFlag(ctx)
	if n := core.LimitOf(ctx); n != 0 { // a task hides a sched.Limit from the calls under it, and a flag must not
		return core.WithLimit(&f.task, n), f
	}
	return &f.task, f
}

// Raise aborts all the work under the flag's context. It does not wait for that
// work to stop, and may be called again, from any goroutine.
func (f *Flag) Raise() {
	if f == nil || !f.task.Valid() {
		panic("tarai: Raise called on a Flag that was not made by abort.WithFlag")
	}
	f.task.Abort()
}
