// Package profhook is where the profiler meets the library, which does not import it.
//
// A goroutine that is being recorded has a [Thread]. The combinators ask for it on their
// slow paths alone, and if there is one, run their operands serially and tell it each step.
package profhook

import (
	"context"
	"reflect"
	"sync"
	"time"

	"go.uber.org/atomic"

	"github.com/tarai/tarai/internal/goid"
)

// Thread records one function that has a goroutine to itself: the program, or a future.
// The values that it is given to size come from [Value].
type Thread interface {
	// Fork ends the strand. Operands follow, and then Join with the level that it returns.
	Fork(input any) (level int)
	// Describe follows Fork, once the fork has a task.
	Describe(Fork)
	// Inspecting reports whether the Thread wants to see what the fork's operands share. If so, Inspect
	// gives it their function and a pointer to their data, and Identify gives it the next one's argument.
	Inspecting() bool
	Inspect(function, data any)
	Identify(argument any)
	// Begin and End go around an operand.
	Begin(speculative bool, argument any)
	End(result any)
	// BatchSize returns how many items of a loop may run as one operand, after so many have run.
	// BeginBatch and EndBatch go around such an operand.
	BatchSize(done int) int
	BeginBatch(speculative bool)
	EndBatch(items int, result any)
	// Split and Merge go around an operand that does nothing but fork again.
	Split()
	Merge()
	// Advance says that the next operand can start only after those before it have.
	Advance()
	// BeginGather and End go around serial work that follows all the operands so far.
	BeginGather()
	// Discard notes that the last operand has made so many more needless. sample may be nil.
	Discard(operands int, sample Sampler)
	// Join starts the strand after a fork, and ends any operand that a panic has left open.
	Join(level int, output any)
	// Hold notes memory that the running function can use.
	Hold(value any)

	// Spawn notes a new future, and Resolve the completion of a promise.
	Spawn(speculative bool) Future
	Resolve(result any) Future
	// Abort notes that f is not needed. sample may be nil.
	Abort(f Future, sample Sampler)
	// Stranger notes a future that has no record, and so may change data at any time until
	// it has ended. Any goroutine may call it.
	Stranger() (ended func())
	// Watch notes that the strand may wait on the Done channel of the future that get returns.
	Watch(get func() Future)
	// Pause ends the strand for a wait. With busy, the user's code runs meanwhile.
	Pause(busy bool)
	// Resume starts the next. f is what it waited for, or nil if that was not recorded.
	// Unless used, it only waited for f to stop.
	Resume(f Future, used bool)
}

// Fork is what a Thread needs in order to have the forks under one elided.
type Fork struct {
	Task     context.Context // the context that the operands are handed
	Outlasts bool            // Task is the caller's own, so it is still open after the join
	Function int             // the core.Site of the operands
	Loop     bool            // elided, it would count once for each item, and not once in all
}

// Future is the record of a future or a promise.
type Future interface {
	// Run calls fn, which is the future's function, with a Thread of its own. The results
	// are asked for when that has ended, in any way.
	Run(fn func(), results func() (value any, aborted bool))
	// Skip says that it will not run, unless it already has.
	Skip()
}

// Sampler runs discarded work for about budget at most, to see how long it takes. It
// reports false if it could not, or the work had not ended by then.
type Sampler func(budget time.Duration) (time.Duration, bool)

// Value returns what a Thread needs in order to size v.
func Value[T any](v T) any {
	if t := reflect.TypeFor[T](); t.Kind() <= reflect.Complex128 || t.Size() == 0 {
		return nil
	}
	return new(v)
}

var (
	attached atomic.Int32
	steps    atomic.Uint32
	threads  sync.Map // by goroutine, a *Thread that only that goroutine uses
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
