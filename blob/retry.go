package blob

import (
	"context"
	"errors"
	"fmt"

	"github.com/tarai/tarai/internal/shared/blobstore"
)

// A handler on a cluster may be retried. Its store is therefore a blobstore.Journal, which knows what earlier
// attempts wrote. The functions in this file use the journal to make each write take effect once.

// journalOf returns the context's journal, or nil.
func journalOf(ctx context.Context) blobstore.Journal {
	j, _ := blobstore.From(ctx).(blobstore.Journal)
	return j
}

// createOnce makes a new object from u, unless an earlier attempt made one with the same content and passed
// it on.
func createOnce(ctx context.Context, j blobstore.Journal, u upload, content blobstore.Digest) (Handle, error) {
	id, recreate, err := j.Recall(ctx, content)
	switch {
	case err != nil:
		discard(ctx, u)
		return Handle{}, fmt.Errorf("blob: %w", err)
	case recreate:
		err = create(ctx, Handle{ID: id}, u)
	case id != "":
		discard(ctx, u)
	default:
		id = u.id
		if err = create(ctx, Handle{ID: id}, u); err == nil {
			j.Created(id, content)
		}
	}
	if err != nil {
		return Handle{}, err
	}
	return Handle{ID: id}, nil
}

// updateOnce applies u. If an earlier attempt made the same update, updateOnce discards u, and applies that
// attempt's upload unless it has already taken effect.
func updateOnce(ctx context.Context, j blobstore.Journal, h Handle, off int64, u upload, update blobstore.Digest) error {
	id, err := j.Updating(ctx, h.ID, update, u.id)
	if err != nil {
		return fmt.Errorf("blob: %w", err)
	}
	if id != u.id {
		discard(ctx, u)
	}
	// Once the journal has the update, a cancellation must not leave it half done.
	ctx, release := withGracePeriod(ctx)
	defer release()
	return apply(ctx, h, off, upload{id: id, size: u.size, journaled: true, inherited: id != u.id})
}

// freeOnCommit is Free within an attempt. The journal may postpone the removal until no retry can need the
// object.
func freeOnCommit(ctx context.Context, j blobstore.Journal, h Handle) error {
	if j.HasFreed(h.ID) {
		return notFound(h)
	}
	if head, err := loadHead(ctx, h); err == nil && j.DeferFree(ctx, h.ID, head.size(), head.updated()) {
		return nil
	} else if err != nil && !errors.Is(err, ErrNotFound) {
		return err
	}
	if err := free(ctx, h); !freedEarlier(j, h, err) {
		return err
	}
	return nil
}

// freedEarlier reports whether err is an ErrNotFound that an earlier attempt, or a unit that it put, may have
// caused by freeing the object.
func freedEarlier(j blobstore.Journal, h Handle, err error) bool {
	return j != nil && j.IsRetry() && errors.Is(err, ErrNotFound) && blobstore.ValidID(h.ID) && !j.HasFreed(h.ID)
}
