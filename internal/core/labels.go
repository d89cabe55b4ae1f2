package core

import (
	"runtime/pprof"

	"github.com/tarai/tarai/internal/stdctx"
)

// labels returns the pprof labels of e's context, or nil. The result is cached, so a lookup goes no further than
// the task above. Otherwise a recursion that adds a value at each level would take quadratic time.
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

// adoptLabels gives the calling goroutine, which owns w, the pprof labels of e. If neither e nor the env of w's
// previous job has any, the goroutine keeps the labels that it inherited when it was started.
func (w *worker) adoptLabels(e *env) {
	if old := w.labels; e != old {
		if e.hasLabels() || old != nil && old.hasLabels() {
			pprof.SetGoroutineLabels(e.values)
		}
		w.labels = e
	}
}
