package profile_test

import (
	"bytes"
	"context"
	"encoding/json"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/profile"
	"github.com/tarai/tarai/sched"
)

func shortAndLong(ctx context.Context) (int, error) {
	must2(plet.Args2(ctx, leafOf, 2, 5))
	must(future.Go(ctx, lastLeaf).Read(ctx))
	return leafOf(ctx, 1)
}

func lastLeaf(ctx context.Context) (int, error) { return leafOf(ctx, 3) }

func traced(ctx context.Context) (int, error) { return sched.Run(ctx, shortAndLong, sched.Workers(2)) }

func TestTraceShowsStealsAndWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, timeline, err := profile.Trace(t.Context(), traced)
		require.NoError(t, err)
		var file bytes.Buffer
		require.NoError(t, timeline.WriteChrome(&file))

		type event struct {
			Name, Cat, Ph string
			Ts, Dur       float64
		}
		var trace struct{ TraceEvents []event }
		require.NoError(t, json.Unmarshal(file.Bytes(), &trace))
		var long []event
		for _, e := range trace.TraceEvents {
			if e.Dur > 0 {
				long = append(long, e)
			}
		}
		assert.Equal(t, []event{
			{"profile_test.traced", "task", "X", 0, 2000},
			{"profile_test.leafOf", "stolen", "X", 0, 5000},
			{"profile_test.lastLeaf", "task", "X", 5000, 3000},
			{"profile_test.traced", "task", "X", 8000, 1000},
		}, long)
	})
}

func TestSlicesOfOneWorkerNeverOverlap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, timeline, err := profile.Trace(t.Context(), func(ctx context.Context) (int, error) {
			return sched.Run(ctx, func(ctx context.Context) (int, error) { must(futureFib(ctx, 8)); return slowFib(ctx, 8) }, sched.Workers(4))
		})
		require.NoError(t, err)
		ends, busy := map[int]profile.Slice{}, 0*ms
		for _, s := range timeline.Slices {
			assert.LessOrEqual(t, ends[s.Worker].End, s.Start)
			ends[s.Worker], busy = s, busy+s.End-s.Start
		}
		assert.GreaterOrEqual(t, len(ends), 4)
		assert.Equal(t, 2*67*ms, busy, "each call of either function works for a millisecond")
	})
}
