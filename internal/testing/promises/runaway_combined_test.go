//go:build !wasm

package promises

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/flow"
	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/pool"
	"github.com/tarai/tarai/profile"
	"github.com/tarai/tarai/specmv"
)

// These tests combine deep speculative work (see runaway_test.go) with the pool, workflows and the profiler.

func TestARunawayWaitsInAPoolsHandler(t *testing.T) {
	collectStacks(t)
	bubble(t, "", func(t *testing.T) {
		m := &stackMeter{bound: freeStack}
		p := pool.New[int](pool.Workers(2))
		work, nap := pool.NewKind[int]("work"), pool.NewQuery[int, int]("nap")
		pool.Answer(p, nap, func(ctxT, int) (int, error) { time.Sleep(2 * moment); return 7, nil })
		ask := func(ctx ctxT) (int, error) { return nap.Ask(ctx, 0, 0).Read(ctx) }
		pool.Handle(p, work, func(ctx ctxT, _ int) error {
			discardAfter(t, ctx, 5*moment, m.endless(checking))
			a, b, err := plet.Let2(ctx, ask, finite(freeStack, checking, ask))
			assert.Equal(t, []int{7, 7}, []int{a, b})
			return err
		}, pool.Limit(1))
		_, err := p.Run(background, func(ctx ctxT) error {
			return errors.Join(work.Put(ctx, 0, 0), work.Put(ctx, 1, 0))
		})
		require.NoError(t, err)
		m.requireWaited(t)
	})
}

func TestDeepWorkResumesIfAFlowWaitsForIt(t *testing.T) {
	collectStacks(t)
	bubble(t, "", func(t *testing.T) {
		require.NoError(t, flow.Run(background, func(ctx ctxT) error {
			reached := flow.NewVar[int]("reached")
			_, _, err := plet.Let2(ctx, reached.Get, finite(4*freeStack, checking, func(ctx ctxT) (int, error) {
				return 0, reached.Set(ctx, 7)
			}))
			return err
		}))
	})
}

func TestARunawayWaitsWhileTheProfilerSamplesIt(t *testing.T) {
	collectStacks(t)
	for name, fork := range map[string]forkT{"checks": checking, "forks": recursions[0].fork} {
		bubble(t, name, func(t *testing.T) {
			m := &stackMeter{bound: freeStack}
			v, _, err := profile.Record(background, func(ctx ctxT) (int, error) {
				v, _, _, err := specmv.Let(ctx, after(moment, value(7)), never, m.endless(fork))
				return v, err
			})
			require.Equal(t, []any{7, nil}, []any{v, err})
			m.requireWaited(t)
		})
	}
}
