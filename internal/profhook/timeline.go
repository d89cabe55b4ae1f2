package profhook

// A Timeline notes what the goroutines of a parallel run do. Each goroutine reports its own events.
type Timeline interface {
	// Begin and End are called before and after a job, whose function is fn. Jobs may nest.
	Begin(fn any, stolen bool)
	End()
	// Pause and Resume are called before and after a wait.
	Pause()
	Resume()
}
