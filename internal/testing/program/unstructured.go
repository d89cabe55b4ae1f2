package program

import (
	"context"
	"time"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/sched"
)

type (
	foreign  struct{ context.Context }
	valueKey struct{}
	// unownedKey marks a context whose leftover futures no Run will wait for.
	unownedKey struct{}
)

func (r *runner) evalContext(ctx context.Context, n *Node) (v uint64, err error) {
	child := r.task(n.children[0])
	switch n.kind {
	case withValue:
		ctx = context.WithValue(ctx, valueKey{}, n)
	case withCancel:
		var cancel func()
		ctx, cancel = cancellable(ctx, n.variant)
		defer cancel()
	case withFlag:
		ctx, _ = abort.WithFlag(ctx)
	case withForeign:
		ctx = foreign{ctx}
	case detach:
		// Under a Run of its own, so that nothing outlives the program.
		return sched.Run(context.WithoutCancel(ctx), child, sched.Workers(1+n.variant%3))
	case nestedRun:
		if workers := n.variant % 4; workers > 0 {
			return sched.Run(ctx, child, sched.Workers(workers))
		}
		return sched.Run(ctx, child)
	case blocking:
		sched.Blocking(ctx, func() { v, err = child(ctx) })
		return v, err
	case goroutine:
		return isolated(func() (uint64, error) { return child(ctx) }).enact()
	case cancelRace:
		victim, cancel := cancellable(ctx, n.variant)
		f := future.Go(ctx, func(context.Context) (outcome, error) {
			return isolated(func() (uint64, error) { return child(victim) }), nil
		})
		defer func() {
			cancel()
			if got, err := f.Read(context.WithoutCancel(ctx)); err == nil {
				r.expect(n.children[0], got, true)
			}
		}()
		return r.eval(ctx, n.children[1])
	}
	return child(ctx)
}

func cancellable(ctx context.Context, variant int) (context.Context, func()) {
	switch variant % 3 {
	case 0:
		return context.WithCancel(ctx)
	case 1:
		return context.WithTimeout(ctx, time.Hour)
	}
	ctx, flag := abort.WithFlag(ctx)
	return ctx, flag.Raise
}

func start[T any](ctx context.Context, n *Node, fn func(context.Context) (T, error)) *future.Future[T] {
	if n.variant%4 == 3 {
		return future.Go(ctx, fn)
	}
	return future.New(ctx, fn)
}

// abandon aborts f. It also waits for f, unless an enclosing Run will.
func abandon[T any](ctx context.Context, f *future.Future[T]) {
	f.Abort()
	if ctx.Value(unownedKey{}) != nil {
		<-f.Done()
	}
}

func (r *runner) evalFuture(ctx context.Context, n *Node) (uint64, error) {
	child := r.task(n.children[0])
	switch n.kind {
	case futureOfFuture:
		inner, err := start(ctx, n, func(ctx context.Context) (*future.Future[uint64], error) {
			return future.New(ctx, child), nil
		}).Read(context.WithoutCancel(ctx))
		if err != nil {
			return 0, err
		}
		defer abandon(ctx, inner)
		return inner.Read(ctx)
	case promise:
		// Nobody reads the future, so this waits until it gets a slot.
		p, resolve := future.NewPromise[outcome]()
		defer abandon(ctx, start(ctx, n, func(ctx context.Context) (bool, error) {
			o := outcome{how: exited}
			defer func() { resolve(o, nil) }()
			o = recovered(func() (uint64, error) { return child(ctx) })
			return true, nil
		}))
		o, err := p.Read(ctx)
		if err != nil {
			return 0, err
		}
		return o.enact()
	}
	f := start(ctx, n, child)
	defer abandon(ctx, f)
	if n.kind == readFuture {
		return n.sequence(ctx, r.task(n.children[1]), f.Read)
	}
	v, err := r.eval(ctx, n.children[1])
	f.Abort()
	r.expect(n.children[0], isolated(func() (uint64, error) { return f.Read(context.WithoutCancel(ctx)) }), true)
	r.stopped(n.children[0])
	return v, err
}

func evalRace(ctx context.Context, n *Node, ops []task) (uint64, error) {
	if n.kind == all {
		values, err := future.All(ctx, ops...)
		return n.result(err, values...)
	}
	v, err := future.Any(ctx, ops...)
	if err == nil {
		return n.result(nil, v)
	}
	var codes []uint64
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, err := range joined.Unwrap() {
			codes = append(codes, outcomeOf(0, err).code)
		}
	}
	return outcome{failed, n.mix(codes...)}.enact()
}
