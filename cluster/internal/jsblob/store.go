// Package jsblob keeps the objects of package blob in JetStream.
//
// All objects share one stream. Each chunk of data, and each object's head record, is the only message on its
// subject. NATS's own object store is not used because it cannot read or replace a part of an object.
package jsblob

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

	"github.com/tarai/tarai/cluster/internal/jsconn"
	"github.com/tarai/tarai/internal/shared/blobstore"
)

const (
	streamName    = "TARAI_BLOBS"
	subjectPrefix = "tarai.blob."
	formatKey     = "tarai.format"

	// A stream stays in the first format until a message has to be split into pieces, so that programs which
	// know only that format can share it.
	formatWhole      = 1
	formatWithPieces = 2

	// MaxRequests bounds the requests that all transfers together have in flight on the connection. The
	// server disconnects a client that is 64 MiB behind, and lease renewals wait in the same queue.
	MaxRequests = 16
)

// A Store is a [blobstore.Store] on one connection.
type Store struct {
	conn     *jsconn.Conn
	requests *semaphore.Weighted              // enforces MaxRequests
	stream   atomic.Pointer[jetstream.Stream] // nil until first use

	hasPieces atomic.Bool // the stream is known to be in formatWithPieces
}

// New returns a store on conn. The stream is opened, or created, on first use.
func New(conn *jsconn.Conn) *Store {
	return &Store{conn: conn, requests: semaphore.NewWeighted(MaxRequests)}
}

func headSubject(id string) string { return subjectPrefix + "head." + id }

func chunkSubject(upload, index string) string {
	return subjectPrefix + "chunk." + upload + "." + index
}

// PutChunk implements [blobstore.Store].
func (s *Store) PutChunk(ctx context.Context, upload string, index int64, data []byte) error {
	return s.write(ctx, upload, chunkSubject(upload, strconv.FormatInt(index, 10)), data)
}

// Chunk implements [blobstore.Store].
func (s *Store) Chunk(ctx context.Context, upload string, index int64) ([]byte, error) {
	data, _, err := s.read(ctx, upload, chunkSubject(upload, strconv.FormatInt(index, 10)))
	return data, err
}

// DropUpload implements [blobstore.Store].
func (s *Store) DropUpload(ctx context.Context, upload string) error {
	return s.purge(ctx, upload, chunkSubject(upload, ">"))
}

// Head implements [blobstore.Store].
func (s *Store) Head(ctx context.Context, id string) ([]byte, uint64, error) {
	return s.read(ctx, id, headSubject(id))
}

// SwapHead implements [blobstore.Store].
func (s *Store) SwapHead(ctx context.Context, id string, version uint64, record []byte) error {
	err := s.write(ctx, id, headSubject(id), record, jetstream.WithExpectLastSequencePerSubject(version))
	if jsconn.ErrorCode(err) == jetstream.JSErrCodeStreamWrongLastSequence {
		return blobstore.ErrConflict
	}
	if err == nil && version != 0 && len(record) > s.conn.MaxBodySize() {
		_ = s.dropHeadPieces(ctx, id, version) // any pieces that remain are removed with the object
	}
	return err
}

// DropHead implements [blobstore.Store].
func (s *Store) DropHead(ctx context.Context, id string, version uint64) error {
	if version == 0 { // NATS 2.11 treats a purge up to sequence 1 as a purge of everything
		return nil
	}
	if err := s.dropHeadPieces(ctx, id, version); err != nil {
		return err
	}
	return s.purge(ctx, id, headSubject(id), jetstream.WithPurgeSequence(version+1))
}

// Quota returns how many bytes the account and the stream allow for blobs.
func (s *Store) Quota(ctx context.Context) (bytes int64, err error) {
	err = s.conn.Retry(ctx, func(ctx context.Context) error {
		stream, err := s.open(ctx)
		if err == nil {
			bytes, err = s.conn.StorageQuota(ctx, stream)
		}
		return err
	})
	return bytes, err
}

func (s *Store) purge(ctx context.Context, id, filter string, opts ...jetstream.StreamPurgeOpt) error {
	return s.request(ctx, id, func(ctx context.Context, stream jetstream.Stream) error {
		return stream.Purge(ctx, append(opts, jetstream.WithPurgeSubject(filter))...)
	})
}

