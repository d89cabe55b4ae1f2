package executor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// NewFolder creates an empty folder in l.ScratchDir.
func (l *Local) NewFolder() (string, error) {
	if err := os.MkdirAll(l.ScratchDir, 0o777); err != nil {
		return "", err
	}
	return os.MkdirTemp(l.ScratchDir, "")
}

// RemoveFolder removes a folder in which commands have run, even if they left parts of it read-only.
func RemoveFolder(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, _ error) error {
		if d != nil && d.IsDir() {
			_ = os.Chmod(path, 0o700) // if this fails, RemoveAll reports the problem
		}
		return nil
	})
	return os.RemoveAll(dir)
}

// prepareFolder creates a fresh folder for a job, with a link to each input and the folders for its outputs.
func (l *Local) prepareFolder(job *Job) (dir string, err error) {
	if dir, err = l.NewFolder(); err != nil {
		return "", err
	}
	parentOf := func(name string) error { return os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o777) }
	for _, in := range job.Inputs {
		err = errors.Join(err, parentOf(in.Name), os.Symlink(in.Path, filepath.Join(dir, in.Name)))
	}
	for _, name := range job.Outputs {
		err = errors.Join(err, parentOf(name))
	}
	for _, name := range slices.Concat(job.InFolders, job.Folders) {
		err = errors.Join(err, os.MkdirAll(filepath.Join(dir, name), 0o777))
	}
	if err != nil {
		return "", errors.Join(err, os.RemoveAll(dir))
	}
	return dir, nil
}

// collectOutputs lists in r the outputs that a job has written in its folder. A missing output fails the job.
func collectOutputs(job *Job, r *Result) error {
	names := append([]string(nil), job.Outputs...)
	for _, folder := range job.Folders {
		if err := fs.WalkDir(os.DirFS(r.Folder), folder, func(name string, d fs.DirEntry, err error) error {
			if err == nil && !d.IsDir() {
				names = append(names, name)
			}
			return err
		}); err != nil {
			r.Failure = fmt.Sprintf("its folder of outputs cannot be read: %v", err)
			return nil
		}
	}
	for _, name := range names {
		path := filepath.Join(r.Folder, name)
		info, err := os.Lstat(path)
		if err != nil || !info.Mode().IsRegular() {
			r.Failure = fmt.Sprintf("it exited with status 0, but left no regular file %q", name)
			return nil
		}
		digest, err := Digest(path)
		if err != nil {
			return err
		}
		r.Outputs = append(r.Outputs, Output{Name: name, Digest: digest, Executable: isExecutable(info)})
	}
	return nil
}
