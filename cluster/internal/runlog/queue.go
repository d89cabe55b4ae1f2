package runlog

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tarai/tarai/internal/shared/remote"
)

// JetStream has no priorities, so batches are divided among queues, each with its own consumer:
//
//   - one shared queue for each priority band;
//   - one more for each band of each limited kind, so that a unit that waits for a token delays no other kind;
//   - one for each worker that has been a target.
const (
	// UnroutableQueue holds units that no worker can run. It has no consumer.
	UnroutableQueue = "none"
	// noQueue is in the subject of a step that carries no batch.
	noQueue = "-"
)

// bandLimits are the highest priorities of all the bands but the last.
var bandLimits = [...]int{-100, -1, 0, 99}

func sharedQueue(band int) string        { return fmt.Sprint("b", band) }
func limitedQueue(kind, band int) string { return fmt.Sprintf("k%db%d", kind, band) }

// WorkerQueue returns the queue of the units that are targeted at a worker.
func WorkerQueue(number int) string { return fmt.Sprint("w", number) }

// IsSharedQueue reports whether a queue is for units that have no limit and no target.
func IsSharedQueue(name string) bool { return name[0] == 'b' }

// IsWorkerQueue reports whether a queue is for targeted units.
func IsWorkerQueue(name string) bool { return name[0] == 'w' }

// Queue returns the queue for a unit with this address and priority.
func (s *Spec) Queue(to remote.Address, priority int) string {
	kind := s.KindIndex(to.Kind)
	band, _ := slices.BinarySearch(bandLimits[:], priority)
	switch {
	case kind < 0 || s.Kinds[kind].Limit == 0 || to.Worker < 0:
		return UnroutableQueue
	case to.Targeted:
		return WorkerQueue(to.Worker)
	case s.Kinds[kind].Limit < 0:
		return sharedQueue(band)
	}
	return limitedQueue(kind, band)
}

// UntargetedQueues returns the queues from which every worker takes units.
func (s *Spec) UntargetedQueues() (names []string) {
	for band := range len(bandLimits) + 1 {
		names = append(names, sharedQueue(band))
		for kind, k := range s.Kinds {
			if k.Limit > 0 {
				names = append(names, limitedQueue(kind, band))
			}
		}
	}
	return names
}

// QueueConsumer returns the consumer that leases the batches of a queue.
func (l *Log) QueueConsumer(ctx context.Context, queue string) (jetstream.Consumer, error) {
	return l.leasingConsumer(ctx, queue, UnitSubjectPrefix+queue+".>")
}

// TokenConsumer returns the consumer that leases the tokens of a limited kind.
func (l *Log) TokenConsumer(ctx context.Context, kind int) (jetstream.Consumer, error) {
	return l.leasingConsumer(ctx, fmt.Sprint("tokens", kind), fmt.Sprintf("token.%d.*", kind))
}

// CreateTokens stores as many tokens for each kind as its limit allows. It is idempotent.
func (l *Log) CreateTokens(ctx context.Context) error {
	const maxLimit = 10_000
	for k, kind := range l.Kinds {
		if kind.Limit > maxLimit {
			return fmt.Errorf("the limit of %q is above %d", kind.Name, maxLimit)
		}
		for n := range kind.Limit {
			if _, err := l.AppendOnce(ctx, Record{Subject: fmt.Sprintf("token.%d.%d", k, n)}); err != nil {
				return err
			}
		}
	}
	return nil
}

// leasingConsumer returns the consumer with this name, which all processes share, and creates it if necessary.
// It delivers each record that matches filter again and again, a lease apart, until the record is acknowledged.
func (l *Log) leasingConsumer(ctx context.Context, name, filter string) (c jetstream.Consumer, err error) {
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
