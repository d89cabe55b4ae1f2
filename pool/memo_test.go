package pool_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/pool"
)

func TestHandlerThatWaitsForAKeyGivesUpItsWorker(t *testing.T) {
	for _, workers := range []int{1, 2, 4} {
		t.Run(fmt.Sprint(workers), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				fib := pool.NewQuery[int, int]("fib")
				memo := future.NewMemo(func(ctx context.Context, n int) (int, error) {
					if n < 2 {
						return n, nil
					}
					first, second := fib.Ask(ctx, n-1, 0), fib.Ask(ctx, n-2, 0)
					a, err := first.Read(ctx)
					if err != nil {
						return 0, err
					}
					b, err := second.Read(ctx)
					return a + b, err
				})
				p := pool.New[int](pool.Workers(workers))
				pool.Answer(p, fib, memo.Get)
				_, err := p.Run(t.Context(), func(ctx context.Context) error {
					got, err := fib.Ask(ctx, 30, 0).Read(ctx)
					assert.Equal(t, 832040, got)
					return err
				})
				require.NoError(t, err)
			})
		})
	}
}
