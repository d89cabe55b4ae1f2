// Package link is one process's part in the run of a workflow. It implements [remote.Link] on top of the log that
// package runlog defines.
//
// The run has the name, the state record and the blobs of a pool's run, but no units. Its spec lists one kind,
// whose name is the protocol of the workflow's processes.
package link

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tarai/tarai/cluster/internal/runlog"
	"github.com/tarai/tarai/internal/shared/delay"
	"github.com/tarai/tarai/internal/shared/remote"
)

// A Config holds the options of a run.
type Config struct {
	Name       string
	Lease      time.Duration // used only by the submitter that begins the run
	Tries      int           // likewise
	JoinWithin time.Duration // how long a worker waits for the run to begin; zero means no limit
	SubmitOnly bool
}

// A link implements [remote.Link].
type link struct {
	log          *runlog.Log
	settings     remote.LinkSettings
	stateChanged chan struct{}

	mu            sync.Mutex
	subscriptions []*nats.Subscription
}

// Open is a [remote.LinkOpener] for the run that config names.
func Open(ctx context.Context, store runlog.Store, config Config, protocol string, submit bool) (remote.Link, error) {
	spec := runlog.NewLinkSpec(protocol, config.Lease, config.Tries)
	sameProtocol := func(l *runlog.Log) bool { return slices.Equal(l.Kinds, spec.Kinds) }
	var log *runlog.Log
	var err error
	if submit {
		log, err = store.BeginOrResume(ctx, config.Name, spec, func(l *runlog.Log, state *runlog.Record) bool {
			return sameProtocol(l) && (state == nil || state.Status == runlog.StatusReady)
		})
	} else {
		log, err = join(ctx, store, config, sameProtocol)
	}
	if err != nil {
		return nil, err
	}
	if !sameProtocol(log) {
		return nil, fmt.Errorf("cluster: the run %q belongs to another program, or to another version of Tarai", config.Name)
	}
	l := &link{log: log, stateChanged: make(chan struct{}, 1)}
	l.settings = remote.LinkSettings{Lease: log.Lease, Tries: log.Tries, MaxMessage: log.Conn.MaxBodySize()}
	if err = l.subscribe(runlog.StateSubject, l.onState); err == nil && submit {
		l.settings.Resumed, l.settings.SubmitOnly = log.Nonce != spec.Nonce, config.SubmitOnly
		err = l.beginTerm(ctx)
	}
	if err != nil {
		l.unsubscribe()
		return nil, fmt.Errorf("cluster: opening the run %q: %w", config.Name, err)
	}
	return l, nil
}

// join waits for a run to join. It passes over a run of another protocol whose submitter is dead, because the next
// submitter replaces that run.
func join(ctx context.Context, store runlog.Store, config Config, sameProtocol func(*runlog.Log) bool) (*runlog.Log, error) {
	const pause = 200 * time.Millisecond
	for began := time.Now(); ; {
		log, err := store.Join(ctx, config.Name, config.JoinWithin)
		overdue := config.JoinWithin > 0 && time.Since(began) > config.JoinWithin
		if err != nil || sameProtocol(log) || overdue || log.Ping(ctx, runlog.SubmitterSubject) == nil {
			return log, err
		}
		if !delay.For(ctx, pause) {
			return nil, context.Cause(ctx)
		}
	}
}

// beginTerm makes this process the run's submitter, and lets workers join.
func (l *link) beginTerm(ctx context.Context) error {
	if err := l.subscribe(runlog.SubmitterSubject, runlog.AnswerPing); err != nil {
		return err
	}
	if err := l.log.Append(ctx, runlog.Record{Subject: runlog.TermSubject}); err != nil {
		return err
	}
	l.settings.Term = l.log.LastWritten()
	_, err := l.log.AppendOnce(ctx, runlog.Record{Subject: runlog.StateSubject, Status: runlog.StatusReady})
	return err
}

func (l *link) isSubmitter() bool { return l.settings.Term != 0 }

func (l *link) subscribe(subject string, handler nats.MsgHandler) error {
	sub, err := l.log.Subscribe(subject, handler)
	if err == nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.subscriptions = append(l.subscriptions, sub)
	}
	return err
}

func (l *link) unsubscribe() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, sub := range l.subscriptions {
		_ = sub.Unsubscribe() // fails only if the connection has closed
	}
}

