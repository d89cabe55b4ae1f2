package runlog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tarai/tarai/cluster/internal/jsblob"
	"github.com/tarai/tarai/cluster/internal/jsconn"
	"github.com/tarai/tarai/internal/shared/delay"
)

const currentFormat = 2

// The keys in the stream's metadata.
const (
	formatKey   = "tarai.run.format"
	specKey     = "tarai.run.charter"
	migratedKey = "tarai.run.migrated"
)

// ErrNoRun is returned by [Store.Join] if no run of the name began in time.
var ErrNoRun = errors.New("cluster: no such run is in progress")

// A Store is where runs and their blobs are kept.
type Store struct {
	Conn  *jsconn.Conn
	Blobs *jsblob.Store
}

func streamName(run string) string { return "TARAI_RUN_" + run }

func subjectPrefix(name, nonce string) string { return "tarai.run." + name + "." + nonce + "." }

// find returns the log of a run, or jetstream.ErrStreamNotFound.
func (s Store) find(ctx context.Context, name string) (*Log, error) {
	l := &Log{Store: s, Name: name}
	if err := s.Conn.Retry(ctx, func(ctx context.Context) (err error) {
		l.stream, err = s.Conn.JS.Stream(ctx, streamName(name))
		return err
	}); err != nil {
		return nil, err
	}
	metadata := l.stream.CachedInfo().Config.Metadata
	if l.format, _ = strconv.Atoi(metadata[formatKey]); l.format < 1 || l.format > currentFormat {
		return nil, fmt.Errorf("cluster: the run %q is stored in format %q, and this program knows only 1 to %d", name, metadata[formatKey], currentFormat)
	}
	if err := json.Unmarshal([]byte(metadata[specKey]), &l.Spec); err != nil || l.Lease <= 0 {
		return nil, fmt.Errorf("cluster: the description of the run %q is damaged", name)
	}
	l.prefix = subjectPrefix(name, l.Nonce)
	l.hasFormat1 = l.format == 1 || metadata[migratedKey] != ""
	return l, nil
}

// BeginOrResume opens a run for its submitter. If there is an unfinished run of this name, it returns that run if
// resumable accepts it and its state record, which may be nil, and otherwise removes it. If there is then no run, it
// creates one with the given spec. The caller can tell which happened from the log's Nonce.
func (s Store) BeginOrResume(ctx context.Context, name string, spec Spec, resumable func(*Log, *Record) bool) (*Log, error) {
	switch l, err := s.find(ctx, name); {
	case errors.Is(err, jetstream.ErrStreamNotFound):
	case err != nil:
		return nil, err
	case l.Ping(ctx, SubmitterSubject) == nil:
		return nil, fmt.Errorf("cluster: another process is submitting the run %q: use another name", name)
	default:
		state, err := l.Last(ctx, StateSubject)
		if err != nil {
			return nil, err
		}
		if (state == nil || state.Status != StatusRemoving) && resumable(l, state) {
			return l, nil
		}
		if err := l.Remove(ctx); err != nil {
			return nil, fmt.Errorf("cluster: removing the earlier run %q: %w", name, err)
		}
	}
	if err := s.create(ctx, name, spec); err != nil && !errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
		return nil, fmt.Errorf("cluster: beginning the run %q: %w", name, err)
	}
	return s.find(ctx, name)
}

func (s Store) create(ctx context.Context, name string, spec Spec) error {
	prefix := subjectPrefix(name, spec.Nonce)
	return s.Conn.Retry(ctx, func(ctx context.Context) error {
		_, err := s.Conn.CreateStream(ctx, jetstream.StreamConfig{
			Name: streamName(name), Subjects: []string{prefix + stored + ">"},
			Storage: jetstream.FileStorage, Discard: jetstream.DiscardNew,
			MaxConsumers: 1 << 16, // each targeted worker needs one, and the server's default allows too few
			RePublish:    &jetstream.RePublish{Source: prefix + stored + "note.>", Destination: prefix + live + "note.>"},
			Metadata:     map[string]string{formatKey: strconv.Itoa(currentFormat), specKey: spec.toJSON()},
		})
		return err
	})
}

// Join waits until a run of this name is ready for workers, and returns its log. A zero timeout means no limit.
func (s Store) Join(ctx context.Context, name string, timeout time.Duration) (*Log, error) {
	var oldFormat bool // only the submitter may migrate a run
	for began := time.Now(); timeout == 0 || time.Since(began) < timeout; {
		l, err := s.find(ctx, name)
		oldFormat = err == nil && l.format < currentFormat
		if err == nil && !oldFormat {
			var state *Record
			if state, err = l.Last(ctx, StateSubject); state != nil && state.Status == StatusReady {
				return l, nil
			}
		}
		if err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) {
			return nil, err
		}
		if !delay.For(ctx, min(20*time.Millisecond+time.Since(began)/20, time.Second)) {
			return nil, context.Cause(ctx)
		}
	}
	if oldFormat {
		return nil, fmt.Errorf("%w: %q is in an older format, until its submitter is upgraded and resumes it", ErrNoRun, name)
	}
	return nil, fmt.Errorf("%w: waited %v for %q", ErrNoRun, timeout, name)
}

// ClaimWorkerNumbers returns n worker numbers that no process has had before.
func (l *Log) ClaimWorkerNumbers(ctx context.Context, n int) (numbers []int, err error) {
	for next := 0; len(numbers) < n; next++ {
		last, err := l.Last(ctx, WorkerSubjectPrefix+"*")
		if err != nil {
			return nil, err
		}
		if last != nil {
			next = max(next, last.Number+1)
		}
		added, err := l.AppendOnce(ctx, Record{Subject: WorkerSubjectPrefix + strconv.Itoa(next), Number: next})
		if err != nil {
			return nil, err
		}
		if added {
			numbers = append(numbers, next)
		}
	}
	return numbers, nil
}
