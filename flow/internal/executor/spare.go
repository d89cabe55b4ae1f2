package executor

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"sync"
	"syscall"
)

// spareFolders are emptied folders that wait to be given to other attempts. To make and remove a folder allocates
// and frees a block of the disk, which can take as long as a brief command does. To rename one does not.
type spareFolders struct {
	mu    sync.Mutex
	paths []string
}

// ReleaseFolder disposes of the Folder of a successful result, once the caller has taken the outputs from it.
func (e *Executor) ReleaseFolder(r Result) error { return e.local.releaseFolder(r) }

func (l *Local) releaseFolder(r Result) error {
	// A longer command would gain nothing, and is more likely to have shared its folder with a service.
	if r.Failure == "" && r.Took < briefCommand && l.spares.put(r.Folder) {
		return nil
	}
	return RemoveFolder(r.Folder)
}

// put empties dir and keeps it, and reports whether it could.
func (s *spareFolders) put(dir string) bool {
	if info, err := os.Lstat(dir); err != nil || info.Mode()&^os.ModeSetgid != os.ModeDir|0o700 {
		return false // it is not as NewFolder made it
	}
	entries, err := os.ReadDir(dir)
	for i := 0; i < len(entries) && err == nil; i++ {
		err = os.RemoveAll(filepath.Join(dir, entries[i].Name()))
	}
	const most = 256
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil || len(s.paths) == most {
		return false
	}
	s.paths = append(s.paths, dir)
	return true
}

// take returns an empty folder with a path that has never been used, or "" if there is no spare one.
func (s *spareFolders) take() string {
	old := s.pop()
	if old == "" {
		return ""
	}
	dir := filepath.Join(filepath.Dir(old), rand.Text())
	if syscall.Rename(old, dir) != nil { // os.Rename would first look the new name up
		_ = os.Remove(old) // it has probably gone
		return ""
	}
	return dir
}

func (s *spareFolders) pop() (dir string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if n := len(s.paths); n > 0 {
		dir, s.paths = s.paths[n-1], s.paths[:n-1]
	}
	return dir
}

func (s *spareFolders) close() {
	for dir := s.pop(); dir != ""; dir = s.pop() {
		_ = os.Remove(dir) // an empty folder is harmless
	}
}
