//go:build unix

package cluster_test

import (
	"context"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAWorkerThatWasFrozenPutsNoMoreChildren(t *testing.T) {
	t.Parallel()
	const children = 20
	r := newProcessRun(t, 1)
	frozen := r.worker(1).cmd.Process
	outcome, err := r.submitter().Run(deadline(t), func(ctx context.Context) error {
		err := slowParent.Put(ctx, children, 0)
		r.awaitRan(3)
		require.NoError(t, frozen.Signal(syscall.SIGSTOP))
		r.worker(1)
		require.NoError(t, os.WriteFile(filepath.Join(r.dir, "go on"), nil, 0o600))
		require.Eventually(t, func() bool { return r.ran()[0] > 1 }, time.Minute, 10*time.Millisecond)
		require.NoError(t, frozen.Signal(syscall.SIGCONT))
		return err
	})
	require.NoError(t, err)
	assert.EqualValues(t, children, outcome.Stats.Kinds[busyWork.Name()].Done)
}
