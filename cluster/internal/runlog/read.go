package runlog

import (
	"context"
	"errors"
	"io"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tarai/tarai/blob"
)

// Last returns the latest record of a subject, or nil if there is none.
func (l *Log) Last(ctx context.Context, subject string) (*Record, error) {
	return l.get(ctx, func(ctx context.Context) (*jetstream.RawStreamMsg, error) {
		return l.stream.GetLastMsgForSubject(ctx, l.prefix+stored+subject)
	})
}

// State returns the latest state record of a run that is known to have one.
func (l *Log) State(ctx context.Context) (*Record, error) {
	return l.get(ctx, func(ctx context.Context) (*jetstream.RawStreamMsg, error) {
		return mustExist(l.stream.GetLastMsgForSubject(ctx, l.prefix+stored+StateSubject))
	})
}

// at returns the record at a sequence that the log is known to have.
func (l *Log) at(ctx context.Context, sequence uint64) (*Record, error) {
	return l.get(ctx, func(ctx context.Context) (*jetstream.RawStreamMsg, error) {
		return mustExist(l.stream.GetMsg(ctx, sequence))
	})
}

// mustExist interprets the reply to a request for a record that has been stored. If the record is missing,
// either the stream is closing or its name belongs to a later run.
func mustExist(m *jetstream.RawStreamMsg, err error) (*jetstream.RawStreamMsg, error) {
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, jetstream.ErrStreamNotFound
	}
	return m, err
}

// next returns the first record that matches filter and follows the sequence after, or nil.
func (l *Log) next(ctx context.Context, filter string, after uint64) (*Record, error) {
	return l.get(ctx, func(ctx context.Context) (*jetstream.RawStreamMsg, error) {
		return l.stream.GetMsg(ctx, after+1, jetstream.WithGetMsgSubject(l.prefix+stored+filter))
	})
}

// get returns the record that a request to the stream's leader finds, or nil.
func (l *Log) get(ctx context.Context, request func(context.Context) (*jetstream.RawStreamMsg, error)) (r *Record, err error) {
	err = l.retry(ctx, func(ctx context.Context) error {
		m, err := request(ctx)
		if err == nil {
			r = l.Parse(m.Subject, m.Sequence, m.Header, m.Data)
		} else if errors.Is(err, jetstream.ErrMsgNotFound) {
			return nil
		}
		return err
	})
	return r, err
}

// Body returns the body of r, which it fetches from the blob store if it was too large for a message.
func (l *Log) Body(ctx context.Context, r *Record) ([]byte, error) {
	if r.handle == "" {
		return r.Body, nil
	}
	h, err := parseHandle(r.handle)
	if err != nil {
		return nil, err
	}
	reader, err := blob.Get(l.WithRunBlobs(ctx), h)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(reader)
}
