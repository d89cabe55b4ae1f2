package cluster

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/semaphore"

	"github.com/tarai/tarai/internal/shared/blobstore"
)

const (
	blobStream    = "TARAI_BLOBS"
	blobPrefix    = "tarai.blob."
	blobFormatKey = "tarai.format"

	// A stream has the first format until it needs the second, so that older programs can share it.
	blobFormatWhole      = 1
	blobFormatWithPieces = 2

	// blobRequests bounds what all transfers together queue on the connection: the server drops a
	// client that is 64 MiB behind, and leases are renewed through the same queue.
	blobRequests = 16
)

// WithBlobs returns a context under which package blob keeps its objects in this cluster.
func (c *Cluster) WithBlobs(ctx context.Context) context.Context {
	if j, ok := blobstore.From(ctx).(*journal); ok && j.blobStore == c.blobs { // a handler's context, which leads here already
		return ctx
	}
	return blobstore.With(ctx, c.blobs)
}

// A blobStore keeps each chunk and each head as the only message on its subject, in one stream.
// NATS's object store would not do, since it cannot read or replace part of an object.
type blobStore struct {
	cluster *Cluster
	slots   *semaphore.Weighted
	stream  atomic.Pointer[jetstream.Stream] // nil until first used

	hasPieces atomic.Bool // the stream is known to have the format that allows them
}

func newBlobStore(c *Cluster) *blobStore {
	return &blobStore{cluster: c, slots: semaphore.NewWeighted(blobRequests)}
}

func blobHeadSubject(id string) string { return blobPrefix + "head." + id }

func blobChunkSubject(upload, index string) string {
	return blobPrefix + "chunk." + upload + "." + index
}

func (s *blobStore) PutChunk(ctx context.Context, upload string, index int64, data []byte) error {
	return s.write(ctx, upload, blobChunkSubject(upload, strconv.FormatInt(index, 10)), data)
}

func (s *blobStore) Chunk(ctx context.Context, upload string, index int64) ([]byte, error) {
	data, _, err := s.read(ctx, upload, blobChunkSubject(upload, strconv.FormatInt(index, 10)))
	return data, err
}

func (s *blobStore) DropUpload(ctx context.Context, upload string) error {
	return s.purge(ctx, upload, blobChunkSubject(upload, ">"))
}

func (s *blobStore) Head(ctx context.Context, id string) ([]byte, uint64, error) {
	return s.read(ctx, id, blobHeadSubject(id))
}

func (s *blobStore) SwapHead(ctx context.Context, id string, version uint64, record []byte) error {
	err := s.write(ctx, id, blobHeadSubject(id), record, jetstream.WithExpectLastSequencePerSubject(version))
	if apiCode(err) == jetstream.JSErrCodeStreamWrongLastSequence {
		return blobstore.ErrConflict
	}
	if err == nil && version != 0 && len(record) > s.cluster.bodyRoom() {
		_ = s.dropHeadPieces(ctx, id, version) // what is left goes with the object
	}
	return err
}

func (s *blobStore) DropHead(ctx context.Context, id string, version uint64) error {
	if version == 0 { // NATS 2.11 takes a purge up to the first sequence for a purge of all
		return nil
	}
	if err := s.dropHeadPieces(ctx, id, version); err != nil {
		return err
	}
	return s.purge(ctx, id, blobHeadSubject(id), jetstream.WithPurgeSequence(version+1))
}

func (s *blobStore) purge(ctx context.Context, id, filter string, opts ...jetstream.StreamPurgeOpt) error {
	return s.request(ctx, id, func(ctx context.Context, stream jetstream.Stream) error {
		return stream.Purge(ctx, append(opts, jetstream.WithPurgeSubject(filter))...)
	})
}

func (s *blobStore) publish(ctx context.Context, id string, m *nats.Msg, opts ...jetstream.PublishOpt) error {
	p := publisher{c: s.cluster, stream: blobStream}
	return s.request(ctx, id, func(ctx context.Context, _ jetstream.Stream) error {
		_, err := p.try(ctx, m, opts...)
		if errors.Is(err, jetstream.ErrNoStreamResponse) { // an election, or is the stream gone?
			if _, err := s.cluster.js.Stream(ctx, blobStream); err != nil {
				return err
			}
		}
		return err
	})
}

