package core

import (
	"runtime"

	"github.com/tarai/tarai/internal/panics"
)

// A failure is a panic or a Goexit that ended a job. It is raised again on the goroutine of the job's reader.
type failure struct {
	goexit bool
	panic  panics.Panic // zero after a Goexit
	unread *unreadPanic // nil unless the panic must be reported if nobody reads the job
}

// failure returns the panic or Goexit that ended j, or nil.
func (j *Job) failure() *failure {
	if d := j.details.Load(); d != nil {
		return d.failure.Load()
	}
	return nil
}

// capture records the current panic or Goexit. It is called by the deferred function in which recover returned value.
func capture(value any) *failure {
	p, panicked := panics.Capture(value)
	return &failure{goexit: !panicked, panic: p}
}

// raise continues f on the calling goroutine. It does not return.
func (f *failure) raise() {
	if f.goexit {
		runtime.Goexit()
	}
	f.unread.markRead()
	f.panic.Raise()
}

// drop records that f need not be reported, because its work was aborted.
func (f *failure) drop() { f.unread.drop() }
