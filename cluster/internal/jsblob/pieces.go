package jsblob

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tarai/tarai/internal/shared/blobstore"
)

// A chunk or head that is too large for one message is stored in pieces. The later pieces are written first,
// on the subjects SUBJECT.NAME.N, where NAME is random. The first piece is then written on SUBJECT, with this
// header, which gives NAME and the number of later pieces.
const piecesHeader = "Tarai-Pieces"

func pieceSubject(subject, name string, n int) string { return fmt.Sprint(subject, ".", name, ".", n) }

// write stores data as the only message on a subject, in pieces if need be.
func (s *Store) write(ctx context.Context, id, subject string, data []byte, opts ...jetstream.PublishOpt) error {
	first := &nats.Msg{Subject: subject, Data: data}
	if maxSize := s.conn.MaxBodySize(); len(data) > maxSize {
		if err := s.allowPieces(ctx, id); err != nil {
			return err
		}
		name, later := rand.Text(), slices.Collect(slices.Chunk(data[maxSize:], maxSize))
		for n, piece := range later {
			if err := s.publish(ctx, id, &nats.Msg{Subject: pieceSubject(subject, name, n), Data: piece}); err != nil {
				return err
			}
		}
		first.Data, first.Header = data[:maxSize], nats.Header{piecesHeader: {fmt.Sprint(name, " ", len(later))}}
	}
	return s.publish(ctx, id, first, opts...)
}

// allowPieces upgrades the stream to the format that has pieces.
func (s *Store) allowPieces(ctx context.Context, id string) error {
	if s.hasPieces.Load() {
		return nil
	}
	err := s.request(ctx, id, func(ctx context.Context, _ jetstream.Stream) error {
		return s.conn.UpdateMetadata(ctx, streamName, map[string]string{formatKey: strconv.Itoa(formatWithPieces)})
	})
	s.hasPieces.Store(err == nil)
	return err
}

// read returns what write stored, and the sequence of its first piece.
func (s *Store) read(ctx context.Context, id, subject string) ([]byte, uint64, error) {
	for tried := uint64(0); ; {
		first, err := s.last(ctx, id, subject)
		if err != nil {
			return nil, 0, err
		}
		data, err := s.joinPieces(ctx, id, subject, first)
		if !errors.Is(err, blobstore.ErrMissing) || first.Sequence == tried {
			return data, first.Sequence, err
		}
		tried = first.Sequence // a piece is missing, perhaps because the head was replaced meanwhile
	}
}

func (s *Store) joinPieces(ctx context.Context, id, subject string, first *jetstream.RawStreamMsg) ([]byte, error) {
	var name string
	var later int
	_, _ = fmt.Sscan(first.Header.Get(piecesHeader), &name, &later) // most messages have no such header
	data := first.Data
	for n := range later {
		piece, err := s.last(ctx, id, pieceSubject(subject, name, n))
		if err != nil {
			return nil, err
		}
		data = append(data, piece.Data...)
	}
	return data, nil
}

// dropHeadPieces removes the pieces of an object's heads up to that version.
func (s *Store) dropHeadPieces(ctx context.Context, id string, version uint64) error {
	const largestHead = 1000 << 10 // if a message can hold this, heads are not split, and there is nothing to purge
	if s.conn.MaxBodySize() >= largestHead && !s.hasPieces.Load() {
		return nil
	}
	return s.purge(ctx, id, headSubject(id)+".>", jetstream.WithPurgeSequence(version+1))
}
