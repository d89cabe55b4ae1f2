// Package blobstore is what package blob asks of a place to keep its objects, and how a context
// carries one. A store knows nothing of objects: it holds chunks, and one versioned record a name.
package blobstore

import (
	"context"
	"errors"
	"strings"
)

// The errors that every store returns for these cases.
var (
	ErrMissing  = errors.New("not in the store")
	ErrConflict = errors.New("the record is at another version")
	ErrBadID    = errors.New("malformed id")
)

// A Store is safe for concurrent use. Ids and uploads that are not [ValidID] are refused with
// ErrBadID. Neither side changes a slice that it has passed to the other.
type Store interface {
	// PutChunk stores a chunk of an upload.
	PutChunk(ctx context.Context, upload string, index int64, data []byte) error
	// Chunk returns what PutChunk stored, or ErrMissing.
	Chunk(ctx context.Context, upload string, index int64) ([]byte, error)
	// DropUpload removes an upload's chunks, if it has any.
	DropUpload(ctx context.Context, upload string) error

	// Head returns the latest record, or ErrMissing. Versions are positive and never reused.
	Head(ctx context.Context, id string) (record []byte, version uint64, err error)
	// SwapHead stores the record if the present one is at that version, where 0 means none, and
	// otherwise returns ErrConflict. A store that repeats a request after a lost reply conflicts
	// with itself, so no error proves that the swap did not happen.
	SwapHead(ctx context.Context, id string, version uint64, record []byte) error
	// DropHead removes the record, unless it is newer than version.
	DropHead(ctx context.Context, id string, version uint64) error
}

// ValidID reports whether id is 32 lowercase hex digits, and so safe in any name or pattern.
func ValidID(id string) bool {
	return len(id) == 32 && strings.Trim(id, "0123456789abcdef") == ""
}

type (
	storeKey struct{}
	namerKey struct{}
)

var process = NewMemory()

// With returns a context that carries the store.
func With(ctx context.Context, s Store) context.Context {
	return context.WithValue(ctx, storeKey{}, s)
}

// From returns the store that ctx carries, or else the one in this process's memory.
func From(ctx context.Context) Store {
	if s, ok := ctx.Value(storeKey{}).(Store); ok {
		return s
	}
	return process
}

// WithNamer returns a context under which a new object's id is not random but comes from namer,
// given the SHA-256 of its content. If an object has that id already, it stands in for the new
// one. A nil namer turns this off.
func WithNamer(ctx context.Context, namer func(sum [32]byte) string) context.Context {
	return context.WithValue(ctx, namerKey{}, namer)
}

// Namer returns the namer that ctx carries, or nil.
func Namer(ctx context.Context) func(sum [32]byte) string {
	namer, _ := ctx.Value(namerKey{}).(func([32]byte) string)
	return namer
}
