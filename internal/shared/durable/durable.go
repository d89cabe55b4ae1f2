// Package durable writes and moves files so that a crash leaves either the old file or the whole new one.
package durable

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
)

// WriteFile atomically replaces the regular file at path with data. The new file has the permissions of the
// old one. If there was no old file, it has those that the umask allows.
func WriteFile(path string, data []byte) error {
	old, err := os.Lstat(path)
	if err == nil && !old.Mode().IsRegular() {
		return errors.New("it exists and is not a regular file")
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	dir, _ := filepath.Split(path)
	if err := replace(path, dir+".tarai-"+rand.Text(), old, func(draft *os.File) error {
		_, err := draft.Write(data)
		return err
	}); err != nil {
		return err
	}
	return SyncDir(dir + ".")
}

// Move syncs a file and renames it. If the destination is on another file system, Move copies the file and
// leaves the original. The new name survives a crash only after [SyncDir] has been called on its folder,
// which the caller can do once for many moves.
func Move(from, to string) error {
	info, err := os.Stat(from)
	if err == nil && info.Size() > 0 {
		err = syncFile(from)
	}
	if err != nil || os.Rename(from, to) == nil {
		return err
	}
	// Copy after any failure of the rename, because systems differ in how they report a cross-device move.
	// Any other cause makes the copy fail too. The temporary file's name is short, so that it always fits,
	// and repeatable, so that a retry removes what a killed copy left.
	dir, name := filepath.Split(to)
	draftPath := fmt.Sprintf("%s.tarai-%.16x", dir, sha256.Sum256([]byte(name)))
	_ = os.Remove(draftPath)
	return replace(to, draftPath, info, func(draft *os.File) error {
		original, err := os.Open(from)
		if err != nil {
			return err
		}
		_, err = io.Copy(draft, original)
		return errors.Join(err, original.Close())
	})
}

// replace creates a file at draftPath, has fill write it, syncs it, and renames it to path. If like is not
// nil, the file gets its permissions.
func replace(path, draftPath string, like fs.FileInfo, fill func(*os.File) error) error {
	perm := fs.FileMode(0o666)
	if like != nil {
		perm = like.Mode().Perm()
	}
	draft, err := os.OpenFile(draftPath, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	if like != nil {
		_ = draft.Chmod(perm) // undoes the umask; fails on file systems without permissions
	}
	// Windows cannot rename a file that is open.
	if err = errors.Join(fill(draft), draft.Sync(), draft.Close()); err == nil {
		err = os.Rename(draftPath, path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(draftPath))
	}
	return nil
}

// MkdirAll makes a folder and its missing parents, and syncs the folders that gained an entry.
func MkdirAll(dir string) error {
	if info, err := os.Stat(dir); err == nil && info.IsDir() {
		return nil
	}
	parent := filepath.Dir(dir)
	if parent != dir {
		if err := MkdirAll(parent); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	return SyncDir(parent)
}

// SyncDir writes a folder's entries to disk. It does nothing where that cannot be done:
// on Windows, on some network file systems, and in a folder that may not be read.
func SyncDir(dir string) error { return syncIfPossible(dir) }

// SyncWritten syncs a file that another program has written. Like [SyncDir], it does nothing where that is
// impossible.
func SyncWritten(path string) error { return syncIfPossible(path) }

func syncIfPossible(path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	err := syncFile(path)
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL) || errors.Is(err, fs.ErrPermission) {
		return nil
	}
	return err
}

func syncFile(path string) error {
	flag := os.O_RDONLY
	if runtime.GOOS == "windows" {
		flag = os.O_WRONLY // FlushFileBuffers needs write access
	}
	f, err := os.OpenFile(path, flag, 0)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}
