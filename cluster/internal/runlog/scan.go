package runlog

import (
	"context"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tarai/tarai/cluster/internal/jsconn"
)

const withBodies, headersOnly = false, true

// Follow calls visit with the headers of every record, past and future, in order, until stop is called. The
// calls are made one at a time on another goroutine.
func (l *Log) Follow(ctx context.Context, visit func(*Record)) (stop func(), err error) {
	c, err := l.orderedConsumer(ctx, ">", 0, headersOnly)
	if err != nil {
		return nil, err
	}
	handle := func(msg jetstream.Msg) {
		if meta, err := msg.Metadata(); err == nil {
			visit(l.Parse(msg.Subject(), meta.Sequence.Stream, msg.Headers(), nil))
		}
	}
	err = l.Conn.Retry(ctx, func(context.Context) error {
		consuming, err := c.Consume(handle, jetstream.PullMaxMessages(jsconn.FetchLimit(c, jetstream.DefaultMaxMessages)),
			jetstream.PullExpiry(5*time.Second), jetstream.PullHeartbeat(time.Second))
		if err == nil {
			stop = consuming.Stop
		}
		return err
	})
	return stop, err
}

// ScanHeaders calls visit with the headers of each record that matches filter, in order.
func (l *Log) ScanHeaders(ctx context.Context, filter string, visit func(*Record)) error {
	return l.scan(ctx, filter, 0, headersOnly, func(r *Record) error {
		visit(r)
		return nil
	})
}

// scan visits the records that match filter and follow the sequence after, in order and in linear time. With
// skipBodies it may omit their bodies. It requests a few records singly before it pays for a consumer.
func (l *Log) scan(ctx context.Context, filter string, after uint64, skipBodies bool, visit func(*Record) error) error {
	const singleRequests = 16
	advance := func(r *Record) error {
		after = r.Sequence
		return visit(r)
	}
	for n := 1; ; n++ {
		r, err := l.next(ctx, filter, after)
		if r == nil {
			return err
		}
		if err = advance(r); err == nil && n%singleRequests == 0 {
			err = l.consumeBacklog(ctx, filter, after, skipBodies, advance)
		}
		if err != nil {
			return err
		}
	}
}

// consumeBacklog is the bulk part of scan. It returns when there seem to be no more records, or when they stop
// arriving.
func (l *Log) consumeBacklog(ctx context.Context, filter string, after uint64, skipBodies bool, visit func(*Record) error) error {
	c, err := l.orderedConsumer(ctx, filter, after, skipBodies)
	if err != nil {
		return err
	}
	defer func() {
		if info := c.CachedInfo(); info != nil {
			_ = l.stream.DeleteConsumer(ctx, info.Name) // if this fails, the consumer expires
		}
	}()
	if c.CachedInfo().NumPending == 0 {
		return nil
	}
	inFlight := jetstream.DefaultMaxMessages
	if !skipBodies { // the server disconnects a client that is 64 MiB behind
		inFlight = max((32<<20)/l.Conn.MaxBodySize(), 1)
	}
	messages, err := c.Messages(jetstream.PullMaxMessages(jsconn.FetchLimit(c, inFlight)))
	if err != nil {
		return err
	}
	defer messages.Stop()
	defer context.AfterFunc(ctx, messages.Stop)()
	for {
		msg, err := messages.Next(jetstream.NextMaxWait(jsconn.RequestTimeout))
		if err != nil {
			return context.Cause(ctx) // scan's next request reports any other fault, with a better error
		}
		meta, err := msg.Metadata()
		if err == nil {
			err = visit(l.Parse(msg.Subject(), meta.Sequence.Stream, msg.Headers(), msg.Data()))
		}
		if err != nil || meta.NumPending == 0 {
			return err
		}
	}
}

// orderedConsumer returns a private consumer of the records that match filter and follow the sequence after.
func (l *Log) orderedConsumer(ctx context.Context, filter string, after uint64, skipBodies bool) (c jetstream.Consumer, err error) {
	err = l.retry(ctx, func(ctx context.Context) error {
		c, err = l.Conn.JS.OrderedConsumer(ctx, streamName(l.Name), jetstream.OrderedConsumerConfig{
			FilterSubjects: []string{l.prefix + stored + filter},
			DeliverPolicy:  jetstream.DeliverByStartSequencePolicy, OptStartSeq: after + 1,
			HeadersOnly: skipBodies, InactiveThreshold: time.Minute,
		})
		return err
	})
	return c, err
}
