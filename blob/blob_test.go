package blob_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tarai/tarai/blob"
	"github.com/tarai/tarai/internal/shared/blobstore"
	"github.com/tarai/tarai/internal/testing/storetest"
)

const chunk = 256 << 10

// A spy is a store in memory that counts reads, and lets a test act inside a request.
type spy struct {
	*blobstore.Memory
	reads      atomic.Int64
	beforeRead atomic.Pointer[func()]        // called before the next read only
	aroundSwap func(swap func() error) error // called in place of the next swap only
}

func (s *spy) Chunk(ctx context.Context, upload string, index int64) ([]byte, error) {
	s.reads.Add(1)
	if hook := s.beforeRead.Swap(nil); hook != nil {
		(*hook)()
	}
	return s.Memory.Chunk(ctx, upload, index)
}

func (s *spy) SwapHead(ctx context.Context, id string, version uint64, record []byte) error {
	swap := func() error { return s.Memory.SwapHead(ctx, id, version, record) }
	if hook := s.aroundSwap; hook != nil {
		s.aroundSwap = nil
		return hook(swap)
	}
	return swap()
}

// An object is a blob together with the slice that it should equal.
type object struct {
	t      require.TestingT
	ctx    context.Context
	store  *spy
	handle blob.Handle
	want   []byte
}

func newObject(t require.TestingT, data []byte) *object {
	o := &object{t: t, store: &spy{Memory: blobstore.NewMemory()}, want: data}
	o.ctx = blobstore.With(context.Background(), o.store)
	var err error
	o.handle, err = blob.Put(o.ctx, bytes.NewReader(data))
	require.NoError(t, err)
	return o
}

func (o *object) update(off int, data []byte) {
	if len(data) > 0 {
		o.want = append(o.want, make([]byte, max(off+len(data)-len(o.want), 0))...)
		copy(o.want[off:], data)
	}
	require.NoError(o.t, blob.Update(o.ctx, o.handle, int64(off), bytes.NewReader(data)))
}

func (o *object) checkAndFree() {
	storetest.Holds(o.ctx, o.t, o.handle, o.want)
	require.NoError(o.t, blob.Free(o.ctx, o.handle))
	require.Zero(o.t, o.store.Len())
}

func TestMemoryConforms(t *testing.T) {
	store := blobstore.NewMemory()
	storetest.Run(t, store, store.Len)
}

func TestBehavesLikeASlice(t *testing.T) {
	noise := storetest.Bytes(1, 9*chunk)
	position := rapid.Custom(func(t *rapid.T) int { // often at the edge of a chunk
		return max(rapid.IntRange(0, 5).Draw(t, "halves")*chunk/2+rapid.IntRange(-3, 3).Draw(t, "bytes"), 0)
	})
	rapid.Check(t, func(t *rapid.T) {
		data := func(t *rapid.T) []byte {
			return noise[rapid.IntRange(0, 999).Draw(t, "skip"):][:position.Draw(t, "len")]
		}
		o := newObject(t, bytes.Clone(data(t)))
		for range rapid.IntRange(0, 12).Draw(t, "steps") {
			o.update(position.Draw(t, "at"), data(t))
			off, n := position.Draw(t, "off"), position.Draw(t, "n")
			part, err := blob.GetPart(o.ctx, o.handle, int64(off), n)
			require.NoError(t, err)
			require.True(t, bytes.Equal(o.want[min(off, len(o.want)):min(off+n, len(o.want))], part))
		}
		o.checkAndFree()
	})
}

func TestReaderMeetsTheContractsOfPackageIO(t *testing.T) {
	o := newObject(t, storetest.Bytes(1, 100))
	o.update(40, []byte("middle"))
	o.update(120, []byte("after a gap"))
	r, err := blob.Get(o.ctx, o.handle)
	require.NoError(t, err)
	require.NoError(t, iotest.TestReader(r, o.want))
	_, err = r.ReadAt(make([]byte, 1), -1)
	require.ErrorContains(t, err, "negative")
}

func TestAPartFetchesOnlyItsChunks(t *testing.T) {
	o := newObject(t, make([]byte, 8*chunk))
	for _, c := range []struct{ off, n, chunks int }{{0, 0, 0}, {chunk, chunk, 1}, {3*chunk - 1, 2, 2}, {9 * chunk, 5, 0}} {
		_, err := blob.GetPart(o.ctx, o.handle, int64(c.off), c.n)
		require.NoError(t, err)
		assert.EqualValues(t, c.chunks, o.store.reads.Swap(0), c)
	}
}

