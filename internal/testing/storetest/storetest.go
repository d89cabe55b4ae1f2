// Package storetest is the conformance suite for stores, and for package blob on top of them.
package storetest

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/blob"
	"github.com/tarai/tarai/internal/shared/blobstore"
)

const chunk = 256 << 10

// Run runs the suite on an empty store. count must return how many chunks and heads the store holds.
func Run(t *testing.T, store blobstore.Store, count func() int) {
	for _, c := range []struct {
		name string
		test func(context.Context, *testing.T)
	}{
		{"heads swap by version", headsSwap},
		{"malformed ids are refused", malformedIDs},
		{"round trip", roundTrip},
		{"offsets have 64 bits", farOffsets},
		{"a copy is independent", copies},
		{"freed and foreign handles are not found", notFound},
		{"concurrent updates all take effect", concurrentUpdates},
		{"no reader sees half an update", wholeUpdates},
		{"a reader keeps its version or returns ErrChanged", oldReaders},
		{"a failed transfer leaves nothing", failedTransfers},
		{"a namer makes puts repeatable", named},
	} {
		t.Run(c.name, func(t *testing.T) {
			before := count()
			c.test(blobstore.With(t.Context(), store), t)
			assert.Equal(t, before, count(), "chunks or heads were left behind")
		})
	}
}

