package pool

import (
	"context"

	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/internal/core"
)

// A localAsk is an ask whose unit is queued in this process. The function of its future calls the unit's handler,
// and the runner that takes the unit runs that future.
type localAsk struct {
	ask
	box      boxed // its entry in the queues
	backend  *localBackend
	to       address
	priority int
}

func (l *localBackend) newAsk(asker *handler, k *kind, to address, priority int) *localAsk {
	a := &localAsk{ask: ask{run: l.run, kind: k, asker: asker}, backend: l, to: to, priority: priority}
	a.box.kind, a.box.ask = k, a
	return a
}

// askLocal returns the future of a. Making the future queues the unit, through Submit.
func askLocal[U, A any](ctx context.Context, a *localAsk, unit U, answer func(context.Context, U) (A, error)) *future.Future[A] {
	return future.New(&core.WithExecutor{Context: ctx, Executor: a}, func(ctx context.Context) (A, error) {
		a.box.started = true
		entry := core.EnterOn(ctx.(*core.Task), ctx.(*core.Task), a.answerer)
		defer entry.Leave()
		return answer(&entry.Task, unit)
	})
}

// Submit implements [core.Executor]. It queues the unit.
func (a *localAsk) Submit(j *core.Job) {
	nested := a.setJob(j)
	if a.backend.enqueue(&a.box, a.asker, a.to, a.priority) != nil {
		j.AbortFuture()
	} else if nested {
		// A sched.Run in a handler aborts its futures and waits for them, so the job must close without
		// waiting for a worker to take it.
		context.AfterFunc(&j.Task, j.AbortFuture)
	}
}

// Skipped implements [core.Executor]. It withdraws the unit.
func (a *localAsk) Skipped() {
	r := a.run
	r.mu.Lock()
	defer r.mu.Unlock()
	if !a.box.withdrawn() {
		a.box.countAsDropped()
		a.backend.noteWithdrawal()
	}
	r.settle(&a.ask)
}
