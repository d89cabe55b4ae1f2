package main

import (
	"context"
	"sync"

	"github.com/sourcegraph/conc"
	"golang.org/x/sync/errgroup"

	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/sched"
	"github.com/tarai/tarai/specmv"
)

// The variants of fib that use Tarai. The variant named tarai uses plet.Args2, and is labelled args2.
const (
	args2     = "plet.Args2"
	let2      = "plet.Let2"
	specLet   = "specmv.Let"
	futureNew = "future.New"
	letOn     = "specmv.LetOn"
	pletFold  = "plet.Fold"
)

// fibLoad is the workload that measures the cost of a fork. So the peers' variants are written out, and do not
// pay for the closures of a join (see joins.go).
var fibLoad = &workload{
	name: "fib", title: "fib", unit: "fork", full: 31, small: 21, tiny: 10, natives: allNatives,
	units: fibForks,
	variants: []variant{
		plainVariant(plain, func(n, _ int) int { return fibPlain(n) }),
		sizeVariant(tarai, fibArgs),
		sizeVariant(let2, fibLet),
		sizeVariant(specLet, fibSpec),
		sizeVariant(letOn, fibLetOn),
		sizeVariant(pletFold, func(ctx context.Context, n int) (int, error) { return fibFold(ctx, n, 0) }),
		contextVariant(futureNew, func(ctx context.Context, n, _ int) (int, error) {
			return sched.Run(ctx, func(ctx context.Context) (int, error) { return fibFuture(ctx, n) })
		}),
		slow(plainVariant(waitGroup, func(n, _ int) int { return fibWaitGroup(n) })),
		slow(contextVariant(errGroup, func(_ context.Context, n, _ int) (int, error) { return fibErrgroup(n) })),
		slow(plainVariant(concLib, func(n, _ int) int { return fibConc(n) })),
	},
}

func fibForks(n int) int { return fibPlain(n+1) - 1 }

func fibPlain(n int) int {
	if n < 2 {
		return n
	}
	return fibPlain(n-1) + fibPlain(n-2)
}

func fibArgs(ctx context.Context, n int) (int, error) {
	if n < 2 {
		return n, nil
	}
	a, b, err := plet.Args2(ctx, fibArgs, n-1, n-2)
	return a + b, err
}

func fibLet(ctx context.Context, n int) (int, error) {
	if n < 2 {
		return n, nil
	}
	a, b, err := plet.Let2(ctx,
		func(ctx context.Context) (int, error) { return fibLet(ctx, n-1) },
		func(ctx context.Context) (int, error) { return fibLet(ctx, n-2) })
	return a + b, err
}

func fibSpec(ctx context.Context, n int) (int, error) {
	if n < 2 {
		return n, nil
	}
	a, b, _, err := specmv.Let(ctx,
		func(ctx context.Context) (int, error) { return fibSpec(ctx, n-1) },
		func(int) bool { return true },
		func(ctx context.Context) (int, error) { return fibSpec(ctx, n-2) })
	return a + b, err
}

func fibLetOn(ctx context.Context, n int) (int, error) {
	if n < 2 {
		return n, nil
	}
	a, b, _, err := specmv.LetOn(ctx, n,
		func(ctx context.Context, n int) (int, error) { return fibLetOn(ctx, n-1) },
		func(int) bool { return true },
		func(ctx context.Context, n int) (int, error) { return fibLetOn(ctx, n-2) })
	return a + b, err
}

// fibFold is fib(n - less).
func fibFold(ctx context.Context, n, less int) (int, error) {
	if n -= less; n < 2 {
		return n, nil
	}
	return plet.Fold(ctx, n, []int{1, 2}, fibFold, func(a, b int) int { return a + b })
}

func fibFuture(ctx context.Context, n int) (int, error) {
	if n < 2 {
		return n, nil
	}
	f := future.New(ctx, func(ctx context.Context) (int, error) { return fibFuture(ctx, n-2) })
	a, err := fibFuture(ctx, n-1)
	if err != nil {
		return 0, err
	}
	b, err := f.Read(ctx)
	return a + b, err
}

func fibWaitGroup(n int) int {
	if n < 2 {
		return n
	}
	var wg sync.WaitGroup
	var b int
	wg.Go(func() { b = fibWaitGroup(n - 2) })
	a := fibWaitGroup(n - 1)
	wg.Wait()
	return a + b
}

func fibErrgroup(n int) (int, error) {
	if n < 2 {
		return n, nil
	}
	var g errgroup.Group
	var b int
	g.Go(func() (err error) {
		b, err = fibErrgroup(n - 2)
		return err
	})
	a, err := fibErrgroup(n - 1)
	if err := g.Wait(); err != nil {
		return 0, err
	}
	return a + b, err
}

func fibConc(n int) int {
	if n < 2 {
		return n
	}
	var wg conc.WaitGroup
	var b int
	wg.Go(func() { b = fibConc(n - 2) })
	a := fibConc(n - 1)
	wg.Wait()
	return a + b
}
