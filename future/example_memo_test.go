package future_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/specmv"
)

// Players take turns to remove a square number of coins, and whoever takes the last wins. A winning move
// aborts the search of the moves to its right, but not the positions that other branches are waiting for.
func ExampleMemo() {
	var wins *future.Memo[int, bool]
	wins = future.NewMemo(func(ctx context.Context, coins int) (bool, error) {
		var moves []int
		for root := 1; root*root <= coins; root++ {
			moves = append(moves, root*root)
		}
		_, found, err := specmv.First(ctx, moves, func(ctx context.Context, move int) (int, bool, error) {
			opponentWins, err := wins.Get(ctx, coins-move)
			return move, !opponentWins, err
		})
		return found, err
	})

	fmt.Println(wins.Get(context.Background(), 95))
	fmt.Println(wins.Get(context.Background(), 100))
	// Output:
	// false <nil>
	// true <nil>
}

func ExampleMemo_cycle() {
	imports := map[string]string{"app": "log", "log": "config", "config": "log"}
	var depth *future.Memo[string, int]
	depth = future.NewMemo(func(ctx context.Context, name string) (int, error) {
		if imports[name] == "" {
			return 0, nil
		}
		below, err := depth.Get(ctx, imports[name])
		return below + 1, err
	})

	if _, err := depth.Get(context.Background(), "app"); errors.Is(err, future.ErrCycle) {
		fmt.Println(err)
	}
	// Output: tarai: a key of a memo table depends on itself: log -> config -> log
}
