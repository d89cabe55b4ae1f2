// Package blob passes large data by handle. A unit of work carries a small [Handle], and whoever needs the
// bytes fetches all or part of them. The model is that of Argonne's DMEM and MPIL.
//
// Objects live in the store that the context carries. Package cluster provides a store on a server. Without
// one, objects live in this process's memory, so the same program works with and without a cluster.
//
// An object lasts until [Free] is called. The exception is an object whose handler died before passing it on,
// which is removed with the run.
package blob

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/tarai/tarai/internal/shared/blobstore"
)

var (
	// ErrNotFound means that the object was freed, that it is in another store, or that the handle is
	// malformed.
	ErrNotFound = errors.New("blob: no such object")
	// ErrChanged means that the version that a [Reader] was reading has been removed, after several updates.
	ErrChanged = errors.New("blob: the object changed while it was being read")
)

// A Handle names an object, and stays valid when the object is updated. The zero Handle names no object.
type Handle struct {
	// ID is 32 lowercase hex digits.
	ID string
}

// Put reads r until io.EOF, and stores the data as a new object.
func Put(ctx context.Context, r io.Reader) (Handle, error) {
	namer, j, hash := blobstore.Namer(ctx), journalOf(ctx), sha256.New()
	if namer != nil || j != nil {
		r = io.TeeReader(r, hash)
	}
	run, _ := blobstore.From(ctx).(blobstore.RunStore)
	// Anyone who can compute the object's name may use it, so the object must stay even if this attempt
	// fails.
	if namer != nil && j != nil {
		run = nil
	}
	u, err := uploadFrom(ctx, run, r, math.MaxInt64)
	if err != nil {
		return Handle{}, err
	}
	h := Handle{ID: u.id}
	switch content := blobstore.Digest(hash.Sum(nil)); {
	case namer != nil:
		h.ID = namer(content)
		if err := checkName(ctx, run, h); err != nil {
			discard(ctx, u)
			return Handle{}, err
		}
	case j != nil:
		return createOnce(ctx, j, u, content)
	}
	if err := create(ctx, h, u); err != nil {
		return Handle{}, err
	}
	return h, nil
}

// checkName checks an id that a namer chose, and registers it with run unless run is nil.
func checkName(ctx context.Context, run blobstore.RunStore, h Handle) error {
	if !blobstore.ValidID(h.ID) {
		return fmt.Errorf("blob: a new object cannot be named %q", h.ID)
	}
	if run == nil {
		return nil
	}
	return run.Adopt(ctx, h.ID)
}

// Get returns a reader of the object's current version. The reader fetches data only as they are read, works
// until ctx ends, and does not need to be closed.
func Get(ctx context.Context, h Handle) (*Reader, error) {
	head, err := loadHead(ctx, h)
	if freedEarlier(journalOf(ctx), h, err) {
		return nil, fmt.Errorf("%w, which may have been freed before this seed was resumed or this handler retried", err)
	} else if err != nil {
		return nil, err
	}
	return &Reader{ctx: ctx, handle: h, head: head}, nil
}

// GetPart returns n bytes from offset off, or fewer if the object ends first. It fetches only the 256 KiB
// chunks that hold those bytes, and never returns [ErrChanged].
func GetPart(ctx context.Context, h Handle, off int64, n int) ([]byte, error) {
	if off < 0 || n < 0 {
		return nil, fmt.Errorf("blob: a part of %d bytes at offset %d: neither may be negative", n, off)
	}
	return withReader(ctx, h, func(r *Reader) ([]byte, error) {
		part := make([]byte, min(int64(n), max(r.Size()-off, 0)))
		if err := r.fill(part, off); err != nil {
			return nil, err
		}
		return part, nil
	})
}