func (s *blobStore) last(ctx context.Context, id, subject string) (msg *jetstream.RawStreamMsg, err error) {
	err = s.request(ctx, id, func(ctx context.Context, stream jetstream.Stream) (err error) {
		if msg, err = stream.GetLastMsgForSubject(ctx, subject); !errors.Is(err, jetstream.ErrMsgNotFound) {
			return err
		}
		// A stream that is closing says the same of every message. Believe it only if it says so
		// again, after showing that it is in service.
		if _, err := s.cluster.js.Stream(ctx, blobStream); err != nil {
			return err
		}
		if msg, err = stream.GetLastMsgForSubject(ctx, subject); errors.Is(err, jetstream.ErrMsgNotFound) {
			return blobstore.ErrMissing
		}
		return err
	})
	return msg, err
}

// request runs op until it has an answer. The id that op puts in a subject is checked here, since
// a wildcard in its place would reach other objects.
func (s *blobStore) request(ctx context.Context, id string, op func(context.Context, jetstream.Stream) error) error {
	if !blobstore.ValidID(id) {
		return blobstore.ErrBadID
	}
	var missingSince time.Time
	return s.cluster.retry(ctx, func(context.Context) error {
		if err := s.slots.Acquire(ctx, 1); err != nil {
			return err
		}
		defer s.slots.Release(1)
		// Timed from here, or a long queue would leave no request the time to finish.
		ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
		defer cancel()
		stream, err := s.open(ctx)
		if err != nil {
			return err
		}
		if err := op(ctx, stream); !errors.Is(err, jetstream.ErrStreamNotFound) {
			missingSince = time.Time{}
			return err
		}
		// A server that is shutting down disowns its streams before it closes its connections.
		if missingSince.IsZero() {
			missingSince = time.Now()
		}
		if time.Since(missingSince) < attemptTimeout {
			return nats.ErrNoResponders
		}
		s.stream.Store(nil)
		return fmt.Errorf("cluster: the stream %s is gone, with every object in it", blobStream)
	})
}

func (s *blobStore) open(ctx context.Context) (jetstream.Stream, error) {
	if stream := s.stream.Load(); stream != nil {
		return *stream, nil
	}
	js := s.cluster.js
	stream, err := js.Stream(ctx, blobStream)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		stream, err = s.cluster.createWithinQuota(ctx, jetstream.StreamConfig{
			Name:              blobStream,
			Subjects:          []string{blobPrefix + ">"},
			Storage:           jetstream.FileStorage,
			MaxMsgsPerSubject: 1,                    // so a chunk that is sent twice is kept once
			Discard:           jetstream.DiscardNew, // under a quota, refuse data rather than lose old ones
			Metadata:          map[string]string{blobFormatKey: strconv.Itoa(blobFormatWhole)},
		})
		if err != nil { // another request may have been first, with other replicas or with all the space
			if theirs, errTheirs := js.Stream(ctx, blobStream); errTheirs == nil {
				stream, err = theirs, nil
			}
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cluster: opening the stream %s: %w", blobStream, err)
	}
	config := stream.CachedInfo().Config
	switch format, err := strconv.Atoi(config.Metadata[blobFormatKey]); {
	case err != nil:
		return nil, fmt.Errorf("cluster: the stream %s was not made by Tarai", blobStream)
	case format > blobFormatWithPieces:
		return nil, fmt.Errorf("cluster: the stream %s has format %d, and this program knows only %d: upgrade Tarai", blobStream, format, blobFormatWithPieces)
	case config.AllowDirect: // the client would then use direct gets by itself
		return nil, fmt.Errorf("cluster: the stream %s must not allow direct gets, which a lagging replica may answer", blobStream)
	case format == blobFormatWithPieces:
		s.hasPieces.Store(true)
	}
	s.stream.Store(&stream)
	return stream, nil
}
