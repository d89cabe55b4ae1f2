package future_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/tarai/tarai/future"
)

func Example() {
	ctx := context.Background()
	quick := future.New(ctx, func(context.Context) (int, error) { return 6 * 7, nil })
	slow := future.New(ctx, func(ctx context.Context) (int, error) {
		<-ctx.Done()
		return 0, ctx.Err()
	})

	fmt.Println(quick.Read(ctx))
	slow.Abort()
	fmt.Println(slow.Read(ctx))
	// Output:
	// 42 <nil>
	// 0 tarai: aborted
}

func ExampleNewPromise() {
	f, resolve := future.NewPromise[string]()
	go resolve("from a callback", nil)
	fmt.Println(f.Read(context.Background()))
	// Output: from a callback <nil>
}

func ExampleAny() {
	down := func(context.Context) (string, error) { return "", errors.New("connection refused") }
	hung := func(ctx context.Context) (string, error) {
		<-ctx.Done()
		return "", ctx.Err()
	}
	up := func(context.Context) (string, error) { return "third mirror", nil }
	fmt.Println(future.Any(context.Background(), down, hung, up))
	// Output: third mirror <nil>
}
