package tarai_test

import (
	"context"
	"fmt"

	"github.com/tarai/tarai/plet"
)

func Example() {
	var fib func(ctx context.Context, n int) (int, error)
	fib = func(ctx context.Context, n int) (int, error) {
		if n < 2 {
			return n, nil
		}
		a, b, err := plet.Args2(ctx, fib, n-1, n-2)
		return a + b, err
	}
	fmt.Println(fib(context.Background(), 25))
	// Output: 75025 <nil>
}
