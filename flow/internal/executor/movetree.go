package executor

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/tarai/tarai/internal/shared/durable"
)

// MoveTree syncs a job's output tree and moves it, replacing whatever is at the destination. If that is on
// another file system, MoveTree copies the tree and leaves the original. The new name survives a crash only
// after durable.SyncDir has been called on its folder.
//
// A crash leaves the old tree at the destination, or the new one, or nothing, but never a part of either. The
// next move to that destination removes what the crash left beside it.
func MoveTree(from, to string) error { return moveTree(from, to, os.Rename) }

func moveTree(from, to string, rename func(from, to string) error) error {
	dir, name := filepath.Split(filepath.Clean(to))
	beside := dir + ".tarai-" + Key(name) // short enough to fit, and the same each time
	draft, old := beside+".new", beside+".old"
	err := cmp.Or(RemoveFolder(draft), RemoveFolder(old))
	// Systems differ in how they report a move to another file system. Any other cause makes the copy fail too.
	if err == nil && rename(from, draft) != nil {
		err = copyTree(from, draft, 0)
	}
	if err == nil {
		err = syncTree(draft)
	}
	if err == nil {
		if err = rename(to, old); errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
	}
	if err == nil {
		if err = rename(draft, to); err == nil {
			_ = RemoveFolder(old) // the move has succeeded, and the next one tries again
			return nil
		}
		_ = rename(old, to) // there may be no old tree
	}
	return errors.Join(err, RemoveFolder(draft))
}

// syncTree writes a tree to disk. It syncs several files at once, so that they share the file system's commits.
func syncTree(root string) error {
	var g errgroup.Group
	g.SetLimit(8)
	err := filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
		if err == nil && (d.IsDir() || d.Type().IsRegular()) {
			g.Go(func() error { return durable.SyncWritten(path) })
		}
		return err
	})
	return cmp.Or(g.Wait(), err)
}

// copyTree copies a tree to a new folder. Its files get the permissions of the originals, and the extra ones.
func copyTree(from, to string, extra fs.FileMode) error {
	entries, err := listTree(from)
	if err != nil {
		return err
	} else if err := os.Mkdir(to, 0o777); err != nil {
		return err
	}
	for _, e := range entries {
		switch path := filepath.Join(to, e.name); {
		case e.info.IsDir():
			err = os.Mkdir(path, 0o777)
		case e.target != "":
			err = os.Symlink(filepath.FromSlash(e.target), path)
		default:
			err = copyFile(e.path, path, extra)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

const ownerMayWrite fs.FileMode = 0o200

// CopyFile copies a file to a new one with the same permissions, as far as the umask allows.
func CopyFile(from, to string) error { return copyFile(from, to, 0) }

func copyFile(from, to string, extra fs.FileMode) error {
	original, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = original.Close() }()
	info, err := original.Stat()
	if err != nil {
		return err
	}
	f, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm()|extra)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, original)
	return errors.Join(err, f.Close())
}

// detachTree makes a tree that a command has written independent of where it is, by replacing each link that
// leads out of it with a copy. The copies are drafted in the folder scratch, on the same file system.
func detachTree(root, scratch string) error {
	entries, err := listTree(root)
	if err != nil {
		return err
	}
	for _, e := range entries {
		// A link inside a folder that was copied earlier in this loop has been replaced already.
		if !e.followed || !isLink(e.path) {
			continue
		}
		draft := filepath.Join(scratch, ".tarai-"+Key(e.path))
		if e.info.IsDir() {
			err = copyTree(e.path, draft, 0)
		} else {
			err = CopyFile(e.path, draft)
		}
		if err != nil {
			return err
		} else if err := cmp.Or(os.Remove(e.path), os.Rename(draft, e.path)); err != nil {
			return err
		}
	}
	return nil
}

func isLink(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode()&fs.ModeSymlink != 0
}
