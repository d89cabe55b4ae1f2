package steprecord

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/tarai/tarai/flow/internal/executor"
)

// Records store the stamps and digests that this file computes, so a change to either is a change of format.
// Unlike an app's folder, one that a stage names was not declared: what cannot be listed in it is skipped.

// StampOf returns the stamp of a regular file, or the combined stamp of a folder and all its files. Anything
// else counts as missing. info is the result of [os.Stat], which is nil after an error.
func StampOf(path string, info fs.FileInfo) (whole executor.Stamp, exists bool) {
	if info == nil || !info.Mode().IsRegular() && !info.IsDir() {
		return whole, false
	}
	whole, err := executor.StampOf(path)
	if err != nil || !info.IsDir() {
		return whole, err == nil
	}
	for _, member := range MembersOf(path) {
		if s, err := executor.StampOf(filepath.Join(path, member)); err == nil {
			whole = executor.Stamp{Size: whole.Size + s.Size, Modified: whole.Modified + s.Modified%1e12, Changed: max(whole.Changed, s.Changed), Inode: whole.Inode + s.Inode}
		}
	}
	return whole, true
}

// MembersOf returns the sorted paths of the files in a folder and its subfolders.
func MembersOf(folder string) (members []string) {
	_ = fs.WalkDir(os.DirFS(folder), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			members = append(members, path)
		}
		return nil
	})
	return members
}

// DigestOf returns the first half of the SHA-256 sum of a file, or of the names and contents of a folder's files.
// It returns "" if they cannot be read, or ctx ends.
func DigestOf(ctx context.Context, path string) string {
	sum := sha256.New()
	var err error
	if info, _ := os.Stat(path); info != nil && info.IsDir() {
		err = copyFolder(ctx, sum, path)
	} else {
		err = copyFile(ctx, sum, path)
	}
	if err != nil {
		return ""
	}
	return hex.EncodeToString(sum.Sum(nil)[:16])
}

func copyFolder(ctx context.Context, sum io.Writer, folder string) error {
	for _, member := range MembersOf(folder) {
		path := filepath.Join(folder, member)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			_, _ = fmt.Fprintf(sum, "%q %d", member, info.Size()) // a hash does not fail
			if err := copyFile(ctx, sum, path); err != nil {
				return err
			}
		}
	}
	return nil
}

func copyFile(ctx context.Context, sum io.Writer, path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	defer context.AfterFunc(ctx, func() { _ = f.Close() })()
	buffer := buffers.Get().(*[32 << 10]byte)
	defer buffers.Put(buffer)
	_, err = io.CopyBuffer(sum, struct{ io.Reader }{f}, buffer[:]) // hide File.WriteTo, which allocates a buffer
	return err
}

var buffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}
