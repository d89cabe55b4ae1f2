package main

import (
	"context"

	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/sched"
)

// contextLoads compute fib, and pass the context in the ways that real programs do. The plain variant passes it
// in the same way, but never checks whether it has ended.
var contextLoads = []*workload{
	derivedContextLoad("context-value", "`context.WithValue` at each level",
		func(ctx context.Context, n int) (context.Context, context.CancelFunc) {
			return context.WithValue(ctx, levelKey{}, n), nil
		}),
	derivedContextLoad("context-cancel", "`context.WithCancel` at each level",
		func(ctx context.Context, _ int) (context.Context, context.CancelFunc) { return context.WithCancel(ctx) }),
	derivedContextLoad("context-embedded", "a struct that embeds the context at each level",
		func(ctx context.Context, n int) (context.Context, context.CancelFunc) { return &level{ctx, n}, nil }),
	storedContextLoad("context-field", "the outermost context in a struct's field", fibWithStored),
	storedContextLoad("context-field-run", "the context of a `Run` in a struct's field",
		func(ctx context.Context, n int) (int, error) {
			return sched.Run(ctx, func(ctx context.Context) (int, error) { return fibWithStored(ctx, n) })
		}),
}

type levelKey struct{}

type level struct {
	context.Context
	n int
}

type fibFunc = func(ctx context.Context, n int) (int, error)

func contextLoad(name, title string, serial, parallel fibFunc) *workload {
	return &workload{
		name: name, title: title, unit: "fork", full: 24, tiny: 8, units: fibForks,
		variants: []variant{sizeVariant(plain, serial), sizeVariant(tarai, parallel)},
	}
}

// derivedContextLoad returns a workload that calls derive at each level. The cancel function may be nil.
func derivedContextLoad(name, title string, derive func(context.Context, int) (context.Context, context.CancelFunc)) *workload {
	var serial, parallel fibFunc
	serial = func(ctx context.Context, n int) (int, error) {
		if n < 2 {
			return n, nil
		}
		ctx, cancel := derive(ctx, n)
		if cancel != nil {
			defer cancel()
		}
		a, err := serial(ctx, n-1)
		if err != nil {
			return 0, err
		}
		b, err := serial(ctx, n-2)
		return a + b, err
	}
	parallel = func(ctx context.Context, n int) (int, error) {
		if n < 2 {
			return n, nil
		}
		ctx, cancel := derive(ctx, n)
		if cancel != nil {
			defer cancel()
		}
		a, b, err := plet.Args2(ctx, parallel, n-1, n-2)
		return a + b, err
	}
	return contextLoad(name, title, serial, parallel)
}

// storedContextLoad returns a workload that keeps one context in a struct for the whole recursion.
func storedContextLoad(name, title string, parallel fibFunc) *workload {
	return contextLoad(name, title, func(ctx context.Context, n int) (int, error) {
		return storedCall{&contextHolder{ctx}, n}.plain(), nil
	}, parallel)
}

// contextHolder stands for a solver or a request that keeps the context it was made with.
type contextHolder struct{ ctx context.Context }

type storedCall struct {
	holder *contextHolder
	n      int
}

func (c storedCall) minus(k int) storedCall { return storedCall{c.holder, c.n - k} }

func (c storedCall) plain() int {
	if c.n < 2 {
		return c.n
	}
	return c.minus(1).plain() + c.minus(2).plain()
}

func fibWithStored(ctx context.Context, n int) (int, error) {
	return forkWithStored(ctx, storedCall{&contextHolder{ctx}, n})
}

// forkWithStored ignores the context that it is handed, and forks with the stored one.
func forkWithStored(_ context.Context, c storedCall) (int, error) {
	if c.n < 2 {
		return c.n, nil
	}
	a, b, err := plet.Args2(c.holder.ctx, forkWithStored, c.minus(1), c.minus(2)) //tarai:ignore the cost of this mistake is what is measured
	return a + b, err
}
