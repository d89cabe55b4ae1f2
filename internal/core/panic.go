package core

import "runtime"

// failure is a panic or Goexit that ended a job.
type failure struct {
	goexit bool
	value  any // what recover gives the reader
	origin origin
	unread *unreadPanic // nil unless somebody must be told if nobody reads it
}

func (j *Job) failure() *failure {
	if e := j.extra.Load(); e != nil {
		return e.failure.Load()
	}
	return nil
}

// capture records a panic or Goexit. It is called by the deferred function that recovered value.
func capture(value any) *failure {
	// Under GODEBUG=panicnil=1, only the stack tells panic(nil) from Goexit.
	if value == nil && isExiting() {
		return &failure{goexit: true}
	}
	from, repanics := currentPanic()
	if from == nil {
		from = origin(stackOfPanic(repanics))
	}
	return &failure{value: withOrigin(value, from), origin: from}
}

// raise goes on with f on the goroutine of its reader. It does not return.
func (f *failure) raise() {
	if f.goexit {
		runtime.Goexit()
	}
	f.unread.withdraw()
	// recover sees only the newer panic. A crash prints both, and currentPanic finds the older.
	defer panic(f.value)
	panic(f.origin)
}

// drop says that nobody needs to hear of f.
func (f *failure) drop() { f.unread.drop() }
