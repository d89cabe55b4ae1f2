package pool_test

import (
	"context"
	"fmt"

	"github.com/tarai/tarai/pool"
)

// A best-first search for a way from 1 to 1000 by doubling and subtracting one.
func Example() {
	type state struct {
		N     int
		Moves string
	}
	visit := pool.NewKind[state]("visit")
	p := pool.New[string](pool.Workers(1)) // with more, another way might be found first
	pool.Handle(p, visit, func(ctx context.Context, s state) error {
		if s.N == 1000 {
			p.Stop(ctx, s.Moves)
			return nil
		}
		for _, next := range []state{{2 * s.N, s.Moves + "*"}, {s.N - 1, s.Moves + "-"}} {
			if err := visit.Put(ctx, next, -max(1000-next.N, next.N-1000)); err != nil {
				return err
			}
		}
		return nil
	})
	outcome, err := p.Run(context.Background(), func(ctx context.Context) error { return visit.Put(ctx, state{N: 1}, 0) })
	fmt.Println(outcome.End, outcome.Result, err)
	// Output: stopped **********------------------------ <nil>
}

// Handlers may wait for their children, even on one worker.
func ExampleQuery_Ask() {
	fib := pool.NewQuery[int, int]("fib")
	p := pool.New[int]()
	pool.Answer(p, fib, func(ctx context.Context, n int) (int, error) {
		if n < 2 {
			return n, nil
		}
		// Smaller numbers go first, so that few handlers wait at once.
		left, right := fib.Ask(ctx, n-1, -n), fib.Ask(ctx, n-2, -n)
		a, err := left.Read(ctx)
		if err != nil {
			return 0, err
		}
		b, err := right.Read(ctx)
		return a + b, err
	})
	outcome, err := p.Run(context.Background(), func(ctx context.Context) error {
		n, err := fib.Ask(ctx, 15, 0).Read(ctx)
		fmt.Println(n)
		return err
	})
	fmt.Println(outcome.End, outcome.Stats.Done, err)
	// Output:
	// 610
	// drained 1973 <nil>
}

func ExampleStuckError() {
	p := pool.New[struct{}]()
	outcome, err := p.Run(context.Background(), func(ctx context.Context) error {
		return pool.NewKind[int]("forgotten").Put(ctx, 1, 0)
	})
	fmt.Println(outcome.End)
	fmt.Println(err)
	// Output:
	// stuck
	// pool: stuck with units that nobody can take: 1 of kind "forgotten", as it has no handler
}
