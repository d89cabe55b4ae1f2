package blobstore

import "context"

// A Digest is the SHA-256 of an object's content, or of an update.
type Digest = [32]byte

// A RunStore is a store that is used within a run on a cluster. When the run is removed, so is
// every upload that it reserved and nobody kept, and the object of the same id.
type RunStore interface {
	Store
	// Reserve returns the id for a new upload, or "" if any will do.
	Reserve(ctx context.Context) (string, error)
	// Adopt precedes the creation of an object whose id comes from a namer.
	Adopt(ctx context.Context, id string) error
	// FreeingUpdated precedes the removal of an object that no longer has its first content.
	FreeingUpdated(ctx context.Context, id string) error
}

// A Journal is the store of one attempt at a unit. It knows what earlier attempts wrote, so that a
// retry's writes count once.
type Journal interface {
	RunStore
	// ForRun returns a store whose objects last only as long as the run.
	ForRun() RunStore
	// IsRetry reports whether there was an earlier attempt.
	IsRetry() bool

	// Recall returns the id of the object that an earlier attempt made of this content and passed on,
	// or "". With recreate, that object has been freed, and is to be made again.
	Recall(ctx context.Context, content Digest) (id string, recreate bool, err error)
	// Created follows the creation of any other object.
	Created(id string, content Digest)

	// Updating precedes an update, and returns the upload to apply: an earlier attempt's if that made
	// the same update, and otherwise the given one.
	Updating(ctx context.Context, id string, update Digest, upload string) (string, error)
	// Compacting precedes the replacement of an object's uploads by this one.
	Compacting(ctx context.Context, id, upload string) error

	// DeferFree reports whether the object is to stay for as long as a retry may need it.
	// If so, HasFreed is true of it from then on.
	DeferFree(ctx context.Context, id string, size int64, updated bool) bool
	HasFreed(id string) bool
}

// ForRun returns a context under which new objects are removed with the run that ctx belongs to, if
// nobody has freed them by then. Outside a run it returns ctx.
func ForRun(ctx context.Context) context.Context {
	if j, ok := From(ctx).(Journal); ok {
		return With(ctx, j.ForRun())
	}
	return ctx
}
