package session

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tarai/tarai/cluster/internal/jsconn"
	"github.com/tarai/tarai/cluster/internal/runlog"
	"github.com/tarai/tarai/internal/shared/delay"
)

// A lease is a message, either a batch or a token, that has been delivered to this process and not yet
// acknowledged. If the process stops renewing it, the server delivers the message again.
//
// A holder cannot renew its leases while the server is down, and a server that returns treats that silence as
// the holder's death. So a process that receives a redelivered message first pings the previous holder.
type lease struct {
	msg         jetstream.Msg
	sequence    uint64 // of the message in the log
	redelivered bool
	pings       *nats.Subscription // answers pings; nil until the first renewal; guarded by leases.mu
}

// leases is the set of leases that this process holds and renews.
//
// Errors from renewals and acknowledgements are ignored. The next renewal, or another delivery, makes up for a
// message that is lost.
type leases struct {
	life *lifecycle

	mu   sync.Mutex
	held map[*lease]struct{}
}

func newLeases(life *lifecycle) *leases { return &leases{life: life, held: map[*lease]struct{}{}} }

// acquire starts to renew a delivered message. It returns nil if a live process still holds the message.
func (ls *leases) acquire(msg jetstream.Msg) *lease {
	meta, err := msg.Metadata()
	if err != nil {
		return nil
	}
	l := &lease{msg: msg, sequence: meta.Sequence.Stream, redelivered: meta.NumDelivered > 1}
	// A server that was killed may have forgotten its last deliveries, and so present a redelivery as the first.
	serverRestarted := ls.life.log.Conn.SinceReconnect() < 2*ls.life.log.Lease
	if (l.redelivered || serverRestarted) && ls.isHeldElsewhere(l) {
		return nil
	}
	ls.mu.Lock()
	defer ls.mu.Unlock()
	ls.held[l] = struct{}{}
	return l
}

// isHeldElsewhere pings the previous holder of a message. If in doubt it reports true, which is safe because
// the message will be delivered again.
func (ls *leases) isHeldElsewhere(l *lease) bool {
	const reconnectTime = time.Second // how much later than this process the holder may reconnect
	ctx, log := ls.life.ctx, ls.life.log
	if wait := reconnectTime - log.Conn.SinceReconnect(); wait > 0 && !delay.For(ctx, wait) {
		return true
	}
	// A holder that is subscribed but does not answer in time is frozen or cut off, and counts as dead.
	err := log.Ping(ctx, runlog.HolderSubject(l.sequence))
	return !errors.Is(err, nats.ErrNoResponders) && !errors.Is(err, context.DeadlineExceeded)
}

func (ls *leases) renewAll() {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	for l := range ls.held {
		_ = l.msg.InProgress()
		if l.pings == nil { // most leases end before their first renewal, and never need a subscription
			l.pings, _ = ls.life.log.Subscribe(runlog.HolderSubject(l.sequence), runlog.AnswerPing)
		}
	}
}

// forget stops renewing a lease, and tells the server nothing.
func (ls *leases) forget(l *lease) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	delete(ls.held, l)
	if l.pings != nil {
		_ = l.pings.Unsubscribe()
	}
}

// ack ends a lease so that its message is not delivered again.
func (ls *leases) ack(l *lease) {
	ls.forget(l)
	_ = l.msg.Ack()
}

// nak ends a lease so that its message is delivered again, after a delay.
func (ls *leases) nak(l *lease, after time.Duration) {
	ls.forget(l)
	_ = l.msg.NakWithDelay(after)
}

// pull returns up to n messages that are waiting in a consumer. With longPoll it instead waits a while for one.
// The caller must pass each message to acquire.
func (ls *leases) pull(ctx context.Context, c jetstream.Consumer, n int, longPoll bool) (msgs []jetstream.Msg) {
	var batch jetstream.MessageBatch
	var err error
	if longPoll {
		// If the server restarts and loses the request, only the timeout reveals that.
		polling, cancel := context.WithTimeout(ctx, ls.life.log.Lease/2)
		defer cancel()
		batch, err = c.Fetch(1, jetstream.FetchContext(polling))
	} else {
		batch, err = c.FetchNoWait(jsconn.FetchLimit(c, n))
	}
	if err == nil {
		for msg := range batch.Messages() {
			msgs = append(msgs, msg)
		}
		err = batch.Error()
	}
	if longPoll && len(msgs) == 0 && err != nil && !errors.Is(err, context.DeadlineExceeded) {
		delay.For(ctx, 100*time.Millisecond) // the caller will retry, and must not spin
	}
	return msgs
}
