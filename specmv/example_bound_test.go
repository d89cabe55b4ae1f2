package specmv_test

import (
	"context"
	"fmt"

	"github.com/tarai/tarai/par"
	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/specmv"
)

// The fewest coins that make 24. Both 9+9+6 and 8+8+8 are three, and the serial program finds the former first.
func ExampleMinimize() {
	coins := []int{9, 8, 6, 1}
	type purse struct {
		coins string
		count int
		owed  int
	}
	var pay func(context.Context, *specmv.Bound[int, string], purse) (struct{}, error)
	pay = func(ctx context.Context, fewest *specmv.Bound[int, string], p purse) (none struct{}, _ error) {
		if atLeast := p.count + (p.owed+coins[0]-1)/coins[0]; p.owed < 0 || atLeast >= fewest.Cost(ctx) {
			return none, nil
		}
		if p.owed == 0 {
			fewest.Offer(ctx, p.count, p.coins)
			return none, nil
		}
		var next []purse
		for _, coin := range coins {
			next = append(next, purse{fmt.Sprint(p.coins, " ", coin), p.count + 1, p.owed - coin})
		}
		return plet.Fold(ctx, fewest, next, pay, func(_, _ struct{}) struct{} { return none })
	}
	fmt.Println(specmv.Minimize(context.Background(), 25, func(ctx context.Context, fewest *specmv.Bound[int, string]) error {
		_, err := pay(ctx, fewest, purse{coins: "coins", owed: 24})
		return err
	}))
	// Output: coins 9 9 6 3 true <nil>
}

// The first of the longest words, however the loop is shared.
func ExampleMaximize() {
	words := []string{"fork", "steal", "join", "abort", "yield"}
	fmt.Println(specmv.Maximize(context.Background(), 0, func(ctx context.Context, longest *specmv.Bound[int, string]) error {
		return par.For(ctx, len(words), func(ctx context.Context, i int) error {
			longest.Offer(ctx, len(words[i]), words[i])
			return nil
		})
	}))
	// Output: steal 5 true <nil>
}
