//go:build !tarai_explore

package core

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOneUsefulWorkerOutweighsAnyNumberOfNeedlessOnes(t *testing.T) {
	for range 100 * manyNeedless {
		noteWorkerLife(usefulLife / 2)
	}
	assert.GreaterOrEqual(t, needlessWorkers.Load(), int32(manyNeedless))
	noteWorkerLife(usefulLife)
	assert.Less(t, needlessWorkers.Load(), int32(manyNeedless))
}
