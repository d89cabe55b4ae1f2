// Package blob passes big data by handle, after Argonne's DMEM and MPIL: a unit of work carries a
// small [Handle], and whoever needs the bytes fetches them, or only a part.
//
// Objects live in the store that the context carries, which package cluster provides, or else in
// this process's memory, so that one program works both ways. They last until [Free], except
// that those of a handler that died before it passed them on go with its run.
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
	// ErrNotFound means that the object was freed or is in another store, or that the handle is not one.
	ErrNotFound = errors.New("blob: no such object")
	// ErrChanged means that the version a [Reader] began with is gone, after several updates.
	ErrChanged = errors.New("blob: the object changed while it was being read")
)

// A Handle names an object, through all its updates. The zero Handle names none.
type Handle struct {
	// ID is 32 lowercase hex digits.
	ID string
}

// Put stores what r yields, until io.EOF, as a new object.
func Put(ctx context.Context, r io.Reader) (Handle, error) {
	namer, j, hash := blobstore.Namer(ctx), journalOf(ctx), sha256.New()
	if namer != nil || j != nil {
		r = io.TeeReader(r, hash)
	}
	run, _ := blobstore.From(ctx).(blobstore.RunStore)
	if namer != nil && j != nil { // whoever knows its name may use it, whatever becomes of this attempt
		run = nil
	}
	u, err := send(ctx, run, r, math.MaxInt64)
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

// checkName accepts an id from a namer, and tells run of it unless that is nil.
func checkName(ctx context.Context, run blobstore.RunStore, h Handle) error {
	if !blobstore.ValidID(h.ID) {
		return fmt.Errorf("blob: a new object cannot be named %q", h.ID)
	}
	if run == nil {
		return nil
	}
	return run.Adopt(ctx, h.ID)
}

// Get returns a reader of the object as it is now. It fetches data only as they are read, for as
// long as ctx lasts, and needs no closing.
func Get(ctx context.Context, h Handle) (*Reader, error) {
	head, err := load(ctx, h)
	if freedEarlier(journalOf(ctx), h, err) {
		return nil, fmt.Errorf("%w, which may have been freed before this seed was resumed or this handler retried", err)
	} else if err != nil {
		return nil, err
	}
	return &Reader{ctx: ctx, handle: h, head: head}, nil
}

// GetPart returns n bytes from offset off, or fewer if the object ends first. It fetches only the
// chunks of 256 KiB that they lie in, and never returns [ErrChanged].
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

// Update writes what r yields at offset off, all at once or not at all. It may extend the object,
// and a gap before off then reads as zeros. Concurrent updates take effect in some order.
func Update(ctx context.Context, h Handle, off int64, r io.Reader) error {
	if off < 0 {
		return fmt.Errorf("blob: an update at the negative offset %d", off)
	}
	j, hash := journalOf(ctx), sha256.New()
	if _, err := load(ctx, h); err != nil && !freedEarlier(j, h, err) { // before a long upload
		return err
	}
	if j != nil {
		_, _ = fmt.Fprintln(hash, h.ID, off)
		r = io.TeeReader(r, hash)
	}
	u, err := send(ctx, j, r, math.MaxInt64-off)
	switch {
	case err != nil || u.size == 0:
		return err
	case j != nil:
		return updateOnce(ctx, j, h, off, u, blobstore.Digest(hash.Sum(nil)))
	}
	return apply(ctx, h, off, u)
}

// apply writes u over the object at off.
func apply(ctx context.Context, h Handle, off int64, u upload) error {
	var compactNext bool
	err := commit(ctx, h, u, func(old head) (head, error) {
		next := old.with(u, overlay(old.Extents, extent{At: off, Len: u.size, Upload: u.id}))
		// Of many writers, only the one that tips it over compacts, and a few more in case it fails.
		compactNext = next.wasteful() && (!old.wasteful() || next.Updates%compactEvery == 0)
		return next, nil
	})
	if err == nil && compactNext {
		_ = compact(ctx, h) // the update stands either way
	}
	return err
}

// Copy makes a new object with the present content of another. The bytes pass through this process.
func Copy(ctx context.Context, h Handle) (Handle, error) {
	return withReader(ctx, h, func(r *Reader) (Handle, error) { return Put(ctx, r) })
}

// Size returns the length of the object in bytes.
func Size(ctx context.Context, h Handle) (int64, error) {
	head, err := load(ctx, h)
	return head.size(), err
}

// Free removes the object. Any later use of the handle, Free included, returns [ErrNotFound].
// A Free that failed may be repeated, to release the rest of the space.
//
// On a cluster, an object that a retry may need stays for others until the handler has returned, or if the
// seed frees it, until the run ends.
func Free(ctx context.Context, h Handle) error {
	if j := journalOf(ctx); j != nil {
		return freeOnCommit(ctx, j, h)
	}
	return free(ctx, h)
}

func free(ctx context.Context, h Handle) error {
	for result := notFound(h); ; result = nil {
		old, err := loadAny(ctx, h)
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
		// Marked first, so that no update can add an upload that erase does not know of.
		err = swap(ctx, h, old.version, head{Freed: true, Uploads: old.Uploads})
		if err != nil && !errors.Is(err, blobstore.ErrConflict) {
			return err
		}
	}
}

// withReader calls use on the latest version, until one lasts long enough.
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
