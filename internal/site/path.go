package site

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// Locate returns the one absolute name of a folder's entry, whatever links lead to the folder.
// Neither need exist. The entry itself is followed only if the path ends with a separator.
func Locate(path string) (located string, err error) {
	if !filepath.IsAbs(path) {
		if path, err = absolute(path); err != nil {
			return "", err
		}
	}
	dir, base := filepath.Split(filepath.FromSlash(path))
	located, err = filepath.EvalSymlinks(dir)
	if parent := strings.TrimRight(dir, string(filepath.Separator)); errors.Is(err, fs.ErrNotExist) && parent != filepath.VolumeName(dir) {
		located, err = Locate(parent)
	}
	return filepath.Join(located, base), err
}

// absolute is filepath.Abs, but leaves ".." for the system, to which that means something else after a link.
func absolute(path string) (string, error) {
	if runtime.GOOS == "windows" {
		return filepath.Abs(path)
	}
	dir, err := os.Getwd()
	return dir + "/" + path, err
}
