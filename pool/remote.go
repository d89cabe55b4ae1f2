package pool

import (
	"context"
	"errors"
	"reflect"

	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/misuse"
	"github.com/tarai/tarai/internal/shared/remote"
)

// Work lends this process's workers to a run that another has started with [Pool.Run]. The
// pool must have an option from package cluster, and the same handlers as that one.
//
// It returns nil when the run has ended, in any way. If ctx ends first, it hands back the
// units that it was running, and returns the cause.
func (p *Pool[R]) Work(ctx context.Context) error {
	misuse.Check("Pool.Work", ctx, false)
	if p.config.Backend == nil {
		return errors.New("pool: Work needs a pool that was given an option from package cluster")
	}
	if _, err := p.run(ctx, nil); !errors.Is(err, remote.ErrRunOver) {
		return err
	}
	return nil
}

// open joins r to its backend. From then on the queues of r stay empty, and it has no limits of its own.
func (r *run) open(c remote.Config, result reflect.Type, submit bool) (err error) {
	program := remote.Program{Result: result, Workers: len(r.seats), DropUnfinished: c.DropUnfinished}
	for i := range r.kinds {
		k := &r.kinds[i]
		described := remote.Kind{Name: k.name, Limit: -1, Unit: k.unitType, Answer: k.answerType}
		if k.limit != unlimited {
			described.Limit, k.limit = k.limit, unlimited
		}
		program.Kinds = append(program.Kinds, described)
	}
	r.limited, r.direct = nil, false
	if r.session, err = c.Backend(&r.scope.Task, program, submit); err != nil {
		return err
	}
	r.session.Start(&r.scope.Task, host{r})
	for seat := range r.seats {
		host{r}.Wake(seat)
	}
	return nil
}

// remoteSeed returns seed, which is nil in a worker, as the session wants it run.
func (r *run) remoteSeed(seed func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		if seed == nil {
			return nil
		}
		attempt := r.session.Seed()
		handlerOf(ctx).attempt = attempt
		if err := seed(attempt.Context(ctx)); err != nil {
			return err
		}
		return r.session.FinishSeed(ctx)
	}
}

type host struct{ *run }

func (h host) Wake(seat int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if s := &h.seats[seat]; s.idleAt > 0 && !h.ended.Load() {
		h.wake(s)
	}
}

func (h host) End(e remote.Ending) {
	end := ending{how: Drained, result: e.Result, err: e.Err, panic: e.Panic}
	switch _, stuck := e.Err.(*StuckError); { //nolint:errorlint // not a handler's that wraps one
	case e.Stopped:
		end.how = Stopped
	case stuck:
		end.how = Stuck
	case e.Err != nil || e.Panic != nil:
		end.how = Failed
	}
	h.end(end)
}

// nextRemote returns a unit from the session, and its handler, or nil. It needs run.mu.
func (w *runner) nextRemote() (*boxed, *handler) {
	r := w.seat.run
	if r.session == nil || r.ended.Load() {
		return nil, nil
	}
	attempt := r.session.Next(w.seat.number)
	if attempt == nil {
		return nil, nil
	}
	b := &boxed{run: r, kind: &r.kinds[attempt.Kind()]}
	b.handle = func(ctx context.Context) error {
		attempt.Run(attempt.Context(ctx), ctx.(*core.Task).Abort, b.kind.untyped)
		return nil
	}
	h := w.seat.newHandler(w.host, b.kind, nil)
	h.attempt = attempt
	r.noteBoxed(h, attempt.Targeted())
	return b, h
}

func (a address) remote() remote.Address {
	return remote.Address{Kind: a.name, Targeted: a.targeted, Worker: a.worker}
}

// askRemote returns the future of a, which is run only to decode the answer.
func askRemote[A any](ctx context.Context, a *ask, unit any) *future.Future[A] {
	var err error
	if a.question, err = a.asker.attempt.Ask(ctx, a.to.remote(), unit, a.priority); err != nil {
		return failed[A](err)
	}
	return future.New(&core.WithExecutor{Context: ctx, Executor: a}, func(ctx context.Context) (answer A, err error) {
		err = a.question.Answer(ctx, &answer)
		return answer, err
	})
}

func (a *ask) keepRemote() {
	// No worker here will come across the job and find it aborted.
	context.AfterFunc(&a.job.Task, a.job.AbortFuture)
	a.question.OnAnswer(func() {
		a.job.RunAlone()
		a.run.mu.Lock()
		defer a.run.mu.Unlock()
		a.run.settle(a)
	})
}

func (r *run) remoteStats() Stats {
	workers, kinds := r.session.Stats()
	stats := Stats{Workers: workers, Kinds: map[string]Counts{}}
	for name, c := range kinds {
		stats.Kinds[name] = Counts(c)
		stats.add(Counts(c))
	}
	return stats
}
