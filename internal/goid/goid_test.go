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
