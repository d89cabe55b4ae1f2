package localpath_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tarai/tarai/internal/shared/localpath"
)

func TestRelative(t *testing.T) {
	for _, c := range []struct{ folder, path, want string }{
		{"/a", "/a", "."},
		{"/a", "/a/b/c", "b/c"},
		{"/a", "/a/..b", "..b"},
		{"/", "/a", "a"},
		{".", "a/b", "a/b"},
		{"/a", "/ab", ""},
		{"/a", "/a/../b", ""},
		{"/a/b", "/a", ""},
		{"/a", "a", ""},
	} {
		assert.Equal(t, c.want, filepath.ToSlash(localpath.Relative(c.folder, c.path)), "%s in %s", c.path, c.folder)
	}
}
