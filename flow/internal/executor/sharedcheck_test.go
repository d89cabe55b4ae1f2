package executor

import (
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCallersShareOnlyACheckThatBeginsAfterTheyAsk(t *testing.T) {
	const latecomers = 20
	dir := t.TempDir()
	tree, err := NewKnownTree(dir, Digest)
	require.NoError(t, err)
	var checks atomic.Int32
	var callers sync.WaitGroup
	waiting := func() int {
		tree.checks.mu.Lock()
		defer tree.checks.mu.Unlock()
		if tree.checks.next == nil {
			return 0
		}
		return tree.checks.next.callers
	}
	assert.True(t, tree.UnchangedForAll(func(check func()) {
		check()
		require.NoError(t, os.WriteFile(filepath.Join(dir, "new"), nil, 0o600))
		for range latecomers {
			callers.Go(func() { assert.False(t, tree.UnchangedForAll(func(check func()) { checks.Add(1); check() })) })
		}
		for waiting() < latecomers {
			runtime.Gosched()
		}
	}))
	callers.Wait()
	assert.EqualValues(t, 1, checks.Load())
}
