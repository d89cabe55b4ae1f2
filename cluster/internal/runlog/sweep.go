package runlog

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tarai/tarai/blob"
)

// Remove deletes the run, and the blobs that are not to outlast it. If it fails halfway, the next submitter of
// the same name finishes the job.
func (l *Log) Remove(ctx context.Context) error {
	l.Ended.Store(true)
	reserved, err := l.Last(ctx, reservedSubject)
	if err == nil && (reserved != nil || l.hasFormat1) {
		if err = l.Append(ctx, Record{Subject: StateSubject, Status: StatusRemoving}); err == nil {
			err = l.sweep(ctx)
		}
	}
	if err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) {
		return err
	}
	return l.deleteStream(ctx)
}

func (l *Log) deleteStream(ctx context.Context) error {
	return l.Conn.Retry(ctx, func(ctx context.Context) error {
		stream, err := l.Conn.JS.Stream(ctx, streamName(l.Name))
		if err == nil && l.owns(stream) {
			err = l.Conn.JS.DeleteStream(ctx, streamName(l.Name))
		}
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			return nil
		}
		return err
	})
}

// EnsureSweep makes Remove sweep the run even if no upload is ever reserved. It appends an empty reservation.
func (l *Log) EnsureSweep(ctx context.Context) error {
	if l.sweepEnsured.Load() {
		return nil
	}
	err := l.Append(ctx, Record{Subject: reservedSubject})
	l.sweepEnsured.Store(err == nil)
	return err
}

var errSweeping = errors.New("cluster: the run has ended")

// CheckNotSweeping fails if the sweep has begun. Call it after storing the record that keeps an upload, and
// before making the upload part of an object that others know. A sweep that has begun may have missed that
// record, and would then delete a part of the object.
func (l *Log) CheckNotSweeping(ctx context.Context) error {
	state, err := l.State(ctx)
	if err == nil && state.Status == StatusRemoving {
		return errSweeping
	}
	return err
}

// sweep frees the reserved uploads that no record keeps, the adopted objects, and the objects that steps were
// to free.
func (l *Log) sweep(ctx context.Context) error {
	var reserved, objects []string
	kept, end, read := map[string]bool{}, l.LastWritten(), uint64(0)
	visit := func(r *Record) (err error) {
		for id := range strings.SplitSeq(r.Keeps, ",") {
			kept[id] = true
		}
		switch read = r.Sequence; {
		case r.Subject == reservedSubject:
			for n := range r.Number {
				reserved = append(reserved, reservedID(r.List, n))
			}
		case r.Subject == adoptedSubject:
			objects = append(objects, r.List)
		case r.frees > 0:
			frees, err := l.freesOf(ctx, r)
			objects = append(objects, frees...)
			return err
		}
		if h, err := parseHandle(r.handle); err == nil { // format 1 did not reserve the blobs of large bodies
			reserved = append(reserved, h.ID)
		}
		return nil
	}
	for read < end { // a scan may end early, because a stream that is closing reports that it has no more records
		if err := l.scan(ctx, ">", read, headersOnly, visit); err != nil {
			return err
		}
		if _, err := l.State(ctx); err != nil {
			return err
		}
	}
	slices.Sort(reserved)
	reserved = slices.DeleteFunc(slices.Compact(reserved), func(id string) bool { return kept[id] })
	return cmp.Or(l.FreeBlobs(ctx, append(objects, reserved...)), forEachBlob(ctx, reserved, l.Blobs.DropUpload))
}

// freesOf returns the objects that a step frees, given only its headers.
func (l *Log) freesOf(ctx context.Context, r *Record) ([]string, error) {
	whole, err := l.at(ctx, r.Sequence)
	if err != nil {
		return nil, err
	}
	st, err := l.stepOf(ctx, whole)
	if errors.Is(err, blob.ErrNotFound) { // an interrupted sweep has already deleted the step's body
		return nil, nil
	}
	return st.Frees, err
}
