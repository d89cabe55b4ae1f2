package runlog

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/tarai/tarai/blob"
	"github.com/tarai/tarai/cluster/internal/jsblob"
	"github.com/tarai/tarai/internal/shared/blobstore"
)

// A process that dies must not leave blobs behind for ever. So a process reserves the IDs of its uploads in
// the log before it uses them, a block at a time. A commit lists the uploads that are to outlast the run. When
// the run is removed, a sweep deletes all the other reserved uploads (sweep.go).

const (
	reservedSubject = "blobs.reserved"
	adoptedSubject  = "blobs.adopted"
	keptSubject     = "blobs.kept"
)

func lostSubject(id string) string { return "blobs.lost." + id }

// reservations is this process's current block of upload IDs.
type reservations struct {
	mu         sync.Mutex
	prefix     string
	next, size int
}

func reservedID(prefix string, n int) string { return fmt.Sprintf("%s%04x", prefix, n) }

// RunBlobs is the [blobstore.RunStore] of a run. Its objects, such as the large bodies of records, are removed
// with the run.
type RunBlobs struct {
	*jsblob.Store
	log *Log
}

// RunBlobs returns the store for objects that are removed with the run.
func (l *Log) RunBlobs() RunBlobs { return RunBlobs{l.Blobs, l} }

// WithRunBlobs returns a context under which package blob uses that store, and gives objects reserved IDs.
func (l *Log) WithRunBlobs(ctx context.Context) context.Context {
	return blobstore.WithNamer(blobstore.With(ctx, l.RunBlobs()), nil)
}

// Reserve returns an upload ID that is reserved in the log.
func (s RunBlobs) Reserve(ctx context.Context) (string, error) {
	// The sweep has to try the unused IDs of a block too, so blocks start small.
	const smallest, largest = 8, 256
	r := &s.log.reservations
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.next == r.size {
		var random [14]byte
		_, _ = rand.Read(random[:]) // never fails
		prefix, size := hex.EncodeToString(random[:]), min(max(2*r.size, smallest), largest)
		if err := s.log.Append(ctx, Record{Subject: reservedSubject, List: prefix, Number: size}); err != nil {
			return "", err
		}
		r.prefix, r.next, r.size = prefix, 0, size
	}
	r.next++
	return reservedID(r.prefix, r.next-1), nil
}

// Adopt records that an object is to be removed with the run.
func (s RunBlobs) Adopt(ctx context.Context, id string) error {
	return s.log.Append(ctx, Record{Subject: adoptedSubject, List: id})
}

// FreeingUpdated records that an object which has been updated is about to be freed. See [Log.IsBlobLost].
func (s RunBlobs) FreeingUpdated(ctx context.Context, id string) error {
	if s.log.Ended.Load() {
		return nil
	}
	if err := s.log.Append(ctx, Record{Subject: lostSubject(id)}); !errors.Is(err, jetstream.ErrStreamNotFound) {
		return err
	}
	return nil
}

// IsBlobLost reports whether an object was freed after an update. A retry cannot recreate such an object from
// its original content.
func (l *Log) IsBlobLost(ctx context.Context, id string) (bool, error) {
	r, err := l.Last(ctx, lostSubject(id))
	return r != nil, err
}

// Keep records that these uploads are to outlast the run.
func (l *Log) Keep(ctx context.Context, uploads []string) error {
	for some := range slices.Chunk(uploads, l.Conn.IDsPerHeader()) {
		if err := l.Append(ctx, Record{Subject: keptSubject, Keeps: strings.Join(some, ",")}); err != nil {
			return err
		}
	}
	return nil
}

// KeepList returns the value of Record.Keeps that keeps these uploads. It calls Keep for any that do not fit.
func (l *Log) KeepList(ctx context.Context, uploads []string) (string, error) {
	n := min(len(uploads), l.Conn.IDsPerHeader())
	return strings.Join(uploads[:n], ","), l.Keep(ctx, uploads[n:])
}

// FreeBlobs frees objects, and ignores those that do not exist.
func (l *Log) FreeBlobs(ctx context.Context, ids []string) error {
	return forEachBlob(ctx, ids, func(ctx context.Context, id string) error {
		if err := blob.Free(l.WithRunBlobs(ctx), blob.Handle{ID: id}); !errors.Is(err, blob.ErrNotFound) {
			return err
		}
		return nil
	})
}

func forEachBlob(ctx context.Context, ids []string, do func(context.Context, string) error) error {
	if len(ids) == 0 {
		return nil
	}
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(jsblob.MaxRequests)
	for _, id := range ids {
		g.Go(func() error { return do(ctx, id) })
	}
	return g.Wait()
}
