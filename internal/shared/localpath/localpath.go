// Package localpath compares and shortens the paths of this machine's files.
package localpath

import (
	"cmp"
	"os"
	"path/filepath"
)

// SameFile reports whether two paths lead to one file or folder that exists.
func SameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// IsFolder reports whether a path leads to a folder.
func IsFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// Relative returns path relative to folder. That is "." for the folder itself, and "" for a path outside it. Relative
// goes by the text alone, so it follows no links, and a relative path is outside every absolute folder.
func Relative(folder, path string) string {
	if relative, err := filepath.Rel(folder, path); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return ""
}

// Contains reports whether path is folder or is inside it, as [Relative] decides.
func Contains(folder, path string) bool { return Relative(folder, path) != "" }

// Short returns a path for a message: relative to the current folder if it is inside that, and otherwise unchanged.
func Short(path string) string {
	here, _ := os.Getwd() // if it fails, no absolute path is inside it
	resolved, _ := filepath.EvalSymlinks(here)
	return cmp.Or(Relative(here, path), Relative(resolved, path), path)
}
