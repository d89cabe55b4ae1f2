// Package blob passes big data by handle, after Argonne's DMEM and MPIL: a unit of work carries a
// small [Handle], and whoever needs the bytes fetches them, or only a part.
//
// Objects live in the store that the context carries, which package cluster provides, or else in
// this process's memory, so that one program works both ways. They last until [Free].
package blob

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/tarai/tarai/internal/blobstore"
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
	namer, hash := blobstore.Namer(ctx), sha256.New()
	if namer != nil {
		r = io.TeeReader(r, hash)
	}
	u, err := send(ctx, r, math.MaxInt64)
	if err != nil {
		return Handle{}, err
	}
	h := Handle{ID: u.id}
	if namer != nil {
		if h.ID = namer([sha256.Size]byte(hash.Sum(nil))); !blobstore.ValidID(h.ID) {
			discard(ctx, u)
			return Handle{}, fmt.Errorf("blob: a new object cannot be named %q", h.ID)
		}
	}
	if err := create(ctx, h, u); err != nil {
		return Handle{}, err
	}
	return h, nil
}

// Get returns a reader of the object as it is now. It fetches data only as they are read, for as
// long as ctx lasts, and needs no closing.
func Get(ctx context.Context, h Handle) (*Reader, error) {
	head, err := load(ctx, h)
	if err != nil {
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
	if _, err := load(ctx, h); err != nil { // before a long upload
		return err
	}
	u, err := send(ctx, r, math.MaxInt64-off)
	if err != nil || u.size == 0 {
		return err
	}
	var compactNext bool
	err = commit(ctx, h, u, func(old head) (head, error) {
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
func Free(ctx context.Context, h Handle) error {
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
