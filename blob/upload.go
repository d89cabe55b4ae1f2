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
	chunkSize = 256 << 10
	inFlight  = 4               // chunks, for each transfer
	grace     = 5 * time.Second // for tidying up after the context has ended
)

// An upload is a run of bytes in the store, in chunks numbered from 0.
type upload struct {
	id   string
	size int64

	journaled bool // a retry may apply it, so a failure must leave it in the store
	inherited bool // an earlier attempt may have applied it
}

// newUpload returns an empty upload, whose id is reserved by run unless that is nil.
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

// send stores what r yields, up to limit bytes. If it fails it removes what it stored.
func send(ctx context.Context, run blobstore.RunStore, r io.Reader, limit int64) (upload, error) {
	u, err := newUpload(ctx, run)
	if err != nil {
		return upload{}, fmt.Errorf("blob: %w", err)
	}

	// A chunk that was abandoned on its way could arrive after the others were removed.
	patient, release := linger(ctx)
	defer release()
	puts, failed := errgroup.WithContext(ctx)
	puts.SetLimit(inFlight)
	var readErr error
	for index := int64(0); readErr == nil && failed.Err() == nil; index++ {
		var chunk bytes.Buffer
		if index > 0 { // the first grows by need, since many objects are small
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
					return nil // and the reason is reported below
				}
				return blobstore.From(ctx).PutChunk(patient, u.id, index, chunk.Bytes())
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

// discard removes an upload that no head will name. If the store is down, the space is lost.
func discard(ctx context.Context, u upload) {
	if u.size > 0 {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
		defer cancel()
		_ = blobstore.From(ctx).DropUpload(ctx, u.id)
	}
}

// linger returns a context that ends a little after ctx, for requests whose outcome must be known.
func linger(ctx context.Context) (_ context.Context, release func()) {
	patient, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		select {
		case <-time.After(grace):
			cancel(context.Cause(ctx))
		case <-patient.Done():
		}
	})
	return patient, func() {
		stop()
		cancel(nil)
	}
}
