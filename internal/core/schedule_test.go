package core

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNestedRunInheritsTheScheduleUnlessItChooses(t *testing.T) {
	nested := func(outer, inner *Schedule) Schedule {
		got, err := Run(t.Context(), func(ctx context.Context) (Schedule, error) {
			return Run(ctx, func(ctx context.Context) (Schedule, error) {
				return ctx.(*Task).env.scheduler.schedule, nil
			}, RunOptions{Schedule: inner})
		}, RunOptions{Schedule: outer})
		require.NoError(t, err)
		return got
	}
	assert.Equal(t, Default, nested(nil, nil))
	assert.Equal(t, DepthFirst, nested(new(DepthFirst), nil))
	assert.Equal(t, WorkStealing, nested(new(DepthFirst), new(WorkStealing)))
	assert.Equal(t, Default, nested(new(DepthFirst), new(Default)))
}