// Bytes returns n bytes that depend only on the seed.
func Bytes(seed byte, n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

func put(ctx context.Context, t *testing.T, data []byte) blob.Handle {
	t.Helper()
	h, err := blob.Put(ctx, bytes.NewReader(data))
	require.NoError(t, err)
	return h
}

// Holds fails the test unless the object's content is want.
func Holds(ctx context.Context, t require.TestingT, h blob.Handle, want []byte) {
	r, err := blob.Get(ctx, h)
	require.NoError(t, err)
	require.Equal(t, int64(len(want)), r.Size())
	got, err := io.ReadAll(r)
	require.NoError(t, err)
	require.True(t, bytes.Equal(want, got), "the content differs")
}

func headsSwap(ctx context.Context, t *testing.T) {
	s, id := blobstore.From(ctx), strings.Repeat("a", 32)
	require.NoError(t, s.SwapHead(ctx, id, 0, []byte("one")))
	require.ErrorIs(t, s.SwapHead(ctx, id, 0, []byte("again")), blobstore.ErrConflict)
	_, first, err := s.Head(ctx, id)
	require.NoError(t, err)
	require.NoError(t, s.SwapHead(ctx, id, first, []byte("two")))
	require.ErrorIs(t, s.SwapHead(ctx, id, first, []byte("late")), blobstore.ErrConflict)
	require.NoError(t, s.DropHead(ctx, id, 0))
	require.NoError(t, s.DropHead(ctx, id, first))
	record, second, err := s.Head(ctx, id)
	require.NoError(t, err)
	assert.Equal(t, "two", string(record))
	require.NoError(t, s.DropHead(ctx, id, second))
	_, _, err = s.Head(ctx, id)
	require.ErrorIs(t, err, blobstore.ErrMissing)
	require.ErrorIs(t, s.SwapHead(ctx, id, second, []byte("late")), blobstore.ErrConflict)
}

func malformedIDs(ctx context.Context, t *testing.T) {
	h := put(ctx, t, []byte("bystander"))
	for _, id := range []string{"", "*", ">", "a b", h.ID[:15] + ".*." + h.ID[18:], strings.Repeat("A", 32), h.ID + "0"} {
		assert.ErrorIs(t, blobstore.From(ctx).DropUpload(ctx, id), blobstore.ErrBadID)
		assert.ErrorIs(t, blob.Free(ctx, blob.Handle{ID: id}), blob.ErrNotFound)
	}
	Holds(ctx, t, h, []byte("bystander"))
	require.NoError(t, blob.Free(ctx, h))
}

func roundTrip(ctx context.Context, t *testing.T) {
	for _, size := range []int{0, 1, chunk, chunk + 1, 5*chunk - 1} {
		data := Bytes(1, size)
		h := put(ctx, t, data)
		Holds(ctx, t, h, data)
		part, err := blob.GetPart(ctx, h, int64(size/2), math.MaxInt)
		require.NoError(t, err)
		assert.True(t, bytes.Equal(data[size/2:], part))
		require.NoError(t, blob.Free(ctx, h))
	}
}

func farOffsets(ctx context.Context, t *testing.T) {
	h := put(ctx, t, []byte("near"))
	for _, off := range []int64{1 << 40, math.MaxInt64 - 3} {
		require.NoError(t, blob.Update(ctx, h, off, strings.NewReader("far")))
		size, err := blob.Size(ctx, h)
		require.NoError(t, err)
		assert.Equal(t, off+3, size)
		part, err := blob.GetPart(ctx, h, off-2, 100)
		require.NoError(t, err)
		assert.Equal(t, "\x00\x00far", string(part))
	}
	require.ErrorContains(t, blob.Update(ctx, h, math.MaxInt64-2, strings.NewReader("far")), "largest offset")
	require.ErrorContains(t, blob.Update(ctx, h, -1, strings.NewReader("x")), "negative")
	_, err := blob.GetPart(ctx, h, -1, 1)
	require.ErrorContains(t, err, "negative")
	require.NoError(t, blob.Free(ctx, h))
}

func copies(ctx context.Context, t *testing.T) {
	h := put(ctx, t, []byte("original"))
	twin, err := blob.Copy(ctx, h)
	require.NoError(t, err)
	require.NoError(t, blob.Update(ctx, h, 0, strings.NewReader("O")))
	require.NoError(t, blob.Free(ctx, h))
	Holds(ctx, t, twin, []byte("original"))
	require.NoError(t, blob.Free(ctx, twin))
}

func notFound(ctx context.Context, t *testing.T) {
	freed := put(ctx, t, []byte("x"))
	early, err := blob.Get(ctx, freed)
	require.NoError(t, err)
	require.NoError(t, blob.Free(ctx, freed))
	_, err = io.ReadAll(early)
	require.ErrorIs(t, err, blob.ErrNotFound)
	foreign := put(blobstore.With(ctx, blobstore.NewMemory()), t, []byte("x"))
	for _, h := range []blob.Handle{freed, foreign, {}} {
		_, getErr := blob.Get(ctx, h)
		_, partErr := blob.GetPart(ctx, h, 0, 1)
		_, copyErr := blob.Copy(ctx, h)
		_, sizeErr := blob.Size(ctx, h)
		for _, err := range []error{getErr, partErr, copyErr, sizeErr, blob.Update(ctx, h, 0, strings.NewReader("y")), blob.Free(ctx, h)} {
			assert.ErrorIs(t, err, blob.ErrNotFound)
		}
	}
}

func concurrentUpdates(ctx context.Context, t *testing.T) {
	const writers, each = 4, 6
	h, want := put(ctx, t, nil), Bytes(2, writers*each)
	var wg sync.WaitGroup
	for w := range writers {
		wg.Go(func() {
			for i := w; i < len(want); i += writers {
				assert.NoError(t, blob.Update(ctx, h, int64(i), bytes.NewReader(want[i:i+1])))
			}
		})
	}
	wg.Wait()
	Holds(ctx, t, h, want)
	require.NoError(t, blob.Free(ctx, h))
}

func wholeUpdates(ctx context.Context, t *testing.T) {
	const size, rounds = chunk + 100, 12
	h := put(ctx, t, make([]byte, size))
	done := make(chan struct{})
	go func() {
		defer close(done)
		for round := range byte(rounds) {
			assert.NoError(t, blob.Update(ctx, h, 0, bytes.NewReader(bytes.Repeat([]byte{round + 1}, size))))
		}
	}()
	for finished := false; !finished; {
		select {
		case <-done:
			finished = true
		default:
		}
		part, err := blob.GetPart(ctx, h, chunk-100, 200)
		if assert.NoError(t, err) {
			assert.Len(t, slices.Compact(part), 1)
		}
	}
	require.NoError(t, blob.Free(ctx, h))
}

func oldReaders(ctx context.Context, t *testing.T) {
	h := put(ctx, t, []byte("old"))
	prompt, err := blob.Get(ctx, h)
	require.NoError(t, err)
	late, err := blob.Get(ctx, h)
	require.NoError(t, err)
	for i := 1; i <= 10; i++ {
		require.NoError(t, blob.Update(ctx, h, 0, strings.NewReader("new")))
		if i == 8 {
			require.NoError(t, iotest.TestReader(prompt, []byte("old")))
		}
	}
	_, err = io.ReadAll(late)
	require.ErrorIs(t, err, blob.ErrChanged)
	require.NoError(t, blob.Free(ctx, h))
}

// A Hook is an empty reader that calls a function when it is read. In an io.MultiReader, it lets a test act
// in the middle of a transfer.
type Hook func()

func (h Hook) Read([]byte) (int, error) {
	h()
	return 0, io.EOF
}

func failedTransfers(ctx context.Context, t *testing.T) {
	h, stopped := put(ctx, t, []byte("intact")), errors.New("stopped")
	some := func() io.Reader { return bytes.NewReader(Bytes(3, 2*chunk+1)) }
	for _, transfer := range []func(context.Context, io.Reader) error{
		func(ctx context.Context, r io.Reader) error { _, err := blob.Put(ctx, r); return err },
		func(ctx context.Context, r io.Reader) error { return blob.Update(ctx, h, 1, r) },
	} {
		require.ErrorIs(t, transfer(ctx, io.MultiReader(some(), iotest.ErrReader(io.ErrUnexpectedEOF))), io.ErrUnexpectedEOF)
		ctx, cancel := context.WithCancelCause(ctx)
		require.ErrorIs(t, transfer(ctx, io.MultiReader(some(), Hook(func() { cancel(stopped) }), some())), stopped)
	}
	Holds(ctx, t, h, []byte("intact"))
	free := Hook(func() { assert.NoError(t, blob.Free(ctx, h)) })
	require.ErrorIs(t, blob.Update(ctx, h, 0, io.MultiReader(some(), free)), blob.ErrNotFound)
}

func named(ctx context.Context, t *testing.T) {
	ctx = blobstore.WithNamer(ctx, func(sum [32]byte) string { return hex.EncodeToString(sum[:16]) })
	h := put(ctx, t, []byte("abc"))
	assert.Equal(t, "ba7816bf8f01cfea414140de5dae2223", h.ID)
	assert.Equal(t, h, put(ctx, t, []byte("abc")))
	twin, err := blob.Copy(ctx, h)
	require.NoError(t, err)
	assert.Equal(t, h, twin)

	random := put(blobstore.WithNamer(ctx, nil), t, []byte("abc"))
	assert.NotEqual(t, h, random)
	require.NoError(t, blob.Free(ctx, random))

	require.NoError(t, blob.Free(ctx, h))
	Holds(ctx, t, put(ctx, t, []byte("abc")), []byte("abc"))
	require.NoError(t, blob.Free(ctx, h))

	_, err = blob.Put(blobstore.WithNamer(ctx, func([32]byte) string { return "*" }), strings.NewReader("abc"))
	require.ErrorContains(t, err, "cannot be named")
}
