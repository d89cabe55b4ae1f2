//go:build unix

package durable

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var longName = strings.Repeat("n", 255)

func assertOnlyFile(t *testing.T, path, text string, perm fs.FileMode) {
	t.Helper()
	entries, err := os.ReadDir(filepath.Dir(path))
	require.NoError(t, err)
	require.Len(t, entries, 1)
	info, err := os.Stat(path)
	require.NoError(t, err)
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, []any{text, perm}, []any{string(data), info.Mode()})
}

func TestWriteFileHeedsTheUmaskAndKeepsAnOldFilesPermissions(t *testing.T) {
	path := filepath.Join(t.TempDir(), longName)
	defer syscall.Umask(syscall.Umask(0o077))
	require.NoError(t, WriteFile(path, []byte("new")))
	assertOnlyFile(t, path, "new", 0o600)

	require.NoError(t, os.Chmod(path, 0o640))
	require.NoError(t, WriteFile(path, []byte("newer")))
	assertOnlyFile(t, path, "newer", 0o640)
}

func TestWriteFileReplacesOnlyRegularFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, WriteFile("file", nil))
	require.NoError(t, os.Symlink("file", "link"))
	for _, path := range []string{"link", "."} {
		require.ErrorContains(t, WriteFile(path, nil), "not a regular file")
	}
	assert.ErrorIs(t, WriteFile("missing/file", nil), fs.ErrNotExist)
}

func TestMoveKeepsContentAndPermissions(t *testing.T) {
	for name, parent := range map[string]string{"same file system": t.TempDir(), "another": "/dev/shm"} {
		t.Run(name, func(t *testing.T) {
			dir, err := os.MkdirTemp(parent, "") //nolint:usetesting // it must be on that file system
			if err != nil {
				t.Skip(err)
			}
			defer func() { assert.NoError(t, os.RemoveAll(dir)) }()
			from, to := filepath.Join(t.TempDir(), "from"), filepath.Join(dir, "a", "b", longName)
			require.NoError(t, os.WriteFile(from, []byte("text"), 0o600))
			require.NoError(t, os.Chmod(from, 0o550))
			defer syscall.Umask(syscall.Umask(0o077))
			require.NoError(t, MkdirAll(filepath.Dir(to)))
			require.NoError(t, Move(from, to))
			assertOnlyFile(t, to, "text", 0o550)
		})
	}
}

func TestAFailedMoveLeavesNoDraft(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, WriteFile("file", []byte("text")))
	require.NoError(t, MkdirAll("folder/full"))
	require.Error(t, Move("file", "folder"))
	left, err := filepath.Glob("*")
	require.NoError(t, err)
	assert.Equal(t, []string{"file", "folder"}, left)
}
