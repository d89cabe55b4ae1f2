// Package blobstore defines the storage on which package blob is built, and how a context carries it.
//
// A [Store] knows nothing of objects. It holds two kinds of data:
//
//   - An upload is a sequence of numbered chunks, which are written once and never changed.
//   - A head is a small record under an object's id, which is replaced by compare-and-swap.
//
// [Memory] is the store of a single process, and package cluster provides one on a server. Within a run on a
// cluster, the store is also a [RunStore], and within a seed or handler it is a [Journal].
package blobstore

import (
	"context"
	"errors"
	"strings"
)

// Every store returns these errors, as the methods of [Store] describe.
var (
	ErrMissing  = errors.New("not in the store")
	ErrConflict = errors.New("the record is at another version")
	ErrBadID    = errors.New("malformed id")
)

// A Store holds uploads and heads. It is safe for concurrent use. It returns ErrBadID for an object or upload
// id that fails [ValidID]. Neither the store nor its caller may modify a slice that one has passed to the
// other.
type Store interface {
	// PutChunk stores a chunk of an upload.
	PutChunk(ctx context.Context, upload string, index int64, data []byte) error
	// Chunk returns what PutChunk stored, or ErrMissing.
	Chunk(ctx context.Context, upload string, index int64) ([]byte, error)
	// DropUpload removes an upload's chunks, if it has any.
	DropUpload(ctx context.Context, upload string) error

	// Head returns an object's latest record and its version, or ErrMissing. Versions are positive and never
	// reused.
	Head(ctx context.Context, id string) (record []byte, version uint64, err error)
	// SwapHead stores the record if the current record has the given version, and otherwise returns
	// ErrConflict. Version 0 means that there is no record. An error does not prove that the swap did not
	// happen: a store that repeats its request after a lost reply conflicts with itself.
	SwapHead(ctx context.Context, id string, version uint64, record []byte) error
	// DropHead removes the record, unless it is newer than version.
	DropHead(ctx context.Context, id string, version uint64) error
}

// ValidID reports whether id is 32 lowercase hex digits. Such an id is safe to use in any subject or pattern.
func ValidID(id string) bool {
	return len(id) == 32 && strings.Trim(id, "0123456789abcdef") == ""
}

type (
	storeKey struct{}
	namerKey struct{}
)

// processStore is the store of contexts that carry no other.
var processStore = NewMemory()

// With returns a context that carries the store.
func With(ctx context.Context, s Store) context.Context {
	return context.WithValue(ctx, storeKey{}, s)
}

// From returns the store that ctx carries, or else the one in this process's memory.
func From(ctx context.Context) Store {
	if s, ok := ctx.Value(storeKey{}).(Store); ok {
		return s
	}
	return processStore
}

// WithNamer returns a context under which namer chooses the id of each new object, from the SHA-256 of its
// content. If an object already has that id, blob.Put returns the existing object. A nil namer restores
// random ids.
func WithNamer(ctx context.Context, namer func(sum [32]byte) string) context.Context {
	return context.WithValue(ctx, namerKey{}, namer)
}

// Namer returns the namer that ctx carries, or nil.
func Namer(ctx context.Context) func(sum [32]byte) string {
	namer, _ := ctx.Value(namerKey{}).(func([32]byte) string)
	return namer
}
