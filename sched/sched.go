// Package sched controls how Tarai runs your work: how much runs at once, in which order, and for how long.
//
// You need none of it to get started. Every function of the other packages works with any context.
//
// # How work runs
//
// A top-level call is a call to Tarai whose context does not come from another such call. Each top-level call
// has its own scheduler. The pieces of work that it runs are tasks, such as a future or a function given to
// plet, and the goroutines that run them are workers. A worker needs a slot, which is the right to run on a
// processor, and a scheduler has about GOMAXPROCS slots. Workers start on demand, and are gone when the
// call's last task ends.
//
// A task that waits in Tarai releases its slot, so that another task can run. If a task blocks in some other
// way, the scheduler notices after a while and adds an extra slot.
//
// # What to use
//
//   - To make sure that no future outlives a function, call the function with [Run].
//   - To fix the number of workers, pass [Workers] to Run. Workers(1) is useful for debugging.
//   - To release a task's slot during I/O or another long wait, wrap the wait in [Blocking].
//   - To bound how many items of one loop are in flight, such as requests to a server, use [Limit].
//   - To divide the processors fairly among a server's requests, use a [SharedLimit].
//   - To change the order in which work runs, pass [WithSchedule] to Run.
//   - To see what the scheduler did, pass [WithStats] to Run.
//   - To log where a recovered panic began, call [PanicStack].
package sched

import (
	"context"
	"fmt"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/misuse"
)

// An Option configures a [Run].
type Option func(*config)

type config struct {
	workers  int
	schedule *core.Schedule
	stats    *Stats
	err      error
}

// Stats counts what the scheduler did during a [Run], including any nested Runs. The counts depend on timing,
// so they differ from run to run.
//
// An operand is a function given to a combinator of plet, specmv or par, and a fork is the point at which
// operands may start in parallel.
type Stats struct {
	// Stolen counts the times that a worker took work that another worker had made.
	Stolen int64
	// AbortedBeforeStart counts the futures and operands that were dropped without running. All the unstarted
	// items of a loop together count as one.
	AbortedBeforeStart int64
	// AbortedWhileRunning counts the tasks whose context ended while their function was running. It covers
	// futures, operands that another worker took, and the operands of And and Or.
	AbortedWhileRunning int64
	// DroppedPanics counts the panics that were never raised in a caller, because the work was discarded or
	// aborted, or because another panic came first.
	DroppedPanics int64
	// Spares is the largest number of extra slots that were in use at once, added because tasks seemed
	// blocked.
	Spares int64
	// Elided counts the forks that ran as plain calls, so that no other worker could take their operands.
	// Each item of an elided loop counts as one. An operand that an elided fork dropped is in no other count.
	Elided int64
}

// Workers gives the Run exactly n slots: a queued task starts only while fewer than n are running, and no
// extra slots are added for tasks that block. The limit also binds nested Runs. If n < 1, Run returns an
// error.
//
// A task that waits in Tarai or in [Blocking] releases its slot, and afterwards takes it back without
// waiting. So up to 64 items of one loop may be in flight even if n is smaller; use [Limit] to bound those.
// Under Workers(1), operands that never wait run in serial order, except under [BreadthFirst].
func Workers(n int) Option {
	return func(c *config) {
		c.workers = n
		if n < 1 {
			c.err = fmt.Errorf("tarai: sched.Workers(%d): need at least one worker", n)
		}
	}
}

// WithStats makes Run fill in *s before it returns or panics.
func WithStats(s *Stats) Option {
	return func(c *config) { c.stats = s }
}

// Run calls fn on the calling goroutine, which becomes the first worker, and returns fn's result. If ctx has
// already ended, Run returns the cause without calling fn.
//
// When fn ends, Run aborts the futures that are left under its context, and waits for them to stop. If a
// future had panicked, and was neither read nor aborted, Run raises that panic.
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

// Blocking calls fn on the calling goroutine, and meanwhile lets another task use the slot of ctx's task. Use
// it around I/O and other long waits. It calls fn even if ctx has ended.
//
// Without Blocking, a blocked task keeps its slot. By default the scheduler then adds an extra slot, but only
// after a millisecond or more, and under [Workers] it never does.
//
// Blocking keeps the slot while 2,000 goroutines are blocked in system calls, because each of those takes a
// thread, and Go limits the number of threads.
func Blocking(ctx context.Context, fn func()) {
	misuse.Check("sched.Blocking", ctx, fn == nil)
	core.UserBlocking(ctx, fn)
}
