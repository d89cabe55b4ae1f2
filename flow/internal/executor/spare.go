package executor

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
)

// spareFolders are emptied folders that wait to be given to other attempts. To make and remove a folder allocates
// and frees a block of the disk, which can take as long as a brief command does. To rename one does not.
type spareFolders struct {
	findMode sync.Once
	newMode  os.FileMode // of a new subfolder

	mu      sync.Mutex
	folders []spareFolder
}

// A spareFolder keeps its empty subfolders, because the next job often wants the same, such as one for temporary files.
type spareFolder struct {
	path       string
	subfolders []string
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
	spare := spareFolder{path: dir}
	entries, err := os.ReadDir(dir)
	for i := 0; i < len(entries) && err == nil; i++ {
		if path := filepath.Join(dir, entries[i].Name()); entries[i].IsDir() && s.isAsNew(path) {
			spare.subfolders = append(spare.subfolders, entries[i].Name())
		} else {
			err = os.RemoveAll(path)
		}
	}
	const most = 256
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil || len(s.folders) == most {
		return false
	}
	s.folders = append(s.folders, spare)
	return true
}

// isAsNew reports whether a subfolder is empty, and has the mode that a new one gets.
func (s *spareFolders) isAsNew(subfolder string) bool {
	s.findMode.Do(func() { // the umask cannot be read without changing it
		probe := filepath.Join(filepath.Dir(subfolder), rand.Text())
		_ = os.Mkdir(probe, 0o777) // if this fails, no mode matches
		if info, err := os.Lstat(probe); err == nil && os.Remove(probe) == nil {
			s.newMode = info.Mode()
		}
	})
	if info, err := os.Lstat(subfolder); err != nil || info.Mode() != s.newMode {
		return false
	}
	entries, err := os.ReadDir(subfolder)
	return err == nil && len(entries) == 0
}

// take returns a folder with a path that has never been used, or "" if there is no spare one. It is empty, except
// perhaps for empty subfolders with the allowed names.
func (s *spareFolders) take(allowed []string) string {
	old, found := s.pop()
	if !found {
		return ""
	}
	var err error
	for _, name := range old.subfolders {
		if err == nil && !slices.Contains(allowed, name) {
			err = os.Remove(filepath.Join(old.path, name))
		}
	}
	dir := filepath.Join(filepath.Dir(old.path), rand.Text())
	if err != nil || syscall.Rename(old.path, dir) != nil { // os.Rename would first look the new name up
		_ = os.RemoveAll(old.path) // it has probably gone
		return ""
	}
	return dir
}

func (s *spareFolders) pop() (spare spareFolder, found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	n := len(s.folders)
	if n > 0 {
		spare, s.folders = s.folders[n-1], s.folders[:n-1]
	}
	return spare, n > 0
}

func (s *spareFolders) close() {
	for spare, found := s.pop(); found; spare, found = s.pop() {
		_ = os.RemoveAll(spare.path) // an empty folder is harmless
	}
}
