package blobstore

import "context"

// A Digest is the SHA-256 of an object's content, or of an update.
type Digest = [32]byte

// A RunStore is a store that is used within a run on a cluster. It tracks what the run writes. When the run
// is removed, each reserved upload that nobody kept is removed too, with the object of the same id.
type RunStore interface {
	Store
	// Reserve returns the id to use for a new upload, or "" if the caller may choose any id.
	Reserve(ctx context.Context) (string, error)
	// Adopt must be called before creating an object whose id comes from a namer.
	Adopt(ctx context.Context, id string) error
	// FreeingUpdated must be called before removing an object that has been updated since it was created.
	FreeingUpdated(ctx context.Context, id string) error
}

// A Journal is the store of one attempt at a unit of work. It knows what earlier attempts at the unit wrote,
// so that a write takes effect once even if a retry repeats it. It is unrelated to the journal of a workflow.
type Journal interface {
	RunStore
	// ForRun returns a store whose objects last only as long as the run.
	ForRun() RunStore
	// IsRetry reports whether there was an earlier attempt.
	IsRetry() bool

	// Recall looks for an object with this content that an earlier attempt created and passed to another
	// unit. It returns the object's id, or "" if there is none. If recreate is true, that object has been
	// freed, and the caller must create it again under the same id.
	Recall(ctx context.Context, content Digest) (id string, recreate bool, err error)
	// Created must be called after creating an object for which Recall returned "".
	Created(id string, content Digest)

	// Updating must be called before an update, and returns the id of the upload to apply. That is an earlier
	// attempt's upload if that attempt made the same update, and otherwise the given one.
	Updating(ctx context.Context, id string, update Digest, upload string) (string, error)
	// Compacting must be called before replacing an object's uploads with the given one.
	Compacting(ctx context.Context, id, upload string) error

	// DeferFree reports whether the store will free the object later, when no retry can need it. If so, the
	// caller must not free the object itself.
	DeferFree(ctx context.Context, id string, size int64, updated bool) bool
	// HasFreed reports whether DeferFree has returned true for the object.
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