func TestGetPartStartsOverWhenItsVersionExpires(t *testing.T) {
	o := newObject(t, []byte("old"))
	o.store.beforeRead.Store(new(func() {
		for range 12 {
			o.update(0, []byte("new"))
		}
	}))
	part, err := blob.GetPart(o.ctx, o.handle, 0, 3)
	require.NoError(t, err)
	assert.Equal(t, "new", string(part))
}

func TestAnUpdateTakesEffectOnceEvenIfItsReplyIsLost(t *testing.T) {
	for _, landed := range []bool{false, true} {
		for _, later := range []int{1, 8, 9, 10, 11, 30} {
			o := newObject(t, []byte("start"))
			o.store.aroundSwap = func(swap func() error) error {
				if landed {
					require.NoError(t, swap())
				}
				for range later {
					o.update(0, []byte("later"))
				}
				if !landed {
					copy(o.want, "first")
				}
				return blobstore.ErrConflict
			}
			o.update(0, []byte("first"))
			o.checkAndFree()
		}
	}
}

func TestAPutKeepsItsDataWhenItConflictsWithItself(t *testing.T) {
	o := newObject(t, []byte("data"))
	require.NoError(t, blob.Free(o.ctx, o.handle))
	o.store.aroundSwap = func(swap func() error) error { return errors.Join(swap(), blobstore.ErrConflict) }
	var err error
	o.handle, err = blob.Put(o.ctx, strings.NewReader("data"))
	require.NoError(t, err)
	o.checkAndFree()
}

func TestAnUpdateOfUnknownOutcomeLeavesTheObjectWhole(t *testing.T) {
	o, outage := newObject(t, []byte("old")), errors.New("outage")
	o.store.aroundSwap = func(swap func() error) error { return errors.Join(swap(), outage) }
	require.ErrorIs(t, blob.Update(o.ctx, o.handle, 0, strings.NewReader("new")), outage)
	o.want = []byte("new")
	o.checkAndFree()
}

func TestManyPiecesAreCompacted(t *testing.T) {
	o := newObject(t, storetest.Bytes(1, 1020))
	// Written directly, since a thousand updates would take seconds.
	var extents []string
	for i := range o.want {
		extents = append(extents, fmt.Sprintf(`{"at":%d,"len":1,"upload":%q,"skip":%[1]d}`, i, o.handle.ID))
	}
	_, version, err := o.store.Head(o.ctx, o.handle.ID)
	require.NoError(t, err)
	require.NoError(t, o.store.SwapHead(o.ctx, o.handle.ID, version,
		fmt.Appendf(nil, `{"extents":[%s],"uploads":{%q:{"size":1020}}}`, strings.Join(extents, ","), o.handle.ID)))
	for i := range 6 {
		o.update(1100+3*i, []byte{1})
	}
	record, _, err := o.store.Head(o.ctx, o.handle.ID)
	require.NoError(t, err)
	assert.Equal(t, 2, bytes.Count(record, []byte(`"at"`)))
	o.checkAndFree()
}

func TestDeadBytesAreCompactedUnderAConcurrentUpdate(t *testing.T) {
	o := newObject(t, storetest.Bytes(1, 16*chunk))
	o.update(1, storetest.Bytes(2, 15*chunk))
	o.store.beforeRead.Store(new(func() { o.update(chunk, []byte("while compacting")) }))
	o.update(2, storetest.Bytes(3, 14*chunk))
	require.Nil(t, o.store.beforeRead.Load(), "nothing was compacted")
	for range 10 {
		o.update(0, []byte{1})
	}
	assert.Less(t, o.store.Len(), 16+14)
	o.checkAndFree()
}

func TestDamageIsReported(t *testing.T) {
	o := newObject(t, []byte("data"))
	require.NoError(t, o.store.PutChunk(o.ctx, o.handle.ID, 0, []byte("d")))
	_, err := blob.GetPart(o.ctx, o.handle, 0, 4)
	require.ErrorContains(t, err, "wrong length")

	require.NoError(t, o.store.DropUpload(o.ctx, o.handle.ID))
	r, err := blob.Get(o.ctx, o.handle)
	require.NoError(t, err)
	_, err = io.ReadAll(r)
	require.ErrorContains(t, err, "chunk is missing")

	_, version, err := o.store.Head(o.ctx, o.handle.ID)
	require.NoError(t, err)
	require.NoError(t, o.store.SwapHead(o.ctx, o.handle.ID, version, []byte(`{"extents":[{"len":5}]}`)))
	_, err = blob.Size(o.ctx, o.handle)
	require.ErrorContains(t, err, "makes no sense")
}
