package blob

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/tarai/tarai/internal/shared/blobstore"
)

// A swap that reports a conflict may have happened all the same, if its first reply was lost. To
// repeat it would undo later updates, and to discard its upload would wreck the object. So after
// a conflict the writer looks for its upload in the latest head; and after any other failure of a
// swap it leaves the upload alone.
//
// By then the head may have dropped the upload again. But chunks are always removed before the
// head forgets them, so an upload that is not in the head and still has its chunks never was in it.

// create makes u the content of a new object, or discards it if there is one of that name.
func create(ctx context.Context, h Handle, u upload) error {
	ctx, release := linger(ctx)
	defer release()
	first := head{Origin: u.id}
	if u.size > 0 {
		first = first.with(u, []extent{{Len: u.size, Upload: u.id}})
	}
	for {
		if err := swap(ctx, h, 0, first); !errors.Is(err, blobstore.ErrConflict) {
			return err
		}
		existing, err := loadAny(ctx, h)
		switch {
		case errors.Is(err, ErrNotFound): // freed since, or the winner's write is still on its way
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
		if gone, err := dropped(ctx, u); gone || err != nil {
			return err // if gone, the object was made, and freed by another that knew its name
		}
	}
}

// commit replaces the head by what change makes of it, exactly once. The new head must own u.
func commit(ctx context.Context, h Handle, u upload, change func(old head) (head, error)) error {
	patient, release := linger(ctx)
	defer release()
	var tried head // what the last swap was meant to replace
	for {
		old, err := load(patient, h)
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
		if u.inherited || tried.version != 0 && (old.Updates-tried.Updates > keepFor || old.Origin != tried.Origin) {
			if gone, err := dropped(patient, u); gone || err != nil {
				return err
			}
		}
		next, err := change(old)
		if err == nil {
			err = cmp.Or(context.Cause(ctx), next.checkFragments(), dropExpired(ctx, old))
		}
		if err != nil {
			if old.version != tried.version && !u.journaled { // or the last swap could yet happen
				discard(ctx, u)
			}
			return err
		}
		if err := swap(patient, h, old.version, next); !errors.Is(err, blobstore.ErrConflict) {
			return err
		}
		tried = old
	}
}

func dropped(ctx context.Context, u upload) (bool, error) {
	if u.size == 0 {
		return false, nil
	}
	_, err := blobstore.From(ctx).Chunk(ctx, u.id, (u.size-1)/chunkSize)
	if err != nil && !errors.Is(err, blobstore.ErrMissing) {
		return false, fmt.Errorf("blob: %w", err)
	}
	return err != nil, nil
}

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

// erase removes what is left of a freed object. The head goes last, so that it can be repeated.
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
