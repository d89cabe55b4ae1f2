package plet_test

import (
	"context"
	"fmt"
	"strconv"

	"github.com/tarai/tarai/plet"
)

type tree struct {
	left, right *tree
	value       int
}

func sum(ctx context.Context, t *tree) (int, error) {
	if t == nil {
		return 0, nil
	}
	left, right, err := plet.Args2(ctx, sum, t.left, t.right)
	return left + t.value + right, err
}

func Example() {
	t := &tree{&tree{value: 1}, &tree{right: &tree{value: 4}, value: 3}, 2}
	fmt.Println(sum(context.Background(), t))
	// Output: 10 <nil>
}

func ExampleLet2() {
	n, ok, err := plet.Let2(context.Background(),
		func(context.Context) (int, error) { return strconv.Atoi("12") },
		func(context.Context) (bool, error) { return strconv.ParseBool("maybe") })
	fmt.Println(n, ok, err)
	// Output: 12 false strconv.ParseBool: parsing "maybe": invalid syntax
}

func ExampleOr() {
	fmt.Println(plet.Or(context.Background(),
		func(context.Context) (bool, error) { return strconv.ParseBool("maybe") },
		func(context.Context) (bool, error) { return strconv.ParseBool("true") }))
	// Output: true <nil>
}

func ExamplePlus() {
	fmt.Println(plet.Plus(context.Background(), func(ctx context.Context, s *plet.Scope) (int, error) {
		cached := plet.Bind(s, func(context.Context) (int, error) { return 42, nil })
		computed := plet.Bind(s, func(context.Context) (int, error) { panic("never got, so never raised") })
		if n, err := cached.Get(ctx); err == nil {
			return n, nil
		}
		return computed.Get(ctx)
	}))
	// Output: 42 <nil>
}

type folder struct {
	size    int
	folders []*folder
}

// sizeOver adds up the sizes that are over a limit.
func sizeOver(ctx context.Context, limit int, f *folder) (int, error) {
	total, err := plet.Fold(ctx, limit, f.folders, sizeOver, func(a, b int) int { return a + b })
	if f.size > limit {
		total += f.size
	}
	return total, err
}

func ExampleFold() {
	root := &folder{5, []*folder{{size: 20}, {1, []*folder{{size: 300}}}}}
	fmt.Println(sizeOver(context.Background(), 10, root))
	// Output: 320 <nil>
}