func (s *Store) publish(ctx context.Context, id string, m *nats.Msg, opts ...jetstream.PublishOpt) error {
	p := jsconn.Publisher{Conn: s.conn, Stream: streamName}
	return s.request(ctx, id, func(ctx context.Context, _ jetstream.Stream) error {
		_, err := p.Try(ctx, m, opts...)
		if errors.Is(err, jetstream.ErrNoStreamResponse) { // either there is an election, or the stream is gone
			if _, err := s.conn.JS.Stream(ctx, streamName); err != nil {
				return err
			}
		}
		return err
	})
}

// last returns the message on a subject, or blobstore.ErrMissing.
func (s *Store) last(ctx context.Context, id, subject string) (msg *jetstream.RawStreamMsg, err error) {
	err = s.request(ctx, id, func(ctx context.Context, stream jetstream.Stream) (err error) {
		if msg, err = stream.GetLastMsgForSubject(ctx, subject); !errors.Is(err, jetstream.ErrMsgNotFound) {
			return err
		}
		// A stream that is closing reports every message as missing. So check that the stream is in service,
		// and then ask again.
		if _, err := s.conn.JS.Stream(ctx, streamName); err != nil {
			return err
		}
		if msg, err = stream.GetLastMsgForSubject(ctx, subject); errors.Is(err, jetstream.ErrMsgNotFound) {
			return blobstore.ErrMissing
		}
		return err
	})
	return msg, err
}

// request runs op with retries. It checks the ID that op will put in a subject, because a wildcard there
// would match other objects.
func (s *Store) request(ctx context.Context, id string, op func(context.Context, jetstream.Stream) error) error {
	if !blobstore.ValidID(id) {
		return blobstore.ErrBadID
	}
	var missingSince time.Time
	return s.conn.Retry(ctx, func(context.Context) error {
		if err := s.requests.Acquire(ctx, 1); err != nil {
			return err
		}
		defer s.requests.Release(1)
		// The timeout starts here, so that time spent waiting for the semaphore does not count.
		ctx, cancel := context.WithTimeout(ctx, s.conn.TryTimeout)
		defer cancel()
		stream, err := s.open(ctx)
		if err != nil {
			return err
		}
		if err := op(ctx, stream); !errors.Is(err, jetstream.ErrStreamNotFound) {
			missingSince = time.Time{}
			return err
		}
		// A server that is shutting down reports its streams as missing before it closes its connections. So
		// keep retrying for a while.
		if missingSince.IsZero() {
			missingSince = time.Now()
		}
		if time.Since(missingSince) < jsconn.RequestTimeout {
			return nats.ErrNoResponders
		}
		s.stream.Store(nil)
		return fmt.Errorf("cluster: the stream %s is gone, with every object in it", streamName)
	})
}

// open returns the stream, which it creates if necessary.
func (s *Store) open(ctx context.Context) (jetstream.Stream, error) {
	if stream := s.stream.Load(); stream != nil {
		return *stream, nil
	}
	js := s.conn.JS
	stream, err := js.Stream(ctx, streamName)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		stream, err = s.conn.CreateStream(ctx, jetstream.StreamConfig{
			Name:              streamName,
			Subjects:          []string{subjectPrefix + ">"},
			Storage:           jetstream.FileStorage,
			MaxMsgsPerSubject: 1,                    // so a chunk that is sent twice is kept once
			Discard:           jetstream.DiscardNew, // under a quota, refuse data rather than lose old data
			Metadata:          map[string]string{formatKey: strconv.Itoa(formatWhole)},
		})
		if err != nil { // another request may have created the stream first, with other replicas or all the space
			if theirs, errTheirs := js.Stream(ctx, streamName); errTheirs == nil {
				stream, err = theirs, nil
			}
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cluster: opening the stream %s: %w", streamName, err)
	}
	config := stream.CachedInfo().Config
	switch format, err := strconv.Atoi(config.Metadata[formatKey]); {
	case err != nil:
		return nil, fmt.Errorf("cluster: the stream %s was not made by Tarai", streamName)
	case format > formatWithPieces:
		return nil, fmt.Errorf("cluster: the stream %s has format %d, and this program knows only %d: upgrade Tarai", streamName, format, formatWithPieces)
	case config.AllowDirect: // the client would then use direct gets by itself
		return nil, fmt.Errorf("cluster: the stream %s must not allow direct gets, which a lagging replica may answer", streamName)
	case format == formatWithPieces:
		s.hasPieces.Store(true)
	}
	s.stream.Store(&stream)
	return stream, nil
}
