package goid

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
)

func atDepth(n int) uintptr {
	if n == 0 {
		return Get()
	}
	return atDepth(n - 1)
}

func TestLiveGoroutinesDifferAndStayTheSame(t *testing.T) {
	const n = 100
	ids := make([]uintptr, n)
	var alive, ended sync.WaitGroup
	alive.Add(n)
	for i := range ids {
		ended.Go(func() {
			ids[i] = Get()
			alive.Done()
			alive.Wait()
			assert.Equal(t, ids[i], atDepth(10_000), "after parking, and moving its stack")
		})
	}
	ended.Wait()
	distinct := map[uintptr]bool{0: true, Get(): true}
	for _, id := range ids {
		distinct[id] = true
	}
	assert.Len(t, distinct, n+2)
}

//go:noinline
func stackInUseBelow(levels int) uintptr {
	var frame [1000]byte
	if levels == 0 {
		return StackInUse(Get())
	}
	return stackInUseBelow(levels-1) + uintptr(frame[levels%len(frame)])
}

func TestStackInUseCountsFrames(t *testing.T) {
	assert.InDelta(t, 1_100_000, int(stackInUseBelow(1000)-stackInUseBelow(0)), 100_000)
	assert.Less(t, StackInUse(Get()), uintptr(10_000))
}
