package executor

import (
	"context"
	"sync/atomic"
)

// A KnownFile is a file whose digest was known at some time, and can be checked cheaply for changes since. It
// is safe for concurrent use.
type KnownFile struct {
	Path, Digest string
	stamp        atomic.Pointer[Stamp] // a settled stamp at which the file had Digest, or nil
}

// NewKnownFile returns the file at path, with the digest that the given function computes for it.
func NewKnownFile(path string, digest func(path string) (string, error)) (*KnownFile, error) {
	stamp, err := StampOf(path)
	if err != nil {
		return nil, err
	}
	f := &KnownFile{Path: path}
	if stamp.Settled() {
		f.stamp.Store(&stamp)
	}
	f.Digest, err = digest(path)
	return f, err
}

// WrittenFile returns a KnownFile for a file that the caller has just written, and that nobody else is using
// yet. For a large file it waits until the stamp has settled, which is quicker than reading the file again
// later.
func WrittenFile(ctx context.Context, path, digest string) *KnownFile {
	const large = 16 << 20
	f := &KnownFile{Path: path, Digest: digest}
	if stamp, err := StampOf(path); err == nil && stamp.Size >= large && stamp.Settle(ctx) == nil {
		f.stamp.Store(&stamp)
	}
	return f
}

// Unchanged reports whether the file still has its digest. It reads the file only if the stamp cannot prove
// that.
func (f *KnownFile) Unchanged() bool {
	if stamp, err := StampOf(f.Path); err != nil {
		return false
	} else if seen := f.stamp.Load(); seen != nil && *seen == stamp {
		return true
	}
	now, err := NewKnownFile(f.Path, Digest)
	if err != nil || now.Digest != f.Digest {
		return false
	}
	f.stamp.Store(now.stamp.Load())
	return true
}
