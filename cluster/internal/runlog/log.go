package runlog

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tarai/tarai/blob"
	"github.com/tarai/tarai/cluster/internal/jsconn"
)

// A Log is one process's handle on the stream of one run. Once the run is open, it is safe for concurrent use.
//
// Its methods wait through outages. They fail with jetstream.ErrStreamNotFound if the run has been removed.
type Log struct {
	Spec
	Store
	Name string

	prefix     string // of all the run's subjects
	stream     jetstream.Stream
	format     int  // when the log was opened, and so before any migration
	hasFormat1 bool // the run was begun in format 1, so the log may hold records of that format

	lastWritten atomic.Uint64 // the highest sequence that this process has appended

	// Ended is set when this process learns that the run has ended.
	Ended atomic.Bool

	reservations reservations
	sweepEnsured atomic.Bool
}

// A subject has one of these after the run's prefix.
const (
	stored = "s."
	live   = "live."
)

// LastWritten returns the highest sequence that this process has appended.
func (l *Log) LastWritten() uint64 { return l.lastWritten.Load() }

func (l *Log) noteWritten(sequence uint64) {
	for old := l.lastWritten.Load(); old < sequence && !l.lastWritten.CompareAndSwap(old, sequence); {
		old = l.lastWritten.Load()
	}
}

// retry is [jsconn.Conn.Retry], but fails with jetstream.ErrStreamNotFound if and only if the run has been
// removed. That needs care, because a server that is stopping or starting may briefly report a stream as missing.
func (l *Log) retry(ctx context.Context, op func(context.Context) error) error {
	const longestFalseReport = 2 * time.Second
	var missingSince time.Time
	return l.Conn.Retry(ctx, func(ctx context.Context) error {
		err := op(ctx)
		if !errors.Is(err, jetstream.ErrStreamNotFound) && !errors.Is(err, jetstream.ErrNoStreamResponse) {
			return err
		}
		stream, err := l.Conn.JS.Stream(ctx, streamName(l.Name))
		switch {
		case err == nil && !l.owns(stream):
			return jetstream.ErrStreamNotFound
		case !errors.Is(err, jetstream.ErrStreamNotFound):
			missingSince = time.Time{}
		case missingSince.IsZero():
			missingSince = time.Now()
		case time.Since(missingSince) > longestFalseReport:
			return err
		}
		return nats.ErrNoResponders // a transient error, so that Retry tries again
	})
}

// owns reports whether a stream belongs to this run, and not to a later run of the same name.
func (l *Log) owns(stream jetstream.Stream) bool {
	return slices.Contains(stream.CachedInfo().Config.Subjects, l.prefix+stored+">")
}

// Append stores r. If an acknowledgement is lost, r may be stored twice.
func (l *Log) Append(ctx context.Context, r Record) error {
	_, err := l.publish(ctx, r)
	return err
}

// AppendOnce stores r if its subject is empty, and reports whether it did. If it reports false, the existing
// record may still be r, from a try whose acknowledgement was lost.
func (l *Log) AppendOnce(ctx context.Context, r Record) (bool, error) {
	sequence, err := l.AppendAfter(ctx, r, 0)
	return sequence != 0, err
}

// AppendAfter is a compare-and-swap. It stores r if the last record of r's subject has the sequence last, where
// zero means that there is none. It returns the sequence of r, or zero if the condition failed.
func (l *Log) AppendAfter(ctx context.Context, r Record, last uint64) (uint64, error) {
	return l.appendIf(ctx, r, r.Subject, last)
}

// appendIf is AppendAfter with a condition on the last record that matches filter. A body that is too large
// for a message is stored as a blob.
func (l *Log) appendIf(ctx context.Context, r Record, filter string, last uint64) (uint64, error) {
	var body blob.Handle
	if len(r.Body)+len(r.Kind)*2+len(r.Keeps) > l.Conn.MaxBodySize() {
		var err error
		if body, err = blob.Put(l.WithRunBlobs(ctx), bytes.NewReader(r.Body)); err != nil {
			return 0, err
		}
		r.Body, r.handle = nil, formatHandle(body)
	}
	sequence, err := l.publish(ctx, r, jetstream.WithExpectLastSequenceForSubject(last, l.prefix+stored+filter))
	if jsconn.ErrorCode(err) == jetstream.JSErrCodeStreamWrongLastSequence {
		return 0, nil
	}
	if r.handle != "" && (errors.Is(err, jetstream.ErrStreamNotFound) || err != nil && l.Ended.Load()) {
		// The run's sweep may have finished before the blob was stored.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), jsconn.RequestTimeout)
		defer cancel()
		_ = l.FreeBlobs(ctx, []string{body.ID})
	}
	return sequence, err
}

func (l *Log) publish(ctx context.Context, r Record, opts ...jetstream.PublishOpt) (sequence uint64, err error) {
	p := jsconn.Publisher{Conn: l.Conn, Stream: streamName(l.Name)}
	err = l.retry(ctx, func(ctx context.Context) error {
		ack, err := p.Try(ctx, l.message(r), opts...)
		if err == nil {
			sequence = ack.Sequence
			l.noteWritten(sequence)
		}
		return err
	})
	return sequence, err
}
