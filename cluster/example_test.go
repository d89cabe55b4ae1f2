package cluster_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tarai/tarai/cluster"
	"github.com/tarai/tarai/pool"
)

func Example() {
	ctx := context.Background()
	c, err := cluster.Connect(ctx, "") // or a URL, where other processes can call Work on the same pool
	if err != nil {
		log.Fatal(err)
	}
	square := pool.NewQuery[int, int]("square")
	p := pool.New[struct{}](c.Pool("squares"))
	pool.Answer(p, square, func(_ context.Context, n int) (int, error) { return n * n, nil })
	outcome, err := p.Run(ctx, func(ctx context.Context) error {
		n, err := square.Ask(ctx, 12, 0).Read(ctx)
		fmt.Println(n)
		return err
	})
	fmt.Println(outcome.End, err, c.Close())
	// Output:
	// 144
	// drained <nil> <nil>
}
