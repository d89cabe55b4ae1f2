package executor

import (
	"context"
	"sync/atomic"
)

// A KnownFile is a file or a tree whose digest was known at some time, and can be checked cheaply for changes
// since. It is safe for concurrent use.
type KnownFile struct {
	Path, Digest string
	Tree         bool
	stamp        atomic.Pointer[Stamp] // a settled stamp at which the file had Digest, or nil
	size         atomic.Pointer[int64] // nil until a stamp has been taken
	checks       sharedChecks
}

// NewKnownFile returns the file at path, with the digest that the given function computes for it.
func NewKnownFile(path string, digest func(path string) (string, error)) (*KnownFile, error) {
	return (&KnownFile{Path: path}).read(digest)
}

// NewKnownTree is [NewKnownFile] for a tree. digestFile is as for [DigestTree].
func NewKnownTree(path string, digestFile func(path string) (string, error)) (*KnownFile, error) {
	return (&KnownFile{Path: path, Tree: true}).read(digestFile)
}

// read fills in the digest, and returns f.
func (f *KnownFile) read(digestFile func(path string) (string, error)) (*KnownFile, error) {
	stamp, err := f.currentStamp()
	if err != nil {
		return nil, err
	}
	if stamp.Settled() {
		f.stamp.Store(&stamp)
	}
	if f.Tree {
		f.Digest, err = DigestTree(f.Path, digestFile)
	} else {
		f.Digest, err = digestFile(f.Path)
	}
	return f, err
}

func (f *KnownFile) currentStamp() (Stamp, error) {
	stampOf := StampOf
	if f.Tree {
		stampOf = TreeStamp
	}
	stamp, err := stampOf(f.Path)
	f.size.Store(new(stamp.Size))
	return stamp, err
}

// Size returns the bytes that the file or tree had when it was last looked at, or zero if it could not be read.
func (f *KnownFile) Size() int64 {
	if f.size.Load() == nil {
		_, _ = f.currentStamp()
	}
	return *f.size.Load()
}

// WrittenFile returns a KnownFile for a file that the caller has just written, and that nobody else is using
// yet. For a large file it waits until the stamp has settled, which is quicker than reading the file again
// later.
func WrittenFile(ctx context.Context, path, digest string) *KnownFile {
	return (&KnownFile{Path: path, Digest: digest}).settleIfLarge(ctx)
}

// WrittenTree is [WrittenFile] for a tree.
func WrittenTree(ctx context.Context, path, digest string) *KnownFile {
	return (&KnownFile{Path: path, Digest: digest, Tree: true}).settleIfLarge(ctx)
}

// largeSize is the size from which it is quicker to wait until a new file's stamp has settled than to read it again.
const largeSize = 16 << 20

// IsLarge reports whether [WrittenFile] would spare a second reading of the file.
func (c Content) IsLarge() bool { return c.Size >= largeSize }

func (f *KnownFile) settleIfLarge(ctx context.Context) *KnownFile {
	if stamp, err := f.currentStamp(); err == nil && stamp.Size >= largeSize && stamp.Settle(ctx) == nil {
		f.stamp.Store(&stamp)
	}
	return f
}

// Unchanged reports whether the file still has its digest. It reads the file only if the stamp cannot prove
// that.
func (f *KnownFile) Unchanged() bool {
	if stamp, err := f.currentStamp(); err != nil {
		return false
	} else if seen := f.stamp.Load(); seen != nil && *seen == stamp {
		return true
	}
	now, err := (&KnownFile{Path: f.Path, Tree: f.Tree}).read(Digest)
	if err != nil || now.Digest != f.Digest {
		return false
	}
	f.stamp.Store(now.stamp.Load())
	return true
}
