package cluster

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tarai/tarai/blob"
)

// A runLog is the stream of one run. Nothing leaves it until the run has ended, so a subject
// that must be empty is a test that never expires, unlike the server's window for duplicates.
//
//	unit.LANE.OWNER.step      a step in the chain of a parcel or of the seed; it may carry a parcel
//	unit.LANE.OWNER.part.ID   a parcel from a step's outbox, once
//	                          each lane has a consumer, whose acks are the leases
//	done                      units that were put, have run, and needed no step; they may be listed again
//	note.answer.ID            what came of a unit that was asked or set aside, once
//	note.abort.ID             its asker has no use for it
//	note.state                the run is ready; and then how it ended, once
//	try.ID                    how often a unit has been started since it was first delivered
//	token.KIND.N              the places under a limit, which are leased as units are
//	worker.N                  a worker's number has been given out, once
//	blobs.reserved            a block of ids for uploads, which go with the run unless a record keeps them
//	blobs.adopted             an object that goes with the run
//	blobs.kept                uploads that do not
//	blobs.lost.ID             an object has been freed after it was updated
//
// The server also passes each note on to live subscribers, who may miss it.
type runLog struct {
	charter
	c          *Cluster
	name       string
	prefix     string
	stream     jetstream.Stream
	format     int           // as it was found
	hasFormat1 bool          // it was begun in that format
	latest     atomic.Uint64 // the highest sequence that this process has added
	ended      atomic.Bool   // this process knows that the run has

	reservations reservations
	sweepEnsured atomic.Bool
}

const (
	stored = "s."
	live   = "live."

	stateSubject = "note.state"
	doneSubject  = "done"
)

func answerSubject(id string) string { return "note.answer." + id }
func abortSubject(id string) string  { return "note.abort." + id }
func trySubject(id string) string    { return "try." + id }

// retry is the cluster's, but fails with jetstream.ErrStreamNotFound if the run has gone, and
// only then. A server that is stopping or starting may disown a stream for a moment.
func (l *runLog) retry(ctx context.Context, op func(context.Context) error) error {
	const sure = 2 * time.Second
	var missingSince time.Time
	return l.c.retry(ctx, func(ctx context.Context) error {
		err := op(ctx)
		if !errors.Is(err, jetstream.ErrStreamNotFound) && !errors.Is(err, jetstream.ErrNoStreamResponse) {
			return err
		}
		stream, err := l.c.js.Stream(ctx, streamName(l.name))
		switch {
		case err == nil && !l.is(stream):
			return jetstream.ErrStreamNotFound
		case !errors.Is(err, jetstream.ErrStreamNotFound):
			missingSince = time.Time{}
		case missingSince.IsZero():
			missingSince = time.Now()
		case time.Since(missingSince) > sure:
			return err
		}
		return nats.ErrNoResponders
	})
}

// is reports whether a stream is this run's, and not that of a later one of its name.
func (l *runLog) is(stream jetstream.Stream) bool {
	return slices.Contains(stream.CachedInfo().Config.Subjects, l.prefix+stored+">")
}

func (l *runLog) delete(ctx context.Context) error {
	return l.c.retry(ctx, func(ctx context.Context) error {
		stream, err := l.c.js.Stream(ctx, streamName(l.name))
		if err == nil && l.is(stream) {
			err = l.c.js.DeleteStream(ctx, streamName(l.name))
		}
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			return nil
		}
		return err
	})
}

// currentState returns that of a run that has been ready.
func (l *runLog) currentState(ctx context.Context) (r *record, err error) {
	err = l.retry(ctx, func(ctx context.Context) error {
		m, err := l.stream.GetLastMsgForSubject(ctx, l.prefix+stored+stateSubject)
		if err == nil {
			r = l.parse(m.Subject, m.Sequence, m.Header, m.Data)
		} else if errors.Is(err, jetstream.ErrMsgNotFound) {
			return jetstream.ErrStreamNotFound // the name is another run's now, or the stream is closing
		}
		return err
	})
	return r, err
}

// add appends r, perhaps twice, and returns once it is stored.
func (l *runLog) add(ctx context.Context, r record) error {
	_, err := l.publish(ctx, r)
	return err
}

func (l *runLog) publish(ctx context.Context, r record, opts ...jetstream.PublishOpt) (sequence uint64, err error) {
	p := publisher{c: l.c, stream: streamName(l.name)}
	err = l.retry(ctx, func(ctx context.Context) error {
		ack, err := p.try(ctx, l.message(r), opts...)
		if err == nil {
			sequence = ack.Sequence
			l.noteSequence(sequence)
		}
		return err
	})
	return sequence, err
}

