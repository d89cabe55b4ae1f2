package session

import (
	"context"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tarai/tarai/cluster/internal/runlog"
)

// A fetcher runs a loop for each open queue, which leases batches whenever the intake needs units.
type fetcher struct {
	life   *lifecycle
	leases *leases
	intake *intake
	// accept turns a lease, which may be nil, into the attempts that are to run. It calls beforeWait if it has
	// to wait for a token.
	accept func(l *lease, beforeWait func()) []*attempt
}

// open starts to fetch from a queue for one worker or for anyWorker, unless the queue is already open.
func (f *fetcher) open(name string, worker int) {
	ctx, cancel := context.WithCancel(context.Background()) // life.ctx may not be set yet
	q := &queue{name: name, worker: worker, stop: cancel}
	if !f.intake.addQueue(q, func() {
		defer context.AfterFunc(f.life.ctx, cancel)()
		defer context.AfterFunc(ctx, f.intake.wakeFetchLoops)()
		if c, err := f.life.log.QueueConsumer(ctx, name); ctx.Err() == nil && f.life.check(err) {
			f.loop(ctx, q, c)
		}
		f.intake.removeQueue(q)
	}) {
		cancel()
	}
}

func (f *fetcher) loop(ctx context.Context, q *queue, c jetstream.Consumer) {
	unitsPerBatch := 1 // in the latest batch
	for {
		units, empty := f.intake.awaitDemand(ctx, q)
		if units == 0 {
			return
		}
		batches := max(units/unitsPerBatch, 1)
		if !runlog.IsSharedQueue(q.name) {
			batches = 1 // each unit may have to wait for a token
		}
		msgs := f.leases.pull(ctx, c, batches, empty)
		if len(msgs) == 0 && !empty { // the queue is known to be empty only for as long as a long poll is waiting
			f.intake.report(q, nil, true)
			msgs = f.leases.pull(ctx, c, batches, true)
		}
		var fetched []*attempt
		for _, msg := range msgs {
			attempts := f.acceptPromptly(q, msg)
			fetched, unitsPerBatch = append(fetched, attempts...), max(len(attempts), 1)
		}
		f.intake.report(q, fetched, len(msgs) == 0)
		for _, a := range fetched {
			if a.index == 1 { // true once for each batch of several units
				f.life.spawn(func() { a.delivery.shareOnDemand(q, c) })
			}
		}
	}
}

// acceptPromptly leases and accepts a message. If the message's previous holder is slow to answer a ping, as a
// frozen process is, acceptPromptly does not hold up the queue. It returns nil, and the unit is added later.
func (f *fetcher) acceptPromptly(q *queue, msg jetstream.Msg) []*attempt {
	const maxPingWait = 10 * time.Millisecond
	reportStarved := func() { f.intake.report(q, nil, true) }
	if meta, err := msg.Metadata(); err != nil || meta.NumDelivered == 1 {
		return f.accept(f.leases.acquire(msg), reportStarved)
	}
	acquired, late := make(chan *lease), make(chan struct{})
	f.life.spawn(func() {
		l := f.leases.acquire(msg)
		select {
		case acquired <- l:
		case <-late:
			for _, a := range f.accept(l, func() {}) { // at most one, because a larger batch is split
				f.intake.addLate(q, a)
			}
		}
	})
	select {
	case l := <-acquired:
		return f.accept(l, reportStarved)
	case <-time.After(maxPingWait):
		close(late)
		return nil
	}
}
