//go:build unix

package goruntime

import (
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// With Gosched alone, the reader would wait for sysmon, and so for thousands of pauses.
func TestPauseForNetworkWakesAReader(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	r, w, err := os.Pipe()
	require.NoError(t, err)
	defer func() { assert.NoError(t, r.Close()); assert.NoError(t, w.Close()) }()
	var woken atomic.Bool
	go func() {
		_, err := r.Read(make([]byte, 1))
		woken.Store(err == nil)
	}()
	for range 10 {
		runtime.Gosched() // until the reader has parked
	}
	_, err = syscall.Write(int(w.Fd()), []byte{0})
	require.NoError(t, err)
	for range 5 {
		PauseForNetwork()
	}
	assert.True(t, woken.Load())
}

func TestPausesOpenAtMostOnePipeForEachProcessor(t *testing.T) {
	most := max(pollPipes.open, runtime.GOMAXPROCS(0))
	var pauses sync.WaitGroup
	for range 200 {
		pauses.Go(PauseForNetwork)
	}
	pauses.Wait()
	assert.LessOrEqual(t, pollPipes.open, most)
	assert.Len(t, pollPipes.idle, pollPipes.open)
}
