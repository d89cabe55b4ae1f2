package cluster

import (
	"cmp"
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
	"github.com/tarai/tarai/internal/shared/blobstore"
)

// A process reserves the ids of its uploads in the log before it uses them, a block at a time. A commit lists
// those that are to outlast the run. The rest are swept away with it, whatever became of their writers.
type reservations struct {
	sync.Mutex
	prefix     string
	next, size int
}

const (
	reservedSubject = "blobs.reserved"
	adoptedSubject  = "blobs.adopted"
	keptSubject     = "blobs.kept"
)

func lostSubject(id string) string { return "blobs.lost." + id }

func reservedID(prefix string, n int) string { return fmt.Sprintf("%s%04x", prefix, n) }

// A runStore is the blob store for objects that go with the run, such as large bodies.
type runStore struct {
	*blobStore
	log *runLog
}

func (l *runLog) withBlobs(ctx context.Context) context.Context {
	return blobstore.WithNamer(blobstore.With(ctx, runStore{l.c.blobs, l}), nil)
}

func (s runStore) Reserve(ctx context.Context) (string, error) {
	// The unused end of a block is swept too, so blocks start small.
	const smallest, largest = 8, 256
	r := &s.log.reservations
	r.Lock()
	defer r.Unlock()
	if r.next == r.size {
		var random [14]byte
		_, _ = rand.Read(random[:]) // never fails
		prefix, size := hex.EncodeToString(random[:]), min(max(2*r.size, smallest), largest)
		if err := s.log.add(ctx, record{subject: reservedSubject, list: prefix, number: size}); err != nil {
			return "", err
		}
		r.prefix, r.next, r.size = prefix, 0, size
	}
	r.next++
	return reservedID(r.prefix, r.next-1), nil
}

func (s runStore) Adopt(ctx context.Context, id string) error {
	return s.log.add(ctx, record{subject: adoptedSubject, list: id})
}

func (s runStore) FreeingUpdated(ctx context.Context, id string) error {
	if s.log.ended.Load() {
		return nil
	}
	if err := s.log.add(ctx, record{subject: lostSubject(id)}); !errors.Is(err, jetstream.ErrStreamNotFound) {
		return err
	}
	return nil
}

// ensureSweep has the run swept when it is removed, as any with a reservation is.
func (l *runLog) ensureSweep(ctx context.Context) error {
	if l.sweepEnsured.Load() {
		return nil
	}
	err := l.add(ctx, record{subject: reservedSubject})
	l.sweepEnsured.Store(err == nil)
	return err
}

// keep has these uploads outlast the run.
func (l *runLog) keep(ctx context.Context, uploads []string) error {
	for some := range slices.Chunk(uploads, l.c.idsPerHeader()) {
		if err := l.add(ctx, record{subject: keptSubject, keeps: strings.Join(some, ",")}); err != nil {
			return err
		}
	}
	return nil
}

var errSwept = errors.New("cluster: the run has ended")

// checkUnswept follows the record that keeps an upload, and precedes its use in an object that others know. It
// fails if the sweep has begun, which may have missed that record, and would then take a part of the object.
func (l *runLog) checkUnswept(ctx context.Context) error {
	state, err := l.currentState(ctx)
	if err == nil && state.status == statusRemoving {
		return errSwept
	}
	return err
}

// listKept returns the list with which a record keeps these uploads. It keeps at once those that do not fit.
func (l *runLog) listKept(ctx context.Context, uploads []string) (string, error) {
	n := min(len(uploads), l.c.idsPerHeader())
	return strings.Join(uploads[:n], ","), l.keep(ctx, uploads[n:])
}

// remove deletes the run, and the blobs that go with it. If it fails halfway, the next submitter finishes it.
func (l *runLog) remove(ctx context.Context) error {
	l.ended.Store(true)
	reserved, err := l.last(ctx, reservedSubject)
	if err == nil && (reserved != nil || l.hasFormat1) {
		if err = l.add(ctx, record{subject: stateSubject, status: statusRemoving}); err == nil {
			err = l.sweep(ctx)
		}
	}
	if err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) {
		return err
	}
	return l.delete(ctx)
}

// sweep frees the uploads that nobody has kept, and the objects that steps were to free.
func (l *runLog) sweep(ctx context.Context) error {
	var reserved, objects []string
	kept, end, read := map[string]bool{}, l.latest.Load(), uint64(0)
	visit := func(r *record) (err error) {
		for id := range strings.SplitSeq(r.keeps, ",") {
			kept[id] = true
		}
		switch read = r.sequence; {
		case r.subject == reservedSubject:
			for n := range r.number {
				reserved = append(reserved, reservedID(r.list, n))
			}
		case r.subject == adoptedSubject:
			objects = append(objects, r.list)
		case r.frees > 0:
			frees, err := l.freesOf(ctx, r)
			objects = append(objects, frees...)
			return err
		}
		if h, err := parseHandle(r.handle); err == nil { // in format 1 it was not reserved
			reserved = append(reserved, h.ID)
		}
		return nil
	}
	for read < end { // a stream that is closing may say that it has no more
		if err := l.scan(ctx, ">", read, headersOnly, visit); err != nil {
			return err
		}
		if _, err := l.currentState(ctx); err != nil {
			return err
		}
	}
	reserved = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(reserved))), func(id string) bool { return kept[id] })
	return cmp.Or(l.freeAll(ctx, append(objects, reserved...)), forEachBlob(ctx, reserved, l.c.blobs.DropUpload))
}

// freesOf returns the objects that a step frees, given its headers.
func (l *runLog) freesOf(ctx context.Context, r *record) ([]string, error) {
	whole, err := l.at(ctx, r.sequence)
	if err != nil {
		return nil, err
	}
	st, err := l.stepOf(ctx, whole)
	if errors.Is(err, blob.ErrNotFound) { // an earlier sweep has come that far
		return nil, nil
	}
	return st.Frees, err
}

// freeAll frees those of the objects that exist.
func (l *runLog) freeAll(ctx context.Context, ids []string) error {
	return forEachBlob(ctx, ids, func(ctx context.Context, id string) error {
		if err := blob.Free(l.withBlobs(ctx), blob.Handle{ID: id}); !errors.Is(err, blob.ErrNotFound) {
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
	g.SetLimit(blobRequests)
	for _, id := range ids {
		g.Go(func() error { return do(ctx, id) })
	}
	return g.Wait()
}
