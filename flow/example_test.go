package flow_test

import (
	"context"
	"fmt"

	"github.com/tarai/tarai/flow"
)

func Example() {
	err := flow.Run(context.Background(), func(ctx context.Context) error {
		words, lengths := flow.NewCollection[int, string]("words"), flow.NewCollection[int, int]("lengths")
		total := flow.Reduce(ctx, lengths, 0, func(sum, n int) int { return sum + n })
		flow.ForEach(ctx, words, func(ctx context.Context, i int, word string) error {
			return lengths.Put(ctx, i, len(word))
		}, lengths)
		flow.Go(ctx, "read", func(ctx context.Context) error {
			for i, word := range []string{"in", "any", "order"} {
				if err := words.Put(ctx, i, word); err != nil {
					return err
				}
			}
			return nil
		}, words)
		n, err := total.Get(ctx)
		fmt.Println(n)
		return err
	})
	fmt.Println(err)
	// Output:
	// 10
	// <nil>
}

func ExampleStep() {
	err := flow.Run(context.Background(), func(ctx context.Context) error {
		next := flow.NewCollection[int, int]("next")
		var collatz *flow.Step[int]
		collatz = flow.NewStep("collatz", func(ctx context.Context, n int) error {
			m := n / 2
			if n%2 == 1 {
				m = 3*n + 1
			}
			collatz.Put(ctx, m) // a tag that was put before starts nothing, so this ends
			return next.Put(ctx, n, m)
		}, next)
		collatz.Put(ctx, 3)
		all, err := next.All(ctx)
		fmt.Println(all)
		return err
	})
	fmt.Println(err)
	// Output:
	// map[1:4 2:1 3:10 4:2 5:16 8:4 10:5 16:8]
	// <nil>
}
