package core

import (
	"cmp"
	"context"

	"github.com/tarai/tarai/internal/profhook"
)

// RunOptions adjust a Run. Each field may be left zero.
type RunOptions struct {
	Workers  int               // zero keeps the limit that the context is under
	Schedule *Schedule         // nil keeps the schedule that the context is under
	Stats    *Stats            // if not nil, filled in when the Run ends
	Timeline profhook.Timeline // if not nil, told what each goroutine does
}

// Run implements sched.Run. It calls fn as the root task of a new scheduler, and returns once nothing under
// that task is running.
func Run[T any](ctx context.Context, fn func(context.Context) (T, error), opts RunOptions) (value T, err error) {
	root := beginRun(ctx, opts)
	returned := false
	defer func() {
		unread := root.endRun(returned)
		if opts.Stats != nil {
			*opts.Stats = root.env.scheduler.counters.stats()
		}
		if unread != nil {
			unread.raise()
		}
	}()
	err = BeforeFork(root)
	if err == nil {
		value, err = fn(root)
	}
	returned = true
	return value, err
}

// beginRun makes the scheduler and the root task of a Run, with this goroutine as the first worker.
func beginRun(ctx context.Context, opts RunOptions) *Task {
	parent, outer, behind := locate(ctx)
	root := &Task{env: newRoot(ctx, outer, behind)}
	s := root.env.scheduler
	s.root = root
	s.state.Init(oneRunning)
	workers, nested := opts.Workers, outer != nil && outer.scheduler != nil
	if nested {
		s.counters, s.schedule = outer.scheduler.counters, outer.scheduler.schedule
	}
	if s.recorded != 0 {
		s.schedule = Default // a recording is serial
	} else if opts.Schedule != nil {
		s.schedule = *opts.Schedule
	}
	if s.schedule == BreadthFirst {
		s.ready = &readyQueue{scheduler: s}
	}
	if s.recorded != 0 && workers > 1 {
		workers = 0
	}
	if nested && s.recorded == outer.scheduler.recorded {
		s.nestIn(outer.scheduler, workers)
	} else if workers > 0 {
		s.setLimit(workers)
		if s.client != nil {
			s.client.elastic = false
		}
	}
	if opts.Stats != nil || opts.Timeline != nil {
		s.counters = &counters{outer: s.counters, timeline: cmp.Or(opts.Timeline, timelineOf(root))}
	}
	root.worker = &s.first
	root.worker.attach(behind, true)
	root.open(parent)
	return root
}

// setLimit gives s a fixed number of slots.
func (s *scheduler) setLimit(workers int) {
	s.fixed = true
	s.limit.Store(int32(min(workers, unlimited-1)))
}

// nestIn limits s, the scheduler of a Run that is nested in outer and asks for the given number of workers,
// or for zero. Usually outer becomes the host of s, so that its limit binds both. The exception is that a
// limit which the user chose for s overrides a default limit of outer.
func (s *scheduler) nestIn(outer *scheduler, workers int) {
	if outer.limit.Load() == unlimited {
		outer = outer.host
	}
	switch s.client = outer.client; {
	case workers > 0 && !outer.fixed:
		s.setLimit(workers)
	case workers > 0 && (workers < int(outer.slots()) || outer.isElastic()):
		s.setLimit(workers)
		s.host = outer
	default:
		s.fixed, s.host = true, outer
		s.limit.Store(unlimited)
	}
}

// endRun aborts all that is left under the root task t, and waits for it to stop. returned says that the
// Run's function returned normally. In that case endRun returns the panic of an unread future, if there is
// one.
func (t *Task) endRun(returned bool) *failure {
	s := t.env.scheduler
	t.abortAndSkipQueued()
	if referenced(t.state.Load()) {
		if guard := GuardOf(t); guard != nil {
			guard.EndRun(t)
		}
	}
	if referenced(t.state.Load()) {
		t.close(hasRetireWaiter)
		t.sleep(t, t.latch(), nil, nil)
	} else {
		t.close(0)
	}
	t.worker.detach(t.env)
	if request := s.workerRequest.Load(); request != nil {
		request.AbortFuture()
	}
	return s.unread.takeFirst(returned)
}
