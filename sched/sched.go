// Package sched sets limits on Tarai's scheduler, chooses its schedule, and bounds the lifetime of work.
//
// None of it is required. Every function of the other packages works from any
// context: workers start on demand, about GOMAXPROCS for each top-level call, and
// are gone when its last task ends.
package sched

import (
	"context"
	"fmt"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/misuse"
)

// Option configures a [Run].
type Option func(*config)

type config struct {
	workers  int
	schedule *core.Schedule
	stats    *Stats
	err      error
}

// Stats counts what the scheduler did during a [Run], nested Runs included. The
// counts depend on timing, so they differ from run to run.
type Stats struct {
	// Stolen counts the times that a worker took work that another had made.
	Stolen int64
	// AbortedBeforeStart counts the futures and operands that were dropped without
	// running. The unstarted rest of a loop counts as one.
	AbortedBeforeStart int64
	// AbortedWhileRunning counts the futures, stolen operands and operands of And
	// and Or whose context ended while their function ran.
	AbortedWhileRunning int64
	// DroppedPanics counts the panics that were raised nowhere, because the work
	// was discarded or aborted, or another panic went first.
	DroppedPanics int64
	// Spares is the most places that were added at once because tasks seemed blocked.
	Spares int64
	// Elided counts the forks that ran as plain calls, which nobody could steal. Each item of an
	// elided loop counts as one. An operand that an elided fork dropped is counted nowhere else.
	Elided int64
}

// Workers lets a queued task start only while fewer than n are running, and turns
// off spare workers. It binds nested Runs too. If n < 1, Run returns an error.
//
// A task that waits in this library or in [Blocking] lends its place, and takes it back
// without waiting. So up to 64 items of one loop may be in flight even if n is less.
// Under Workers(1), operands that never wait run in serial order, except under [BreadthFirst].
func Workers(n int) Option {
	return func(c *config) {
		c.workers = n
		if n < 1 {
			c.err = fmt.Errorf("tarai: sched.Workers(%d): need at least one worker", n)
		}
	}
}

// WithStats has Run fill in *s by the time it returns or panics.
func WithStats(s *Stats) Option {
	return func(c *config) { c.stats = s }
}

// Run calls fn on this goroutine, as the first worker, and returns its result. If
// ctx has already ended, it returns the cause instead.
//
// When fn ends, Run aborts the futures that are left under its context and waits
// for them to stop. If one had panicked, and was neither read nor aborted, Run
// raises that panic.
func Run[T any](ctx context.Context, fn func(context.Context) (T, error), opts ...Option) (T, error) {
	misuse.Check("sched.Run", ctx, fn == nil)
	var c config
	for _, opt := range opts {
		if opt == nil {
			panic("tarai: sched.Run called with a nil Option")
		}
		opt(&c)
	}
	if c.err != nil {
		var zero T
		return zero, c.err
	}
	return core.Run(ctx, fn, core.RunOptions{Workers: c.workers, Schedule: c.schedule, Stats: (*core.Stats)(c.stats)})
}

// Blocking runs fn on this goroutine, whether or not ctx has ended, and meanwhile
// lets another task have this one's place. Use it around I/O and other long waits.
// Under [Workers] nothing else frees the place; by default a spare worker would
// come, but only after a millisecond or more. No place is lent while 2,000 goroutines
// are blocked in system calls, each on a thread of its own.
func Blocking(ctx context.Context, fn func()) {
	misuse.Check("sched.Blocking", ctx, fn == nil)
	core.UserBlocking(ctx, fn)
}
