package stdctx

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

func TestCancelWordChangesWhenTheContextEnds(t *testing.T) {
	require.NotNil(t, cancelType, "this version of Go has changed its contexts, which makes forks slower")
	parent, cancel := context.WithCancel(context.Background())
	timed, stop := context.WithTimeout(parent, time.Hour)
	defer stop()
	words := []CancelWord{CancelWordOf(parent), CancelWordOf(timed), CancelWordOf(struct{ context.Context }{timed})}
	assert.NotZero(t, Load(CancelWordOf(ownDone{parent, make(chan struct{})})), "a context with its own channel has no word")
	for _, w := range words {
		assert.Zero(t, Load(w))
	}
	cancel()
	for _, w := range words {
		assert.NotZero(t, Load(w))
	}
}
