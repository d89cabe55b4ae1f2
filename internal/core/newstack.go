package core

import "github.com/tarai/tarai/internal/goid"

// Go ends the process when one goroutine's stack outgrows 512 MiB. One level of a recursion through a loop
// can take over a kilobyte, far more than the serial program needs. So a deep recursion continues on a new
// goroutine from time to time.
const (
	// deepStack is the use at which it does. It is a little less than a power of two, which is what stacks
	// grow to.
	deepStack = 60 << 20
	// maxStacks bounds how often it does, so that an endless recursion overflows, as it would serially,
	// before it takes all the memory.
	maxStacks = 48
)

// StackIsDeep reports whether the calling goroutine should fork through OnNewStack. The goroutine must own t.
func (t *Task) StackIsDeep() bool {
	w := t.worker
	return w.stackInUse() > deepStack && w.extraStacks < maxStacks && w.scheduler.recorded == 0
}

// stackInUse returns the bytes of stack that the calling goroutine has filled. Only w's owner may call it.
func (w *worker) stackInUse() uintptr { return goid.StackInUse(w.owner.Load() &^ recordedOwner) }

// OnNewStack calls fn on a new goroutine, which owns t's worker meanwhile, and waits for it. If fn panics or
// calls Goexit, so does OnNewStack. The slot is not released, so no other work runs out of turn.
func (t *Task) OnNewStack(fn func()) {
	w, done := t.worker, make(chan *failure)
	guard := w.guard
	if guard != nil {
		guard.Leave()
	}
	w.extraStacks++
	inUse := int64(w.stackInUse())
	w.gauge.earlier += inUse
	go func() {
		w.owner.Store(GoroutineID())
		w.register(GoroutineID())
		if guard != nil {
			guard.Enter(t)
		}
		returned := false
		defer func() {
			var f *failure
			if !returned {
				f = capture(recover())
			}
			if guard != nil {
				guard.Leave()
			}
			done <- f
		}()
		fn()
		returned = true
	}()
	f := <-done
	w.owner.Store(GoroutineID())
	w.register(GoroutineID())
	w.extraStacks--
	w.gauge.earlier -= inUse
	if guard != nil {
		guard.Enter(t)
	}
	if f != nil {
		f.raise()
	}
}

// callOnNewStack is OnNewStack for a function with results.
func callOnNewStack[R any](t *Task, fn func() (R, error)) (value R, err error) {
	t.OnNewStack(func() { value, err = fn() })
	return value, err
}
