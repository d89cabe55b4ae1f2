package blob

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/tarai/tarai/internal/shared/blobstore"
)

// This file changes an object's head exactly once, over a store whose replies can be lost.
//
// A swap that reports a conflict may still have happened, if the reply to its first try was lost. Repeating
// that swap would undo later updates, and discarding its upload would corrupt the object. So after a
// conflict, the writer looks for its upload in the latest head. After any other failure of a swap, it leaves
// the upload in the store.
//
// By the time the writer looks, later updates may have dropped its upload from the head again. The writer can
// detect this, because an upload's chunks are always removed before the head forgets the upload. So if an
// upload is not in the head and still has its chunks, it never was in the head.

// create makes a new object with the content u. If an object already has that id, create discards u.
func create(ctx context.Context, h Handle, u upload) error {
	ctx, release := withGracePeriod(ctx)
	defer release()
	first := head{Origin: u.id}
	if u.size > 0 {
		first = first.nextVersion(u, []extent{{Len: u.size, Upload: u.id}})
	}
	for {
		if err := swapHead(ctx, h, 0, first); !errors.Is(err, blobstore.ErrConflict) {
			return err
		}
		existing, err := loadHeadEvenIfFreed(ctx, h)
		switch {
		case errors.Is(err, ErrNotFound): // it has been freed since, or the winning write is still in flight
		case err != nil:
			return err
		case existing.Freed:
			if err := erase(ctx, h, existing); err != nil {
				return err
			}
		case existing.Origin != u.id:
			discard(ctx, u)
			return nil
		default:
			return nil
		}
		if gone, err := isDropped(ctx, u); gone || err != nil {
			return err // if gone, our swap succeeded, and someone who knew the id has freed the object
		}
	}
}

// commit replaces the object's head with the result of change, exactly once. The new head must own u. change
// is called again after each conflict with another writer.
func commit(ctx context.Context, h Handle, u upload, change func(old head) (head, error)) error {
	graceCtx, release := withGracePeriod(ctx)
	defer release()
	var tried head // the head that the last swap tried to replace
	for {
		old, err := loadHead(graceCtx, h)
		if err != nil {
			freed := errors.Is(err, ErrNotFound)
			if freed || tried.version == 0 && !u.journaled {
				discard(ctx, u)
			}
			if freed && u.inherited {
				return nil
			}
			return err
		}
		if _, ours := old.Uploads[u.id]; ours {
			return nil
		}
		if u.inherited || tried.version != 0 && (old.Updates-tried.Updates > retainForUpdates || old.Origin != tried.Origin) {
			if gone, err := isDropped(graceCtx, u); gone || err != nil {
				return err
			}
		}
		next, err := change(old)
		if err == nil {
			err = cmp.Or(context.Cause(ctx), next.checkFragments(), dropExpired(ctx, old))
		}
		if err != nil {
			if old.version != tried.version && !u.journaled { // at the same version, the last swap could still take effect
				discard(ctx, u)
			}
			return err
		}
		if err := swapHead(graceCtx, h, old.version, next); !errors.Is(err, blobstore.ErrConflict) {
			return err
		}
		tried = old
	}
}

// isDropped reports whether u's chunks have been removed from the store.
func isDropped(ctx context.Context, u upload) (bool, error) {
	if u.size == 0 {
		return false, nil
	}
	_, err := blobstore.From(ctx).Chunk(ctx, u.id, (u.size-1)/chunkSize)
	if err != nil && !errors.Is(err, blobstore.ErrMissing) {
		return false, fmt.Errorf("blob: %w", err)
	}
	return err != nil, nil
}

// dropExpired removes the chunks of the uploads that the version after old will forget.
func dropExpired(ctx context.Context, old head) error {
	for id, u := range old.Uploads {
		if !old.expired(u) {
			continue
		}
		if err := blobstore.From(ctx).DropUpload(ctx, id); err != nil {
			return fmt.Errorf("blob: %w", err)
		}
	}
	return nil
}

// erase removes the data of an object that is marked as freed. It removes the head last, so that an
// interrupted erase can be repeated.
func erase(ctx context.Context, h Handle, freed head) error {
	store := blobstore.From(ctx)
	for id := range freed.Uploads {
		if err := store.DropUpload(ctx, id); err != nil {
			return fmt.Errorf("blob: %w", err)
		}
	}
	if err := store.DropHead(ctx, h.ID, freed.version); err != nil {
		return fmt.Errorf("blob: %w", err)
	}
	return nil
}
