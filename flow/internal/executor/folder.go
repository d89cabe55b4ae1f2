package executor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// NewFolder returns an empty folder in l.ScratchDir.
func (l *Local) NewFolder() (string, error) { return l.newFolder(nil) }

// newFolder is like NewFolder, but the folder may hold empty folders with the given names.
func (l *Local) newFolder(allowed []string) (string, error) {
	if dir := l.spares.take(allowed); dir != "" {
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

// fillFolder puts a job's inputs in its fresh folder, and makes the folders for its outputs.
func fillFolder(job *Job, dir string) (err error) {
	folders := newFolderMaker(dir)
	for _, name := range slices.Concat(job.InFolders, job.Folders, job.Trees, []string{job.WorkFolder, job.Subdir}) {
		err = errors.Join(err, folders.make(name))
	}
	for _, name := range slices.Concat(job.Outputs, []string{job.Stdout, job.Stderr}) {
		err = errors.Join(err, folders.make(path.Dir(name)))
	}
	for _, literal := range job.Literals {
		err = errors.Join(err, folders.make(path.Dir(literal.Name)),
			os.WriteFile(filepath.Join(dir, literal.Name), []byte(literal.Text), 0o666))
	}
	for _, in := range job.Inputs {
		if in.Writable {
			err = errors.Join(err, folders.make(path.Dir(in.Name)), copyInput(in, filepath.Join(dir, in.Name)))
		}
	}
	return errors.Join(err, linkInputs(job, folders))
}

// linkInputs makes a symbolic link to each of the job's inputs that is not writable.
func linkInputs(job *Job, folders folderMaker) (err error) {
	for _, in := range job.Inputs {
		if !in.Writable {
			err = errors.Join(err, folders.make(path.Dir(in.Name)),
				os.Symlink(in.Path, filepath.Join(folders.dir, in.Name)))
		}
	}
	return err
}

// copyInput makes a copy of an input that its owner may write.
func copyInput(in Input, to string) error {
	if in.Tree {
		return copyTree(in.Path, to, ownerMayWrite)
	}
	return copyFile(in.Path, to, ownerMayWrite)
}

// A folderMaker makes folders in a job's folder, with one system call for each.
type folderMaker struct {
	dir  string
	made map[string]bool
}

func newFolderMaker(dir string) folderMaker { return folderMaker{dir, map[string]bool{}} }

// make makes the folder with a name, which may be empty, and its parents.
func (m folderMaker) make(name string) error {
	if name == "" || name == "." || name == "/" || m.made[name] {
		return nil
	} else if err := m.make(path.Dir(name)); err != nil {
		return err
	}
	m.made[name] = true
	if err := os.Mkdir(filepath.Join(m.dir, name), 0o777); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// collectOutputs lists in r the outputs that a job has written in its folder. A missing output fails the job.
func collectOutputs(job *Job, paths folderPaths, r *Result) error {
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
			r.Failure = fmt.Sprintf("it exited with status %d, but left no regular file %q", r.ExitStatus, name)
			return nil
		}
		digest, err := Digest(path)
		if err != nil {
			return err
		}
		r.Outputs = append(r.Outputs, Output{Name: name, Digest: digest, Executable: isExecutable(info)})
	}
	refuse := func(name string, err error) {
		r.Failure = fmt.Sprintf("it exited with status %d, but its folder %q cannot be an output: %v", r.ExitStatus,
			name, err)
	}
	for _, name := range job.Trees {
		digest, err := collectTree(r.Folder, name)
		if err != nil {
			refuse(name, err)
			return nil
		}
		r.Outputs = append(r.Outputs, Output{Name: name, Digest: digest, Tree: true})
	}
	if job.WorkFolder != "" {
		if out, err := collectWorkFolder(job, paths, r.ExitStatus); err != nil {
			refuse(job.WorkFolder, err)
		} else {
			r.Outputs = append(r.Outputs, out)
		}
	}
	return nil
}

var errNoLongerAFolder = errors.New("it has been removed, or is no longer a folder")

// collectTree makes an output tree in dir ready to be moved, and returns its digest.
func collectTree(dir, name string) (string, error) {
	root := filepath.Join(dir, name)
	if err := openUp(root); err != nil {
		return "", err
	} else if err := detachTree(root, dir); err != nil {
		return "", err
	}
	return DigestTree(root, Digest)
}
