package runlog

import (
	"context"
	"fmt"

	"github.com/nats-io/nats.go"

	"github.com/tarai/tarai/cluster/internal/codec"
)

// A Step is the body of a record that is written on behalf of an owner. One step may complete or requeue some
// of the owner's units, add new units, and free blobs. It is one message, and is therefore atomic.
type Step struct {
	_     struct{} `cbor:",toarray"`
	Units []Unit   // of the batch that the record carries

	Closed []int // the owner's units that this step completes or requeues, by index

	// A commit may need more records than one, for example for children in different queues. The step holds
	// the others in a transactional outbox. They are appended before the owner's next step, either by this
	// step's writer or by the process that takes over from it. The blobs in Frees are freed in the same way.
	Outbox []OutboxRecord
	Frees  []string

	// A step may instead flush the effects of a handler that is still running.
	FlushedBy int      // the index of that handler's unit
	Flushed   []Effect // what a retry of that unit must repeat
}

// An OutboxRecord is a record that waits in a step's outbox. It is appended only if its subject is empty, so
// delivering an outbox is idempotent.
type OutboxRecord struct {
	_       struct{} `cbor:",toarray"`
	Subject string
	Header  nats.Header
	Body    []byte
}

const stepRole, partRole = "step", "part"

func stepSubject(queue, owner string) string {
	return UnitSubjectPrefix + queue + "." + owner + "." + stepRole
}

// stepFilter matches all the steps of an owner.
func stepFilter(owner string) string { return stepSubject("*", owner) }

func partSubject(queue, owner, batch string) string {
	return UnitSubjectPrefix + queue + "." + owner + "." + partRole + "." + batch
}

func errDamaged(r *Record) error { return fmt.Errorf("its record %d is damaged", r.Sequence) }

func (l *Log) stepOf(ctx context.Context, r *Record) (st Step, err error) {
	body, err := l.Body(ctx, r)
	if err == nil && codec.Decode(body, &st) != nil {
		err = errDamaged(r)
	}
	return st, err
}

// stepsBackward visits an owner's steps that follow the sequence after, latest first. Each step names the one
// before it, which saves the server a search.
func (l *Log) stepsBackward(ctx context.Context, owner string, after uint64, visit func(*Record) error) error {
	r, err := l.Last(ctx, stepFilter(owner))
	for err == nil && r != nil && r.Sequence > after {
		if err = visit(r); err != nil || r.previous <= after {
			break
		}
		r, err = l.at(ctx, r.previous)
	}
	return err
}
