package cluster

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tarai/tarai/internal/shared/delay"
)

// A lease is a delivered message that has not been acknowledged: a unit or a token. The
// server gives it to another once its holder stops renewing it.
//
// A holder cannot renew while the server is down, and a server that comes back takes the
// silence for death. So whoever is given a message again first asks whether it is still held.
type lease struct {
	msg     jetstream.Msg
	key     string // the subject on which its holder answers
	again   bool   // it has been delivered before
	answers *nats.Subscription
}

type leases struct {
	sync.Mutex
	held map[*lease]struct{}
}

// take starts to renew msg, and returns nil if a live process still has it.
func (s *session) take(msg jetstream.Msg) *lease {
	meta, err := msg.Metadata()
	if err != nil {
		return nil
	}
	l := &lease{msg: msg, key: fmt.Sprint(s.prefix, live, "holds.", meta.Sequence.Stream), again: meta.NumDelivered > 1}
	// A server that was killed may also have forgotten its last deliveries.
	if (l.again || s.c.sinceReconnect() < 2*s.Lease) && s.heldElsewhere(l) {
		return nil
	}
	s.leases.Lock()
	defer s.leases.Unlock()
	if s.leases.held == nil {
		s.leases.held = map[*lease]struct{}{}
	}
	s.leases.held[l] = struct{}{}
	return l
}

func (s *session) heldElsewhere(l *lease) bool {
	const reconnecting = time.Second // the holder needs as long to come back
	if wait := reconnecting - s.c.sinceReconnect(); wait > 0 && !delay.For(s.ctx, wait) {
		return true
	}
	ctx, cancel := context.WithTimeout(s.ctx, s.Lease/2)
	defer cancel()
	_, err := s.c.nc.RequestWithContext(ctx, l.key, nil)
	// A holder that does not answer is frozen or cut off. After any other error, the message comes again.
	return !errors.Is(err, nats.ErrNoResponders) && !errors.Is(err, context.DeadlineExceeded)
}

// renewLeases ignores errors, here and below: what is lost is made up for by the next renewal,
// or by another delivery.
func (s *session) renewLeases() {
	s.leases.Lock()
	defer s.leases.Unlock()
	for l := range s.leases.held {
		_ = l.msg.InProgress()
		if l.answers == nil { // most leases end before they need one
			l.answers, _ = s.c.nc.Subscribe(l.key, func(m *nats.Msg) { _ = m.Respond(nil) })
		}
	}
}

func (s *session) stopRenewing(l *lease) {
	s.leases.Lock()
	defer s.leases.Unlock()
	delete(s.leases.held, l)
	if l.answers != nil {
		_ = l.answers.Unsubscribe()
	}
}

// finish ends a lease for good.
func (s *session) finish(l *lease) {
	s.stopRenewing(l)
	_ = l.msg.Ack()
}

// release has a lease delivered again, after a delay.
func (s *session) release(l *lease, delay time.Duration) {
	s.stopRenewing(l)
	_ = l.msg.NakWithDelay(delay)
}

// fetch returns up to n messages that are waiting. With park it waits a while for one.
func (s *session) fetch(ctx context.Context, c jetstream.Consumer, n int, park bool) (msgs []jetstream.Msg) {
	var batch jetstream.MessageBatch
	var err error
	if park {
		// A request that a restart has lost is found out only by expiring.
		parked, cancel := context.WithTimeout(ctx, s.Lease/2)
		defer cancel()
		batch, err = c.Fetch(1, jetstream.FetchContext(parked))
	} else {
		batch, err = c.FetchNoWait(batchLimit(c, n))
	}
	if err == nil {
		for msg := range batch.Messages() {
			msgs = append(msgs, msg)
		}
		err = batch.Error()
	}
	if park && len(msgs) == 0 && err != nil && !errors.Is(err, context.DeadlineExceeded) {
		delay.For(ctx, 100*time.Millisecond)
	}
	return msgs
}
