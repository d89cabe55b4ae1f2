package profhook

// Timeline notes what the goroutines of a parallel run do. Each calls it for itself.
type Timeline interface {
	// Begin and End go around a job, which runs the function fn. Jobs may nest.
	Begin(fn any, stolen bool)
	End()
	// Pause and Resume go around a wait.
	Pause()
	Resume()
}