func (l *link) Settings() remote.LinkSettings { return l.settings }

func (l *link) Send(address string, message []byte) error {
	if err := l.log.Send(runlog.AddressSubject(address), message); errors.Is(err, nats.ErrMaxPayload) {
		return fmt.Errorf("cluster: a message of %d bytes exceeds the server's max_payload", len(message))
	}
	return nil // any other error is one of the ways to lose a message
}

func (l *link) Receive(address string, handle func([]byte)) error {
	return l.subscribe(runlog.AddressSubject(address), func(m *nats.Msg) { handle(m.Data) })
}

func (l *link) Put(ctx context.Context, table, key string, record []byte) error {
	err := l.log.Append(ctx, runlog.Record{Subject: runlog.TableSubject(table, key), Number: len(record), Body: record})
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return remote.ErrRunOver
	}
	return err
}

func (l *link) Get(ctx context.Context, table, key string) ([]byte, error) {
	r, err := l.log.Last(ctx, runlog.TableSubject(table, key))
	if r == nil || r.Number == 0 {
		return nil, err
	}
	return r.Body, nil
}

func (l *link) Keys(ctx context.Context, table string) (map[string]bool, error) {
	keys := map[string]bool{}
	return keys, l.log.ScanHeaders(ctx, runlog.TableSubject(table, "*"), func(r *runlog.Record) {
		if r.Number > 0 {
			keys[r.ID()] = true
		} else {
			delete(keys, r.ID())
		}
	})
}

func (l *link) WithBlobs(ctx context.Context) context.Context { return l.log.WithRunBlobs(ctx) }

// onState handles the live notification of a state record.
func (l *link) onState(m *nats.Msg) {
	if l.log.Parse("", 0, m.Header, nil).Status == runlog.StatusReady {
		return
	}
	l.log.Ended.Store(true)
	select {
	case l.stateChanged <- struct{}{}:
	default:
	}
}

// Watch also polls the log, because a notification may be lost.
func (l *link) Watch(ctx context.Context) error {
	polling, stop := context.WithCancel(ctx)
	defer stop()
	fault := make(chan error, 1)
	go func() {
		var err error
		for err == nil && delay.For(polling, l.log.Lease/5) {
			_, err = l.check(polling)
		}
		fault <- err
	}()
	var err error
	select {
	case err = <-fault:
	case <-l.stateChanged:
		stop()
		<-fault //nolint:errcheck // the poll has been stopped, so its error means nothing
		err = remote.ErrRunOver
	}
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case !errors.Is(err, remote.ErrRunOver):
		return fmt.Errorf("cluster: in the run %q: %w", l.log.Name, err)
	case l.isSubmitter():
		return fmt.Errorf("cluster: the run %q has been removed, perhaps by a second submitter of that name", l.log.Name)
	}
	return err
}

// check returns the run's state record, or an error if the run is over for this process.
func (l *link) check(ctx context.Context) (state *runlog.Record, err error) {
	state, err = l.log.State(ctx)
	if errors.Is(err, jetstream.ErrStreamNotFound) || err == nil && state.Status != runlog.StatusReady {
		l.log.Ended.Store(true)
		return nil, remote.ErrRunOver
	}
	if err != nil || !l.isSubmitter() {
		return state, err
	}
	// A submitter that was frozen did not answer pings, so another may have resumed its run.
	latest, err := l.log.Last(ctx, runlog.TermSubject)
	if latest != nil && latest.Sequence != l.settings.Term {
		return nil, errors.New("a second submitter of that name has taken it over")
	}
	return state, err
}

// Close leaves the run in the log if the server cannot be reached within a lease. The next submitter resumes it.
func (l *link) Close() {
	defer l.unsubscribe()
	if nc := l.log.Conn.NATS; !l.isSubmitter() {
		if nc.IsConnected() {
			_ = nc.FlushTimeout(time.Second) // if this fails, the submitter waits for the worker's lease to expire
		}
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), l.log.Lease)
	defer cancel()
	state, err := l.check(ctx)
	if err == nil {
		_, err = l.log.AppendAfter(ctx, runlog.Record{Subject: runlog.StateSubject, Status: runlog.StatusDrained}, state.Sequence)
	}
	if err == nil { // the server is reachable, and there may be many blobs to free
		_ = l.log.Remove(context.Background()) // if this fails, the next run of this name finishes the removal
	}
}
