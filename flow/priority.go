package flow

import (
	"context"
	"slices"
	"time"

	"github.com/tarai/tarai/flow/internal/estimate"
	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/sched"
)

// Among the apps that are ready, the scheduler prefers the one with the longest path to the end of the run. A flow
// reveals its graph only as it runs, so the path after an app is the longer of two estimates:
//
//   - the longest path through the apps that have been started so far and wait for its outputs;
//   - the longest path that followed it in the last run, which includes apps that have not been started yet.

// A vertex is an app, a file or a set in the graph of the apps that have been started. Edges follow the data. It
// is guarded by flow.mu.
type vertex struct {
	app  *startedApp // nil for a file or a set, which takes no time
	next []*vertex

	longest time.Duration // the longest path that begins with the vertex, as of epoch
	epoch   int
}

// A graphSize counts the edges that have been added, and divides the graph's growth into epochs.
//
// A new app can lengthen the path from every vertex before it, so exact lengths could take quadratic time. A
// length is instead kept for one epoch, which lasts until the graph has grown by an eighth. An epoch visits each
// edge at most once, so the total work is linear.
type graphSize struct{ edges, epoch, epochEnd int }

// addEdge says that to waits for from. The caller must hold f.mu.
func (f *flow) addEdge(from, to *vertex) {
	from.next = append(from.next, to)
	g := &f.graphSize
	if g.edges++; g.edges > g.epochEnd {
		g.epoch, g.epochEnd = g.epoch+1, g.edges+g.edges/8
	}
}

// link adds a to the graph. It omits the inputs that are ready, which a stream may use any number of times. The
// caller must hold f.mu.
func (f *flow) link(a *startedApp) {
	a.vertex.app = a
	for _, file := range a.In {
		if file.isAwaited() {
			f.addEdge(&file.vertex, &a.vertex)
		}
	}
	for _, set := range a.InSets {
		if !a.inStream || !set.closed() { // the members of a closed set may still be awaited
			f.addEdge(&set.vertex, &a.vertex)
		}
	}
	for _, file := range a.Out {
		f.addEdge(&a.vertex, &file.vertex)
	}
	for _, set := range a.OutSets {
		f.addEdge(&a.vertex, &set.vertex)
	}
}

// isAwaited reports whether an app may yet assign the file. The caller must hold flow.mu.
func (f *File) isAwaited() bool {
	return !f.input && f.derived == nil && !f.content.setAt.isSet() && !f.content.abandoned
}

// longestAfter returns the longest path that follows v. The caller must hold f.mu.
func (f *flow) longestAfter(v *vertex, times *estimate.Times) (longest time.Duration) {
	for _, next := range v.next {
		if next.epoch != f.graphSize.epoch {
			next.epoch = f.graphSize.epoch // before the recursion, because a deadlock is a cycle
			var own, after time.Duration
			if next.app != nil {
				job := next.app.described()
				_, own = times.Of(job)
				after = times.After(job)
			}
			next.longest = own + max(after, f.longestAfter(next, times))
		}
		longest = max(longest, next.longest)
	}
	return longest
}

// described returns the app as the estimator knows it, without the size of its inputs.
func (a *startedApp) described() estimate.Job { return estimate.Job{ID: a.id, Kind: a.kind()} }

// nextPause returns a channel that is closed when t next waits or ends. The caller must hold flow.mu.
func (t *task) nextPause() <-chan struct{} {
	if t.pause == nil {
		t.pause = make(chan struct{})
	}
	return t.pause
}

// notePause is called when t waits or ends. The caller must hold flow.mu.
func (t *task) notePause() {
	if t.pause != nil {
		close(t.pause)
		t.pause = nil
	}
}

// awaitReaders gives the task that started a some time to start the apps that read a's outputs. That task may
// wait for something other than the flow, such as the app's own effects, so the time is limited.
func (a *startedApp) awaitReaders(ctx context.Context) {
	const limit = 20 * time.Millisecond
	select {
	case <-a.starterPause:
		return
	default:
	}
	if left := limit - time.Since(a.startedAt); left > 0 {
		sched.Blocking(ctx, func() {
			select {
			case <-a.starterPause:
			case <-time.After(left):
			}
		})
	}
}

// prioritize fills in the estimates of a job that is about to run e. It returns the job's description for the
// estimator.
func (e *execution) prioritize(ctx context.Context, job *executor.Job) estimate.Job {
	f, times := e.flow, e.flow.times()
	described := e.app.described()
	for _, in := range e.inputs {
		described.Size += in.file.Size()
	}
	e.app.awaitReaders(ctx)
	job.Expected, job.Remaining = times.Of(described)
	job.Created = e.app.startedAt // the tasks of apps that are ready together get here in any order
	f.mu.Lock()
	defer f.mu.Unlock()
	job.Remaining += max(times.After(described), f.longestAfter(&e.app.vertex, times))
	return described
}

// saveTimes stores the times of the apps that ran, and the longest path after each app, for the next run. A run
// that did not finish has seen only a part of each path, so it cannot shorten one. saveTimes is called when every
// task has ended.
func (f *flow) saveTimes(finished bool) error {
	if !f.ranAnApp.Load() {
		return nil
	}
	times, after := f.times(), make(map[*execution]time.Duration, len(f.ready))
	for _, e := range slices.Backward(f.ready) { // each app comes before the apps that it waited for
		job := e.app.described()
		if !finished {
			after[e] = max(after[e], times.After(job))
		}
		times.SetAfter(job, after[e])
		_, own := times.Of(job)
		for _, in := range e.inputs {
			after[in.maker] = max(after[in.maker], own+after[e])
		}
		after[e.app.cause] = max(after[e.app.cause], own+after[e])
	}
	return times.Save()
}