func (l *runLog) noteSequence(sequence uint64) {
	for old := l.latest.Load(); old < sequence && !l.latest.CompareAndSwap(old, sequence); {
		old = l.latest.Load()
	}
}

// addOnce appends r if its subject is empty. If it reports false, the record that is there
// may still be r, from a try whose acknowledgement was lost.
func (l *runLog) addOnce(ctx context.Context, r record) (bool, error) {
	sequence, err := l.addAfter(ctx, r, 0)
	return sequence != 0, err
}

// addAfter is addOnce for a subject whose last record has the given sequence. It returns that of r, or zero.
func (l *runLog) addAfter(ctx context.Context, r record, last uint64) (uint64, error) {
	var body blob.Handle
	if len(r.body)+len(r.kind)*2+len(r.keeps) > l.c.bodyRoom() {
		var err error
		if body, err = blob.Put(l.withBlobs(ctx), bytes.NewReader(r.body)); err != nil {
			return 0, err
		}
		r.body, r.handle = nil, base64.RawStdEncoding.EncodeToString(must(encoder.Marshal(body)))
	}
	sequence, err := l.publish(ctx, r, jetstream.WithExpectLastSequenceForSubject(last, l.prefix+stored+cmp.Or(r.unless, r.subject)))
	if apiCode(err) == jetstream.JSErrCodeStreamWrongLastSequence {
		return 0, nil
	}
	if r.handle != "" && (errors.Is(err, jetstream.ErrStreamNotFound) || err != nil && l.ended.Load()) { // the sweep may have passed
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), attemptTimeout)
		defer cancel()
		_ = l.freeAll(ctx, []string{body.ID})
	}
	return sequence, err
}

// last returns the latest record of a subject, or nil.
func (l *runLog) last(ctx context.Context, subject string) (*record, error) {
	return l.get(ctx, func(ctx context.Context) (*jetstream.RawStreamMsg, error) {
		return l.stream.GetLastMsgForSubject(ctx, l.prefix+stored+subject)
	})
}

func parseHandle(text string) (h blob.Handle, err error) {
	data, err := base64.RawStdEncoding.DecodeString(text)
	return h, errors.Join(err, decoder.Unmarshal(data, &h))
}

// load returns the body of r, wherever it is.
func (l *runLog) load(ctx context.Context, r *record) ([]byte, error) {
	if r.handle == "" {
		return r.body, nil
	}
	h, err := parseHandle(r.handle)
	if err != nil {
		return nil, err
	}
	reader, err := blob.Get(l.withBlobs(ctx), h)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(reader)
}

// consumer returns the one with this name, which leases the records that match filter.
func (l *runLog) consumer(ctx context.Context, name, filter string) (c jetstream.Consumer, err error) {
	name = l.Nonce + "-" + name
	err = l.retry(ctx, func(ctx context.Context) error {
		if c, err = l.stream.Consumer(ctx, name); errors.Is(err, jetstream.ErrConsumerNotFound) {
			c, err = l.stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
				Durable: name, FilterSubject: l.prefix + stored + filter, AckPolicy: jetstream.AckExplicitPolicy,
				AckWait: l.Lease, MaxDeliver: -1, MaxAckPending: -1, MaxWaiting: 1 << 16,
			})
		}
		return err
	})
	return c, err
}

// furnish adds the tokens of each limit, unless they are there.
func (l *runLog) furnish(ctx context.Context) error {
	const most = 10_000
	for k, kind := range l.Kinds {
		if kind.Limit > most {
			return fmt.Errorf("the limit of %q is above %d", kind.Name, most)
		}
		for n := range kind.Limit {
			if _, err := l.addOnce(ctx, record{subject: fmt.Sprintf("token.%d.%d", k, n)}); err != nil {
				return err
			}
		}
	}
	return nil
}

// claimNumbers returns n worker numbers that nobody has had before.
func (l *runLog) claimNumbers(ctx context.Context, n int) (numbers []int, err error) {
	for next := 0; len(numbers) < n; next++ {
		last, err := l.last(ctx, "worker.*")
		if err != nil {
			return nil, err
		}
		if last != nil {
			next = max(next, last.number+1)
		}
		added, err := l.addOnce(ctx, record{subject: fmt.Sprint("worker.", next), number: next})
		if err != nil {
			return nil, err
		}
		if added {
			numbers = append(numbers, next)
		}
	}
	return numbers, nil
}
