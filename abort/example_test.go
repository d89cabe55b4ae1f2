package abort_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/future"
)

func Example() {
	ctx, flag := abort.WithFlag(context.Background())
	endless := future.New(ctx, func(ctx context.Context) (int, error) {
		for n := 0; ; n++ { // a leaf that never forks checks for itself
			if err := abort.Check(ctx); err != nil {
				return n, err
			}
		}
	})
	flag.Raise()

	_, err := endless.Read(context.Background())
	fmt.Println(err, errors.Is(err, context.Canceled))
	// Output: tarai: aborted true
}
