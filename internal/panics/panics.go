// Package panics carries a panic from the goroutine on which it began to another, together with its origin: the
// stack at the original call of panic.
//
// A panic that is raised again elsewhere would show only the stack of the second goroutine. So [Panic.Raise]
// panics twice: first with the origin, and then, from a deferred call, with the value. The program's recover sees
// only the value. But the runtime keeps both in the goroutine's list of panics until the second has been
// recovered, so a crash prints the origin, and [Capture] and [Stack] can find it. Since that list is the only
// record, there is nothing to free, and goroutines that panic with the same value cannot be confused.
package panics

import (
	"github.com/tarai/tarai/internal/goid"
	"github.com/tarai/tarai/internal/iface"
)

// A Panic is a recovered panic that can be raised again.
type Panic struct {
	value  any // what recover will return; a run-time error is wrapped (see runtimeerror.go)
	origin origin
}

// Capture records the goroutine's current panic. It must be called by the deferred function in which recover
// returned value. It reports false if the deferred function is being run by runtime.Goexit and not by a panic.
func Capture(value any) (_ Panic, ok bool) {
	// Under GODEBUG=panicnil=1, only the stack distinguishes panic(nil) from Goexit.
	if value == nil && isExiting() {
		return Panic{}, false
	}
	from, repanics := currentOrigin()
	if from == nil {
		from = origin(stackOfPanic(repanics))
	}
	return Panic{withOrigin(value, from), from}, true
}

// Raise continues p on the calling goroutine. It does not return.
func (p *Panic) Raise() {
	defer panic(p.value)
	panic(p.origin)
}

// Value returns the value with which p began.
func (p *Panic) Value() any { return Original(p.value) }

// Origin returns the stack on which p began, formatted as in a crash.
func (p *Panic) Origin() string { return stackTrace(p.origin).String() }

// Stack implements sched.PanicStack. It returns the origin of the goroutine's current panic, followed by the stack
// on which the panic was raised again, if it was.
func Stack() string {
	from, repanics := currentOrigin()
	here := stackOfPanic(repanics).String()
	if from == nil {
		return here
	}
	return stackTrace(from).String() + "\ntarai: the panic was passed on to this goroutine at:\n\n" + here
}

// origin is the stack on which a panic began. It is an error so that a crash prints it as text.
type origin stackTrace

func (o origin) Error() string {
	return "tarai: the panic below began in a task, at:\n\n" + stackTrace(o).String()
}

// currentOrigin returns the origin of the goroutine's newest panic, or nil if that panic did not come from Raise.
// Deferred calls may have recovered the value and panicked with it again. It skips those panics, and counts them.
func currentOrigin() (from origin, repanics int) {
	var newest any
	count := 0
	for value := range goid.Panics {
		if count == 0 {
			newest = value
		} else if !iface.Identical(value, newest) {
			from, _ = value.(origin)
			break
		}
		count++
	}
	if traced, ok := newest.(tracer); ok {
		// A wrapped run-time error has its origin even if the program has sent it here from another goroutine.
		from = traced.trace().origin
	}
	return from, max(count-1, 0)
}
