package stdctx

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

type testKey int

func TestUnwrappingStopsAtADetachedContext(t *testing.T) {
	parent := t.Context()
	attached, cancel := context.WithTimeout(parent, time.Hour)
	defer cancel()
	detached, cancel := context.WithTimeout(context.WithoutCancel(parent), time.Hour)
	defer cancel()

	assert.Same(t, attached, StripValues(context.WithValue(context.WithValue(attached, testKey(1), 1), testKey(2), 2)))
	assert.Same(t, parent, Unwrap(attached))
	assert.False(t, IsRoot(attached))
	assert.True(t, IsRoot(Unwrap(detached)))
	assert.Nil(t, Unwrap(Unwrap(detached)))
}
