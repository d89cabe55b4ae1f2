package goruntime

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOneUsefulWorkerOutweighsAnyNumberOfNeedlessOnes(t *testing.T) {
	for range 100 * manyNeedless {
		NoteWorkerLife(usefulLife / 2)
	}
	assert.GreaterOrEqual(t, needlessWorkers.Load(), int32(manyNeedless))
	NoteWorkerLife(usefulLife)
	assert.Less(t, needlessWorkers.Load(), int32(manyNeedless))
}