// Update reads r until io.EOF, and writes the data at offset off, atomically. It may extend the object, and
// any gap before off then reads as zeros. Concurrent updates all take effect, in some order.
func Update(ctx context.Context, h Handle, off int64, r io.Reader) error {
	if off < 0 {
		return fmt.Errorf("blob: an update at the negative offset %d", off)
	}
	j, hash := journalOf(ctx), sha256.New()
	if _, err := loadHead(ctx, h); err != nil && !freedEarlier(j, h, err) { // fail early, before a long upload
		return err
	}
	if j != nil {
		_, _ = fmt.Fprintln(hash, h.ID, off)
		r = io.TeeReader(r, hash)
	}
	u, err := uploadFrom(ctx, j, r, math.MaxInt64-off)
	switch {
	case err != nil || u.size == 0:
		return err
	case j != nil:
		return updateOnce(ctx, j, h, off, u, blobstore.Digest(hash.Sum(nil)))
	}
	return apply(ctx, h, off, u)
}

// apply writes u over the object at off, and compacts the object if it has become wasteful.
func apply(ctx context.Context, h Handle, off int64, u upload) error {
	var compactNext bool
	err := commit(ctx, h, u, func(old head) (head, error) {
		next := old.nextVersion(u, overlay(old.Extents, extent{At: off, Len: u.size, Upload: u.id}))
		// Concurrent writers must not all compact. Only the one that makes the object wasteful does, and
		// after that every compactEvery-th, in case the first one failed.
		compactNext = next.wasteful() && (!old.wasteful() || next.Updates%compactEvery == 0)
		return next, nil
	})
	if err == nil && compactNext {
		_ = compact(ctx, h) // the update has succeeded even if this fails
	}
	return err
}

// Copy creates a new object with the current content of another. The bytes pass through this process.
func Copy(ctx context.Context, h Handle) (Handle, error) {
	return withReader(ctx, h, func(r *Reader) (Handle, error) { return Put(ctx, r) })
}

// Size returns the length of the object in bytes.
func Size(ctx context.Context, h Handle) (int64, error) {
	head, err := loadHead(ctx, h)
	return head.size(), err
}

// Free removes the object. Any later use of the handle, including a second Free, returns [ErrNotFound]. If
// Free fails, it may be called again to release the rest of the space.
//
// On a cluster, a retry may need the object. It then stays visible to other handlers until the handler that
// freed it has returned. If the seed frees such an object, it stays until the run ends.
func Free(ctx context.Context, h Handle) error {
	if j := journalOf(ctx); j != nil {
		return freeOnCommit(ctx, j, h)
	}
	return free(ctx, h)
}

// free removes an object immediately. It also finishes an earlier removal that was interrupted.
func free(ctx context.Context, h Handle) error {
	for result := notFound(h); ; result = nil {
		old, err := loadHeadEvenIfFreed(ctx, h)
		if errors.Is(err, ErrNotFound) {
			return result
		} else if err != nil {
			return err
		}
		if old.Freed {
			if err := erase(ctx, h, old); err != nil {
				return err
			}
			return result
		}
		if run, ok := blobstore.From(ctx).(blobstore.RunStore); ok && old.updated() {
			if err := run.FreeingUpdated(ctx, h.ID); err != nil {
				return fmt.Errorf("blob: %w", err)
			}
		}
		// Mark the head as freed before erasing, so that no update can add an upload that erase would miss.
		err = swapHead(ctx, h, old.version, head{Freed: true, Uploads: old.Uploads})
		if err != nil && !errors.Is(err, blobstore.ErrConflict) {
			return err
		}
	}
}

// withReader calls use with a reader of the latest version, and starts over whenever use returns ErrChanged.
func withReader[T any](ctx context.Context, h Handle, use func(*Reader) (T, error)) (result T, err error) {
	for {
		r, err := Get(ctx, h)
		if err != nil {
			return result, err
		}
		if result, err = use(r); !errors.Is(err, ErrChanged) {
			return result, err
		}
	}
}

func notFound(h Handle) error { return fmt.Errorf("%w: %.40q", ErrNotFound, h.ID) }
