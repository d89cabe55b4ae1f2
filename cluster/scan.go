package cluster

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const withBodies, headersOnly = false, true

// scan visits, in order and in linear time, the records that match filter and follow a sequence.
// With skipBodies it may leave their bodies out.
func (l *runLog) scan(ctx context.Context, filter string, after uint64, skipBodies bool, visit func(*record) error) error {
	const worthAConsumer = 16 // records
	advance := func(r *record) error {
		after = r.sequence
		return visit(r)
	}
	for n := 1; ; n++ {
		r, err := l.next(ctx, filter, after)
		if r == nil {
			return err
		}
		if err = advance(r); err == nil && n%worthAConsumer == 0 {
			err = l.consumeBacklog(ctx, filter, after, skipBodies, advance)
		}
		if err != nil {
			return err
		}
	}
}

// next returns the first record that matches filter and follows a sequence, or nil.
func (l *runLog) next(ctx context.Context, filter string, after uint64) (*record, error) {
	return l.get(ctx, func(ctx context.Context) (*jetstream.RawStreamMsg, error) {
		return l.stream.GetMsg(ctx, after+1, jetstream.WithGetMsgSubject(l.prefix+stored+filter))
	})
}

// at returns the record with a sequence that the log is known to have.
func (l *runLog) at(ctx context.Context, sequence uint64) (*record, error) {
	return l.get(ctx, func(ctx context.Context) (*jetstream.RawStreamMsg, error) {
		m, err := l.stream.GetMsg(ctx, sequence)
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return nil, jetstream.ErrStreamNotFound // the name is another run's now, or the stream is closing
		}
		return m, err
	})
}

// consumeBacklog visits such records until there seem to be no more, or they stop coming.
func (l *runLog) consumeBacklog(ctx context.Context, filter string, after uint64, skipBodies bool, visit func(*record) error) error {
	c, err := l.reader(ctx, filter, after, skipBodies)
	if err != nil {
		return err
	}
	defer func() {
		if info := c.CachedInfo(); info != nil {
			_ = l.stream.DeleteConsumer(ctx, info.Name) // or it expires
		}
	}()
	if c.CachedInfo().NumPending == 0 {
		return nil
	}
	inFlight := jetstream.DefaultMaxMessages
	if !skipBodies { // the server drops a client that is 64 MiB behind
		inFlight = max((32<<20)/l.c.bodyRoom(), 1)
	}
	messages, err := c.Messages(jetstream.PullMaxMessages(batchLimit(c, inFlight)))
	if err != nil {
		return err
	}
	defer messages.Stop()
	defer context.AfterFunc(ctx, messages.Stop)()
	for {
		msg, err := messages.Next(jetstream.NextMaxWait(attemptTimeout))
		if err != nil {
			return context.Cause(ctx) // whatever else is wrong, the caller's next request says it better
		}
		meta, err := msg.Metadata()
		if err == nil {
			err = visit(l.parse(msg.Subject(), meta.Sequence.Stream, msg.Headers(), msg.Data()))
		}
		if err != nil || meta.NumPending == 0 {
			return err
		}
	}
}

// reader returns a consumer of the records that match filter and follow a sequence.
func (l *runLog) reader(ctx context.Context, filter string, after uint64, skipBodies bool) (c jetstream.Consumer, err error) {
	err = l.retry(ctx, func(ctx context.Context) error {
		c, err = l.c.js.OrderedConsumer(ctx, streamName(l.name), jetstream.OrderedConsumerConfig{
			FilterSubjects: []string{l.prefix + stored + filter}, DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: after + 1,
			HeadersOnly: skipBodies, InactiveThreshold: time.Minute,
		})
		return err
	})
	return c, err
}

// get returns the record that a request to the stream's leader finds, or nil.
func (l *runLog) get(ctx context.Context, request func(context.Context) (*jetstream.RawStreamMsg, error)) (r *record, err error) {
	err = l.retry(ctx, func(ctx context.Context) error {
		m, err := request(ctx)
		if err == nil {
			r = l.parse(m.Subject, m.Sequence, m.Header, m.Data)
		} else if errors.Is(err, jetstream.ErrMsgNotFound) {
			return nil
		}
		return err
	})
	return r, err
}
