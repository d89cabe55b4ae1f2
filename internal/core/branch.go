package core

// A Branch is the task of an operand that runs on its caller's goroutine, but that another goroutine may abort
// without aborting the caller.
type Branch struct{ Task }

// Init prepares b, which will be opened somewhere under t. It can be aborted from now on.
func (b *Branch) Init(t *Task) { b.env = t.env }

// Open starts b as a child of t, which this goroutine must own.
func (b *Branch) Open(t *Task) {
	b.worker = t.worker
	b.open(t)
}

// Close ends b. It can still be aborted, until Commit is called.
func (b *Branch) Close() {
	if b.state.Load()&abortedSelf != 0 {
		b.env.scheduler.counters.add(abortedWhileRunning)
	}
	b.close(0)
}
