package core

import (
	"runtime/pprof"

	"github.com/tarai/tarai/internal/stdctx"
)

// labels returns e's value for stdctx.LabelKey. It is looked up once, and no further than the
// task above, or a recursion that adds a value at each level would be quadratic.
func (e *env) labels() any {
	found := e.labelled.Load()
	if found == nil {
		found = &noLabels
		if labels := e.values.Value(stdctx.LabelKey); labels != nil {
			found = new(labels)
		}
		e.labelled.Store(found)
	}
	return *found
}

var noLabels any

func (e *env) hasLabels() bool { return e.labels() != nil }

// adoptLabels gives the goroutine the pprof labels of a job's context. If neither
// that nor the last one has any, it keeps those it inherited when it was started.
func (w *worker) adoptLabels(e *env) {
	if old := w.labels; e != old {
		if e.hasLabels() || old != nil && old.hasLabels() {
			pprof.SetGoroutineLabels(e.values)
		}
		w.labels = e
	}
}
