//go:build unix

package site

import (
	"context"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type onWrite func()

func (fn onWrite) Write(p []byte) (int, error) {
	fn()
	return len(p), nil
}

func TestACommandThatIsToldToEndHasNotSucceeded(t *testing.T) {
	for _, trap := range []string{"''", "'exit 0'"} {
		ctx, cancel := context.WithCancel(t.Context())
		l := &Local{Scratch: t.TempDir(), Stderr: onWrite(cancel)}
		r, err := l.Run(ctx, &Job{Command: []string{"sh", "-c", "trap " + trap + " TERM; touch o; sleep 1000 & echo >&2; wait"}, Outputs: []string{"o"}})
		l.Close()
		require.ErrorIs(t, err, context.Canceled)
		assert.Empty(t, r.Outputs)
	}
}

func TestReadOnlyLitterIsRemoved(t *testing.T) {
	l := &Local{Scratch: t.TempDir()}
	defer l.Close()
	r, err := l.Run(t.Context(), &Job{Command: []string{"sh", "-c", "mkdir -p a/b; chmod 0 a/b; chmod 500 a; exit 1"}})
	require.NoError(t, err)
	assert.Equal(t, 1, r.ExitStatus)
	left, err := os.ReadDir(l.Scratch)
	require.NoError(t, err)
	assert.Empty(t, left)
}
