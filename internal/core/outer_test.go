package core

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// ownDone ends by a channel of its own, whatever its parent does.
type ownDone struct {
	context.Context
	done chan struct{}
}

func (c ownDone) Done() <-chan struct{} { return c.done }

func TestAlarms(t *testing.T) {
	require.NotNil(t, cancelType, "this version of Go has changed its contexts, which makes forks slower")
	parent, cancel := context.WithCancel(context.Background())
	timed, stop := context.WithTimeout(parent, time.Hour)
	defer stop()
	alarms := []alarm{alarmOf(parent), alarmOf(timed), alarmOf(struct{ context.Context }{timed})}
	assert.NotZero(t, level(alarmOf(ownDone{parent, make(chan struct{})})), "it cannot be watched")
	for _, a := range alarms {
		assert.Zero(t, level(a))
	}
	cancel()
	for _, a := range alarms {
		assert.NotZero(t, level(a))
	}
}
