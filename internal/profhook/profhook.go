// Package profhook is the interface between the profiler and the library, which does not import the profiler.
//
// A recording runs a program serially and builds its graph. The nodes of the graph are strands: stretches of
// the user's code with no fork, join or wait in them. A goroutine that is being recorded has a [Thread],
// which the profiler implements. The combinators ask for it with [Current], on their slow paths only. If
// there is one, they run their operands in serial order and report each step to it.
//
// A trace, by contrast, watches a real parallel run, through a [Timeline].
package profhook

import (
	"context"
	"reflect"
	"sync"
	"time"

	"go.uber.org/atomic"

	"github.com/tarai/tarai/internal/goid"
)

// A Thread records one function that has a goroutine to itself: the program, or a future. Its methods take
// inputs and results in order to measure their size, and those must be wrapped by [Value].
type Thread interface {
	// Fork ends the current strand at a fork. The fork's operands follow, and then a call of Join with the
	// level that Fork returned.
	Fork(input any) (level int)
	// Describe gives details of the latest fork. It follows Fork, once the fork has a task.
	Describe(Fork)
	// Inspecting reports whether the Thread wants to see which data the fork's operands share. If it does,
	// Inspect gives it the operands' function and a pointer to their data, and Identify gives it the argument
	// of the next operand.
	Inspecting() bool
	Inspect(function, data any)
	Identify(argument any)
	// Begin and End are called before and after an operand.
	Begin(speculative bool, argument any)
	End(result any)
	// BatchSize returns how many items of a loop may be recorded as one operand, once done items have run.
	// BeginBatch and EndBatch are called before and after such an operand.
	BatchSize(done int) int
	BeginBatch(speculative bool)
	EndBatch(items int, result any)
	// Split and Merge are called before and after an operand that does nothing but fork again.
	Split()
	Merge()
	// Advance says that the next operand can start only after the operands before it have started.
	Advance()
	// BeginGather and End are called before and after serial work that follows all the operands so far.
	BeginGather()
	// Discard notes that the last operand's result makes the given number of later operands unnecessary.
	// sample may be nil.
	Discard(operands int, sample Sampler)
	// Join starts the strand after a fork. It first ends any operand that a panic has left open.
	Join(level int, output any)
	// Hold notes that the running function can reach value, so that its memory counts as in use.
	Hold(value any)

	// Spawn notes a new future, and Resolve the completion of a promise.
	Spawn(speculative bool) Future
	Resolve(result any) Future
	// Abort notes that f is not needed. sample may be nil.
	Abort(f Future, sample Sampler)
	// Stranger notes a future that was made by a goroutine which is not being recorded. Such a future may
	// change data at any time until ended is called. Any goroutine may call Stranger.
	Stranger() (ended func())
	// Watch notes that the strand may wait on the Done channel of the future that get returns.
	Watch(get func() Future)
	// Pause ends the current strand at a wait. busy says that the user's code runs during the wait, as it
	// does in sched.Blocking.
	Pause(busy bool)
	// Resume starts the strand after a wait. f is the future that was waited for, or nil if there is no
	// record of one. used says that f's result was used. Otherwise the wait was only for f to stop.
	Resume(f Future, used bool)
}

// A Fork describes a fork, so that the Thread can have the forks under it elided.
type Fork struct {
	Task     context.Context // the context that the operands are given
	Outlasts bool            // Task is the caller's own, so it is still open after the join
	Function int             // the core.FuncID of the operands
	Loop     bool            // if elided, it counts as one fork for each item
}

// A Future is the record of a future or a promise.
type Future interface {
	// Run calls fn, the future's function, with a Thread of its own. It calls results once fn has ended,
	// whether by a return, a panic or Goexit.
	Run(fn func(), results func() (value any, aborted bool))
	// Skip notes that the future will never run. It does nothing if the future has run already.
	Skip()
}

// A Sampler runs discarded work for at most about budget, and returns how long the work took. It reports
// false if it could not run the work, or if the work had not ended by then.
type Sampler func(budget time.Duration) (time.Duration, bool)

// Value wraps v so that a Thread can measure its size. It returns nil for a number, a bool or an empty type.
func Value[T any](v T) any {
	if t := reflect.TypeFor[T](); t.Kind() <= reflect.Complex128 || t.Size() == 0 {
		return nil
	}
	return new(v)
}

var (
	attached atomic.Int32  // how many goroutines have an entry in threads
	steps    atomic.Uint32 // see Steps
	threads  sync.Map      // maps a goroutine to a *Thread, which only that goroutine uses
)

// Active reports whether any goroutine is being recorded.
func Active() bool { return attached.Load() != 0 }

// Steps returns a count that changes while any recorded goroutine forks or joins.
func Steps() uint32 { return steps.Load() }

// Current returns this goroutine's Thread, or nil.
func Current() Thread {
	if attached.Load() == 0 {
		return nil
	}
	return current()
}

func current() Thread {
	if slot, ok := threads.Load(goid.Get()); ok {
		steps.Inc()
		return *slot.(*Thread)
	}
	return nil
}

// With calls fn with t, which may be nil, as this goroutine's Thread.
func With(t Thread, fn func()) {
	me := goid.Get()
	if found, ok := threads.Load(me); ok {
		slot := found.(*Thread)
		outer := *slot
		defer func() { *slot = outer }()
		*slot = t
	} else {
		threads.Store(me, new(t))
		attached.Inc()
		defer attached.Dec()
		defer threads.Delete(me)
	}
	fn()
}

// Hold tells this goroutine's Thread, if it has one, that the running function can use v.
func Hold[T any](v T) {
	if t := Current(); t != nil {
		t.Hold(Value(v))
	}
}
