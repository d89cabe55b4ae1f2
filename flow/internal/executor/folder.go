package executor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// NewFolder returns an empty folder in l.ScratchDir.
func (l *Local) NewFolder() (string, error) {
	if dir := l.spares.take(); dir != "" {
		return dir, nil
	}
	dir, err := os.MkdirTemp(l.ScratchDir, "")
	if !errors.Is(err, fs.ErrNotExist) {
		return dir, err
	} else if err := os.MkdirAll(l.ScratchDir, 0o777); err != nil {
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
	err = linkInputs(job, dir)
	for _, name := range job.Outputs {
		err = errors.Join(err, makeParent(dir, name))
	}
	for _, name := range slices.Concat(job.InFolders, job.Folders, job.Trees) {
		err = errors.Join(err, os.MkdirAll(filepath.Join(dir, name), 0o777))
	}
	if err != nil {
		return "", errors.Join(err, os.RemoveAll(dir))
	}
	return dir, nil
}

// linkInputs makes a symbolic link in dir to each of the job's inputs.
func linkInputs(job *Job, dir string) (err error) {
	for _, in := range job.Inputs {
		err = errors.Join(err, makeParent(dir, in.Name), os.Symlink(in.Path, filepath.Join(dir, in.Name)))
	}
	return err
}

// makeParent makes the folder that a name in dir is in.
func makeParent(dir, name string) error {
	if parent := filepath.Dir(name); parent != "." {
		return os.MkdirAll(filepath.Join(dir, parent), 0o777)
	}
	return nil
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
	for _, name := range job.Trees {
		digest, err := collectTree(r.Folder, name)
		if err != nil {
			r.Failure = fmt.Sprintf("it exited with status 0, but its folder %q cannot be an output: %v", name, err)
			return nil
		}
		r.Outputs = append(r.Outputs, Output{Name: name, Digest: digest, Tree: true})
	}
	return nil
}

// collectTree makes an output tree in dir ready to be moved, and returns its digest.
func collectTree(dir, name string) (string, error) {
	root := filepath.Join(dir, name)
	info, err := os.Lstat(root)
	if err != nil || !info.IsDir() {
		return "", errors.New("it has been removed, or is no longer a folder")
	}
	_ = os.Chmod(root, info.Mode()|0o700) // a folder that is not writable cannot be moved
	if err := detachTree(root, dir); err != nil {
		return "", err
	}
	return DigestTree(root, Digest)
}
