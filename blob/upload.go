package blob

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tarai/tarai/internal/shared/blobstore"
)

const (
	chunkSize   = 256 << 10
	inFlight    = 4               // how many chunks one transfer sends or fetches at once
	gracePeriod = 5 * time.Second // how long clean-up may continue after the context has ended
)

// An upload is an immutable sequence of bytes in the store, in chunks numbered from 0.
type upload struct {
	id   string
	size int64

	journaled bool // a retry may apply it, so it must stay in the store after a failure
	inherited bool // it is from an earlier attempt, which may have applied it
}

// newUpload returns an empty upload. Its id comes from run if run is not nil and reserves one, and is
// otherwise random.
func newUpload(ctx context.Context, run blobstore.RunStore) (u upload, err error) {
	if run != nil {
		u.id, err = run.Reserve(ctx)
	}
	if u.id == "" {
		var id [16]byte
		_, _ = rand.Read(id[:]) // never fails
		u.id = hex.EncodeToString(id[:])
	}
	return u, err
}

// uploadFrom stores the data from r as a new upload, and fails if there are more than limit bytes. If it
// fails, it removes the chunks that it stored.
func uploadFrom(ctx context.Context, run blobstore.RunStore, r io.Reader, limit int64) (upload, error) {
	u, err := newUpload(ctx, run)
	if err != nil {
		return upload{}, fmt.Errorf("blob: %w", err)
	}

	// Let chunks that are in flight finish after ctx ends. An abandoned chunk could reach the store after the
	// others had been removed.
	graceCtx, release := withGracePeriod(ctx)
	defer release()
	puts, failed := errgroup.WithContext(ctx)
	puts.SetLimit(inFlight)
	var readErr error
	for index := int64(0); readErr == nil && failed.Err() == nil; index++ {
		var chunk bytes.Buffer
		if index > 0 { // the first buffer grows as needed, since many objects are small
			chunk.Grow(chunkSize + bytes.MinRead)
		}
		var n int64
		n, readErr = io.CopyN(&chunk, r, chunkSize)
		if n > limit-u.size {
			readErr = errors.New("they would end beyond the largest offset")
		} else if n > 0 {
			u.size += n
			puts.Go(func() error {
				if failed.Err() != nil {
					return nil // the cause is reported below
				}
				return blobstore.From(ctx).PutChunk(graceCtx, u.id, index, chunk.Bytes())
			})
		}
	}
	err = puts.Wait()
	switch {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case err != nil:
		err = fmt.Errorf("blob: storing the data: %w", err)
	case readErr != io.EOF: //nolint:errorlint // an error that wraps io.EOF is not a clean end
		err = fmt.Errorf("blob: reading the data: %w", readErr)
	default:
		return u, nil
	}
	discard(ctx, u)
	return upload{}, err
}

// discard removes an upload that no head will refer to. If the store is unreachable, the space is lost.
func discard(ctx context.Context, u upload) {
	if u.size > 0 {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), gracePeriod)
		defer cancel()
		_ = blobstore.From(ctx).DropUpload(ctx, u.id)
	}
}

// withGracePeriod returns a context that ends gracePeriod after ctx does. It is for requests whose outcome
// the caller needs to know.
func withGracePeriod(ctx context.Context) (_ context.Context, release func()) {
	graceCtx, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		select {
		case <-time.After(gracePeriod):
			cancel(context.Cause(ctx))
		case <-graceCtx.Done():
		}
	})
	return graceCtx, func() {
		stop()
		cancel(nil)
	}
}
