//go:build !tarai_explore

package core

import (
	"context"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestShortCallsPauseForTheNetwork(t *testing.T) {
	const enough = 50
	l := NewSharedLimit(runtime.GOMAXPROCS(0))
	ctx := l.Context(t.Context())
	for calls := 0; calls < 1_000_000 && l.pausesEnded.Load() < enough; calls++ {
		_, err := Run(ctx, func(ctx context.Context) (int, error) { return 0, PollCause(ctx) }, RunOptions{})
		require.NoError(t, err)
	}
	assert.EqualValues(t, enough, l.pausesEnded.Load())
}

func TestAHolderThatPausesForTheNetworkKeepsItsToken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := NewSharedLimit(1)
		_, err := Run(l.Context(t.Context()), func(ctx context.Context) (int, error) {
			h := ctx.(*Task).worker.holder
			h.paused.Store(true)
			time.Sleep(2 * maxWithoutCheckpoint)
			assert.True(t, h.held.Load())
			return 0, nil
		}, RunOptions{})
		require.NoError(t, err)
	})
}
