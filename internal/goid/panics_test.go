package goid

import (
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPanicsListsThoseInProgress(t *testing.T) {
	assert.True(t, panicsAreReadable, "the runtime's records of panics have changed")
	assert.Empty(t, slices.Collect(Panics))
	func() {
		defer func() {
			_ = recover()
			assert.PanicsWithValue(t, "over", func() { panic("over") })
			growStack(1000)
			assert.Equal(t, []any{[]int{2}, "first"}, slices.Collect(Panics))
		}()
		defer panic([]int{2})
		panic("first")
	}()
	assert.Empty(t, slices.Collect(Panics))

	exiting := make(chan []any)
	go func() {
		defer func() { exiting <- slices.Collect(Panics) }()
		runtime.Goexit()
	}()
	assert.Equal(t, []any{nil}, <-exiting)
}

func growStack(kibibytes int) byte {
	var frame [1024]byte
	if kibibytes > 0 {
		frame[kibibytes%len(frame)] = growStack(kibibytes - 1)
	}
	return frame[1]
}
