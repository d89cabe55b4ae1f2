package fib_test

import (
	"context"
	"fmt"

	"github.com/tarai/tarai/examples/pfib/fib"
)

func Example() {
	fmt.Println(fib.Futures(context.Background(), 25, 15))
	fmt.Println(fib.Args(context.Background(), 25))
	// Output:
	// 75025 <nil>
	// 75025 <nil>
}
