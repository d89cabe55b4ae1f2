package blob

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/tarai/tarai/internal/shared/blobstore"
)

// A Reader reads one version of an object, and never a mixture of versions. That version lasts for at least
// eight further updates or compactions, after which a read may fail with [ErrChanged]. After [Free], a read
// may fail with [ErrNotFound]. ReadAt and Size are safe for concurrent use, but Read is not.
type Reader struct {
	ctx    context.Context
	handle Handle
	head   head
	stream *stream                     // made by the first Read
	last   atomic.Pointer[cachedChunk] // so that consecutive small reads fetch their chunk once
}

type chunkID struct {
	upload string
	index  int64
}

type cachedChunk struct {
	id   chunkID
	data []byte
}

// Size returns the length of this version in bytes.
func (r *Reader) Size() int64 { return r.head.size() }

// Read implements [io.Reader]. It fetches up to 1 MiB ahead.
func (r *Reader) Read(p []byte) (int, error) {
	if r.stream == nil {
		r.stream = &stream{from: r, end: r.Size()}
	}
	return r.stream.Read(p)
}

// ReadAt implements [io.ReaderAt]. It fetches only the chunks that p overlaps.
func (r *Reader) ReadAt(p []byte, off int64) (int, error) {
	if off < 0 {
		return 0, fmt.Errorf("blob: a read at the negative offset %d", off)
	}
	n := int(min(int64(len(p)), max(r.Size()-off, 0)))
	if err := r.fill(p[:n], off); err != nil {
		return 0, err
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

// fill reads len(p) bytes at off. The range must lie within the object.
func (r *Reader) fill(p []byte, off int64) error {
	type piece struct {
		into []byte
		skip int64
	}
	var order []chunkID
	pieces := map[chunkID][]piece{} // updates can leave many pieces of one chunk
	clear(p)
	for _, e := range within(r.head.Extents, off, off+int64(len(p))) {
		for e.Len > 0 {
			id, skip := chunkID{e.Upload, e.Skip / chunkSize}, e.Skip%chunkSize
			n := min(e.Len, chunkSize-skip)
			if pieces[id] == nil {
				order = append(order, id)
			}
			pieces[id] = append(pieces[id], piece{p[e.At-off:][:n], skip})
			e = e.clip(e.At+n, e.end())
		}
	}
	gets, ctx := errgroup.WithContext(r.ctx)
	gets.SetLimit(inFlight)
	for _, id := range order {
		gets.Go(func() error {
			data, err := r.chunk(ctx, id)
			if err != nil {
				return err
			}
			for _, piece := range pieces[id] {
				copy(piece.into, data[piece.skip:])
			}
			return nil
		})
	}
	if err := gets.Wait(); err != nil {
		return err
	}
	return context.Cause(r.ctx) // the store checks the context, but gaps and the cached chunk bypass the store
}

func (r *Reader) chunk(ctx context.Context, id chunkID) ([]byte, error) {
	if last := r.last.Load(); last != nil && last.id == id {
		return last.data, nil
	}
	data, err := blobstore.From(ctx).Chunk(ctx, id.upload, id.index)
	switch {
	case errors.Is(err, blobstore.ErrMissing):
		return nil, r.whyMissing(ctx, id)
	case err != nil:
		return nil, fmt.Errorf("blob: %w", err)
	case int64(len(data)) != min(chunkSize, r.head.Uploads[id.upload].Size-id.index*chunkSize):
		return nil, fmt.Errorf("blob: object %s is damaged: a chunk has the wrong length", r.handle.ID)
	}
	r.last.Store(&cachedChunk{id, data})
	return data, nil
}

// whyMissing returns the error for a chunk that is not in the store: the object was freed, is damaged, or has
// changed.
func (r *Reader) whyMissing(ctx context.Context, id chunkID) error {
	latest, err := loadHead(ctx, r.handle)
	if err != nil {
		return err
	}
	if u, owned := latest.Uploads[id.upload]; owned && u.Retired == 0 {
		return fmt.Errorf("blob: object %s is damaged: a chunk is missing from the store", r.handle.ID)
	}
	return ErrChanged
}

// A stream reads the range [next, end) of an object in order, several chunks at a time.
type stream struct {
	from      *Reader
	next, end int64
	window    []byte
	unread    []byte // the part of window that has not been returned yet
}

func (s *stream) Read(p []byte) (int, error) {
	if len(s.unread) == 0 {
		if s.next == s.end {
			return 0, io.EOF
		}
		n := min(inFlight*chunkSize, s.end-s.next)
		if s.window == nil {
			s.window = make([]byte, n)
		}
		if err := s.from.fill(s.window[:n], s.next); err != nil {
			return 0, err
		}
		s.unread = s.window[:n]
		s.next += n
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}
