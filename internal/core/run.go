package core

import (
	"cmp"
	"context"

	"github.com/tarai/tarai/internal/profhook"
)

// RunOptions adjust a Run. Each may be left out.
type RunOptions struct {
	Workers  int       // zero keeps the limit that the context is under
	Schedule *Schedule // nil keeps the schedule that the context is under
	Stats    *Stats
	Timeline profhook.Timeline
}

// Run is sched.Run.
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
	if err = BeforeFork(root); err == nil {
		value, err = fn(root)
	}
	returned = true
	return value, err
}

func beginRun(ctx context.Context, opts RunOptions) *Task {
	parent, outer, behind := locate(ctx)
	root := &Task{env: newRoot(ctx, outer, behind)}
	p := root.env.scheduler
	p.root = root
	p.state.Init(oneRunning)
	workers, nested := opts.Workers, outer != nil && outer.scheduler != nil
	if nested {
		p.counters, p.schedule = outer.scheduler.counters, outer.scheduler.schedule
	}
	if p.recorded != 0 {
		p.schedule = Default // a recording is serial
	} else if opts.Schedule != nil {
		p.schedule = *opts.Schedule
	}
	if p.schedule == BreadthFirst {
		p.ready = &readyQueue{scheduler: p}
	}
	if p.recorded != 0 && workers > 1 {
		workers = 0
	}
	if nested && p.recorded == outer.scheduler.recorded {
		p.nestIn(outer.scheduler, workers)
	} else if workers > 0 {
		if p.setLimit(workers); p.client != nil {
			p.client.elastic = false
		}
	}
	if opts.Stats != nil || opts.Timeline != nil {
		p.counters = &counters{outer: p.counters, timeline: cmp.Or(opts.Timeline, timelineOf(root))}
	}
	root.worker = &p.first
	root.worker.attach(behind, true)
	root.open(parent)
	return root
}

func (p *scheduler) setLimit(workers int) {
	p.fixed = true
	p.limit.Store(int32(min(workers, unlimited-1)))
}

// nestIn has p's workers take places in the pool around it. Only a limit that the
// user chose overrides one that the user did not.
func (p *scheduler) nestIn(outer *scheduler, workers int) {
	if outer.limit.Load() == unlimited {
		outer = outer.host
	}
	switch p.client = outer.client; {
	case workers > 0 && !outer.fixed:
		p.setLimit(workers)
	case workers > 0 && (workers < int(outer.slots()) || outer.isElastic()):
		p.setLimit(workers)
		p.host = outer
	default:
		p.fixed, p.host = true, outer
		p.limit.Store(unlimited)
	}
}

// endRun aborts and awaits all that is left under the root t. If the Run's function
// returned, it returns the panic of an unread future, if there is one.
func (t *Task) endRun(returned bool) *failure {
	p := t.env.scheduler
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
	if ticket := p.workerRequest.Load(); ticket != nil {
		ticket.AbortFuture()
	}
	return p.unread.takeFirst(returned)
}
