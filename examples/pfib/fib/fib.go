// Package fib computes Fibonacci numbers by double recursion, serially and with each kind of fork. The total
// work is exponential in n, but the longest chain of dependent calls is linear, so there is ample parallelism.
package fib

import (
	"context"

	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/specmv"
)

// Serial is the plain recursion.
func Serial(n int) int {
	if n < 2 {
		return n
	}
	return Serial(n-1) + Serial(n-2)
}

// Expected computes the same number by iteration, to check the others against.
func Expected(n int) int {
	a, b := 0, 1
	for range n {
		a, b = b, a+b
	}
	return a
}

// Futures starts a future for one recursive call, and makes the other call itself. It is serial for n below
// cutoff, which must be at least 2.
func Futures(ctx context.Context, n, cutoff int) (int, error) {
	if n < cutoff {
		return Serial(n), nil
	}
	smaller := future.New(ctx, func(ctx context.Context) (int, error) { return Futures(ctx, n-2, cutoff) })
	a, err := Futures(ctx, n-1, cutoff)
	if err != nil {
		smaller.Abort()
		return 0, err
	}
	b, err := smaller.Read(ctx)
	return a + b, err
}

// Speculative runs the second recursive call speculatively with specmv.Let. The test always reports true, so
// that call is never discarded. The cutoff is as in [Futures].
func Speculative(ctx context.Context, n, cutoff int) (int, error) {
	if n < cutoff {
		return Serial(n), nil
	}
	a, b, _, err := specmv.Let(ctx,
		func(ctx context.Context) (int, error) { return Speculative(ctx, n-1, cutoff) },
		func(int) bool { return true },
		func(ctx context.Context) (int, error) { return Speculative(ctx, n-2, cutoff) })
	return a + b, err
}

// Plus starts both recursive calls with plet.Bind, and then waits for both. The cutoff is as in [Futures].
func Plus(ctx context.Context, n, cutoff int) (int, error) {
	if n < cutoff {
		return Serial(n), nil
	}
	return plet.Plus(ctx, func(ctx context.Context, s *plet.Scope) (int, error) {
		smaller := plet.Bind(s, func(ctx context.Context) (int, error) { return Plus(ctx, n-2, cutoff) })
		larger := plet.Bind(s, func(ctx context.Context) (int, error) { return Plus(ctx, n-1, cutoff) })
		a, err := larger.Get(ctx)
		if err != nil {
			return 0, err
		}
		b, err := smaller.Get(ctx)
		return a + b, err
	})
}

// Args forks at every call, with no cutoff.
func Args(ctx context.Context, n int) (int, error) {
	if n < 2 {
		return n, nil
	}
	a, b, err := plet.Args2(ctx, Args, n-1, n-2)
	return a + b, err
}
