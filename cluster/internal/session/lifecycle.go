package session

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tarai/tarai/cluster/internal/codec"
	"github.com/tarai/tarai/cluster/internal/jsconn"
	"github.com/tarai/tarai/cluster/internal/runlog"
	"github.com/tarai/tarai/internal/shared/delay"
	"github.com/tarai/tarai/internal/shared/remote"
)

// A lifecycle is what all the parts of a session share: the log, the context, the background goroutines, and
// the handling of errors from the server.
type lifecycle struct {
	log         *runlog.Log
	isSubmitter bool

	// These are set once, by start.
	ctx  context.Context // ends when the run ends in this process
	host remote.Host

	// keepRun tells the submitter not to end and remove the run when it closes.
	keepRun atomic.Bool

	mu         sync.Mutex // orders spawn with start and close
	closing    bool
	goroutines sync.WaitGroup
}

func (l *lifecycle) start(ctx context.Context, host remote.Host) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ctx, l.host = ctx, host
}

// close waits for the spawned goroutines, and allows no more.
func (l *lifecycle) close() {
	l.mu.Lock()
	l.closing = true
	l.mu.Unlock()
	l.goroutines.Wait()
}

// spawn runs fn on a goroutine that close waits for. Before start or after close, it only reports false.
func (l *lifecycle) spawn(fn func()) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closing || l.ctx == nil {
		return false
	}
	l.goroutines.Go(fn)
	return true
}

// spawnOrRun is spawn for work that must be done even if the session is closing.
func (l *lifecycle) spawnOrRun(fn func()) {
	if !l.spawn(fn) {
		fn()
	}
}

// tick is the period of lease renewals, heartbeats and polling.
func (l *lifecycle) tick() time.Duration { return l.log.Lease / 5 }

// every calls fn periodically until the run ends in this process.
func (l *lifecycle) every(period time.Duration, fn func()) {
	l.spawn(func() {
		for delay.For(l.ctx, period) {
			fn()
		}
	})
}

// everyUntilStopped calls fn periodically until stop is called, even if the run has ended.
func (l *lifecycle) everyUntilStopped(period time.Duration, fn func()) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(l.ctx))
	var running sync.WaitGroup
	running.Go(func() {
		for delay.For(ctx, period) {
			fn()
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}

// graceContext returns a context for cleaning up. It ends one lease after the run has ended in this process.
func (l *lifecycle) graceContext() (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(l.ctx))
	go func() {
		defer cancel()
		select {
		case <-l.ctx.Done():
			delay.For(ctx, l.log.Lease)
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}

// check reports whether err, the result of an operation on the log, is nil. The log has already retried whatever
// can be retried, so any error ends the run in this process.
func (l *lifecycle) check(err error) bool {
	switch {
	case err == nil || l.ctx.Err() != nil:
	case errors.Is(err, jetstream.ErrStreamNotFound):
		// The stream is removed when the run ends, and this process may have missed the notification.
		l.endAsRemoved()
	default:
		if !l.isSubmitter && jsconn.IsServerError(err) {
			// Otherwise the submitter would wait for ever for workers that cannot work.
			l.log.Broadcast(runlog.ServerErrorSubject, err.Error())
		}
		l.leave(err)
	}
	return err == nil
}

// checkStep is check for the result of appending a step, and returns err. Being fenced off loses only one batch,
// so it does not end the run here. (The seed has no batch, and newSeed ends the run if the seed is fenced off.)
func (l *lifecycle) checkStep(err error) error {
	if !errors.Is(err, runlog.ErrFenced) {
		l.check(err)
	}
	return err
}

// leave ends the run in this process with an error, and leaves the run in the log so that it can be resumed.
func (l *lifecycle) leave(cause error) {
	l.keepRun.Store(true)
	l.host.End(remote.Ending{Err: fmt.Errorf("cluster: in the run %q: %w", l.log.Name, cause)})
}

// onServerError handles, in the submitter, the report that check sends from another process.
func (l *lifecycle) onServerError(m *nats.Msg) {
	var text string
	if codec.Decode(m.Data, &text) == nil {
		l.spawn(func() { l.leave(fmt.Errorf("a worker had to leave: %s", text)) })
	}
}

// endAsRemoved ends the run in this process because another process has removed it. That is an error only for a
// submitter.
func (l *lifecycle) endAsRemoved() {
	l.log.Ended.Store(true)
	l.keepRun.Store(true)
	var e remote.Ending
	if l.isSubmitter {
		e.Err = fmt.Errorf("cluster: the run %q has been removed, perhaps by a second submitter of that name", l.log.Name)
	}
	l.host.End(e)
}

// signal sends on a channel of capacity 1, unless a signal is already pending.
func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
