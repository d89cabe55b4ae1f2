package goid

import "unsafe"

// panicRecord mirrors the first fields of the runtime's record of a panic. The record lies on the stack, in
// the frame of the call of panic.
type panicRecord struct {
	value   any
	earlier *panicRecord
}

// newestPanicWord is the index of the descriptor's word that points to the goroutine's newest panicRecord.
// That word follows the stack's two bounds and two guards.
const newestPanicWord = 4

// Panics yields the values of the calling goroutine's panics in progress, newest first. These are the panics
// that a crash would list. A Goexit counts as a panic with the value nil. A recovered panic is in progress
// until the deferred call that recovered it returns.
//
// Panics yields nothing if a release of Go has changed the layout of the runtime's records.
func Panics(yield func(any) bool) {
	if !panicsAreReadable {
		return
	}
	for p := newestPanic(); p != nil && yield(p.value); p = p.earlier { //nolint:revive // the condition does the work
	}
}

//go:nocheckptr
//go:norace
func newestPanic() *panicRecord {
	return (*[newestPanicWord + 1]*panicRecord)(unsafe.Add(nil, Get()))[newestPanicWord]
}

var panicsAreReadable = probePanics()

// probePanics starts one panic during another, and reports whether both are found where they are expected. It
// follows only pointers into its own stack, so it is safe whatever the layout is.
func probePanics() (found bool) {
	older, newer := any(new(int)), any(new(int))
	holds := func(p *panicRecord, value any) bool { return onStack(unsafe.Pointer(p)) && p.value == value }
	defer func() {
		p := newestPanic()
		found = holds(p, newer) && holds(p.earlier, older)
		_ = recover()
	}()
	defer panic(newer)
	panic(older)
}
