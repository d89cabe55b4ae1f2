package core

import "github.com/tarai/tarai/internal/profhook"

// timelineOf returns that of the Run which t is under, or nil.
func timelineOf(t *Task) profhook.Timeline {
	if t == nil || t.env.scheduler == nil || t.env.scheduler.counters == nil {
		return nil
	}
	return t.env.scheduler.counters.timeline
}

// runOutermost is run for a job that its goroutine was not already busy with.
func (j *Job) runOutermost(w *worker, read bool) {
	stolen := w.stolenOperand
	w.stolenOperand = nil
	if guard := j.inheritedGuard(); guard != nil {
		j.worker, w.guard = w, guard
		guard.Enter(&j.Task)
		defer func() {
			w.guard = nil
			guard.Leave()
		}()
	}
	if timeline := timelineOf(&j.Task); timeline != nil {
		if stolen != nil {
			timeline.Begin(stolen.function(), true)
		} else {
			timeline.Begin(j.body.function(), false)
		}
		defer timeline.End()
	}
	w.awaitRoomToStart(j)
	j.run(w, read)
}
