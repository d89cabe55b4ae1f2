package executor

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// FailedFolder is the folder in [Local.StateDir] that keeps the fresh folder of each job whose last attempt
// failed. Each is named NAME-HASH, where HASH identifies the job.
const FailedFolder = "tarai-failed"

// failedFolders lists the folders in FailedFolder, so that a success need not look on disk for one to remove.
type failedFolders struct {
	mu     sync.Mutex
	byHash map[string]string // nil until the folder has been read
}

// settleFolder keeps the fresh folder of a failed attempt in place of the job's earlier one, which a success
// removes. It removes the folder of an interrupted attempt. Afterwards r.Folder is set only for a success.
func (l *Local) settleFolder(job *Job, r *Result, interrupted bool) (err error) {
	made := ""
	if interrupted || r.Failure != "" {
		made, r.Folder = r.Folder, ""
	}
	if l.StateDir != "" && job.Dir == "" && !interrupted && (made != "" || r.Failure == "") {
		r.FailedFolder, err = l.failed.replace(filepath.Join(l.StateDir, FailedFolder), job, made)
	}
	if made != "" && r.FailedFolder == "" {
		err = errors.Join(err, RemoveFolder(made))
	}
	return err
}

// replace removes the job's folder in dir. Then it moves the folder made there, unless made is empty, and
// returns its new path.
func (f *failedFolders) replace(dir string, job *Job, made string) (path string, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.byHash == nil {
		f.byHash = map[string]string{}
		entries, _ := os.ReadDir(dir) // it is usually missing
		for _, e := range entries {
			f.byHash[e.Name()[strings.LastIndexByte(e.Name(), '-')+1:]] = e.Name()
		}
	}
	if len(f.byHash) == 0 && made == "" {
		return "", nil
	}
	const digits = 12
	hash := Key(cmp.Or(job.ID, Key(slices.Concat(job.Command, job.Outputs)...)))[:digits]
	if old, found := f.byHash[hash]; found {
		if err := RemoveFolder(filepath.Join(dir, old)); err != nil {
			return "", err
		}
		delete(f.byHash, hash)
	}
	if made == "" {
		_ = os.Remove(dir) // only if it is empty
		return "", nil
	}
	name := fileNameOf(job) + "-" + hash
	if path, err = filepath.Abs(filepath.Join(dir, name)); err != nil {
		return "", err
	}
	_ = linkInputs(job, newFolderMaker(made)) // only a folder that came from a worker lacks the links
	_ = os.Chmod(made, 0o700)                 // a folder that is not writable cannot be moved
	if err := cmp.Or(os.MkdirAll(dir, 0o777), os.Rename(made, path)); err != nil {
		return "", err
	}
	f.byHash[hash] = name
	return path, nil
}
