package session

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tarai/tarai/cluster/internal/jsconn"
	"github.com/tarai/tarai/cluster/internal/runlog"
	"github.com/tarai/tarai/internal/shared/delay"
)

// A delivery is a batch that this process has leased. The lease ends when each unit has been either settled or
// abandoned. A unit is settled once the log records that it is complete, or has been requeued in another batch.
// If any unit is abandoned, the server delivers the batch again.
type delivery struct {
	session  *session
	lease    *lease
	record   *runlog.Record
	steps    *runlog.StepWriter
	attempts []*attempt // by the index of their units
	group    groupCommit

	gapsChecked atomic.Uint64 // the count of lease gaps when this process was last known to hold the batch

	mu        sync.Mutex
	remaining int  // the units that are neither settled nor abandoned
	abandoned bool // some unit has been abandoned
}

// accept makes a delivery of a lease, which may be nil, and returns the attempts that are to run. It calls
// beforeWait if it has to wait for a token.
func accept(s *session, l *lease, beforeWait func()) []*attempt {
	if l == nil {
		return nil
	}
	r := s.log.Parse(l.msg.Subject(), l.sequence, l.msg.Headers(), l.msg.Data())
	d := &delivery{session: s, lease: l, record: r, remaining: r.Units}
	d.steps = s.log.NewStepWriter(r.Batch, s.targets.onStored, d.onFenced)
	d.group.init(d)
	d.gapsChecked.Store(s.leaseGaps.count())
	for index := range r.Units {
		d.attempts = append(d.attempts, newAttempt(d, index))
	}
	switch {
	case d.isSingle():
		if d.attempts[0].admit(beforeWait) {
			return d.attempts
		}
	case !s.life.check(d.loadUnits()):
		d.abandon(r.Units, 0)
	case !l.redelivered:
		return d.attempts
	default:
		s.commits.inBackground(d.split)
	}
	return nil
}

// isSingle reports whether the batch has only one unit.
func (d *delivery) isSingle() bool { return d.record.Units <= 1 }

// unitID returns the ID of one of the batch's units. The unit keeps that ID if the batch is split.
func (d *delivery) unitID(index int) string {
	if d.isSingle() {
		return d.record.Batch
	}
	return fmt.Sprint(d.record.Batch, "-", index)
}

// loadUnits reads the batch's body, and gives each attempt its unit.
func (d *delivery) loadUnits() error {
	units, err := d.session.log.UnitsOf(d.session.life.ctx, d.record)
	if err != nil {
		return err
	}
	for i, a := range d.attempts {
		a.unit = &units[i]
	}
	return nil
}

// split takes over a batch whose previous holder was lost, and requeues each unfinished unit in a batch of its
// own. One of the units may be what killed that process, and attempts are counted only for single units.
func (d *delivery) split() {
	life := d.session.life
	history, err := d.steps.TakeOver(life.ctx, len(d.attempts))
	if !life.check(err) {
		d.abandon(len(d.attempts), 0)
		return
	}
	d.settle(len(history.Closed))
	var unfinished []*attempt
	var batches []*childBatch
	for _, a := range d.attempts {
		if !history.Closed[a.index] {
			c := a.asChild()
			c.Flushed = history.Flushed[a.index]
			unfinished = append(unfinished, a)
			batches = append(batches, &childBatch{route: c.Route, id: a.id, status: runlog.StatusRequeued, children: []child{c}})
		}
	}
	d.requeue(unfinished, batches)
}

// shareOnDemand requeues the units that have not started, as soon as another process is waiting for work from
// their queue. Until then they stay in this process, and so run in order.
func (d *delivery) shareOnDemand(q *queue, c jetstream.Consumer) {
	const firstPause, longestPause = 10 * time.Millisecond, 200 * time.Millisecond
	s := d.session
	for pause := firstPause; delay.For(s.life.ctx, pause) && s.intake.hasReady(q, d); pause = min(2*pause, longestPause) {
		ctx, cancel := context.WithTimeout(s.life.ctx, jsconn.RequestTimeout)
		info, err := c.Info(ctx)
		cancel()
		if err == nil && info.NumWaiting > 0 {
			d.share(q)
			return
		}
	}
}

func (d *delivery) share(q *queue) {
	s := d.session
	s.commits.begin()
	defer s.commits.end(1)
	unstarted := s.intake.withdraw(q, func(a *attempt) bool { return a.delivery == d })
	children := make([]child, len(unstarted))
	for i, a := range unstarted {
		children[i] = a.asChild()
	}
	d.group.expectFewer(len(unstarted))
	d.requeue(unstarted, s.batcher.spread(children))
}

// requeue moves units to new batches, which must hold them in the same order as attempts.
func (d *delivery) requeue(attempts []*attempt, batches []*childBatch) {
	life := d.session.life
	for _, b := range batches {
		n := len(b.children)
		err := d.steps.Append(life.ctx, runlog.Record{Moved: n}, runlog.Step{Closed: indexesOf(attempts[:n])}, b.stored())
		if life.checkStep(err) != nil {
			d.abandon(len(attempts), 0)
			return
		}
		d.settle(n)
		attempts = attempts[n:]
	}
}

func indexesOf(attempts []*attempt) []int {
	indexes := make([]int, len(attempts))
	for i, a := range attempts {
		indexes[i] = a.index
	}
	return indexes
}

// settle records that n more units are settled.
func (d *delivery) settle(n int) { d.countOff(n, false, 0) }

// abandon records that n more units are to be delivered again, after a delay.
func (d *delivery) abandon(n int, after time.Duration) { d.countOff(n, true, after) }

// countOff ends the lease when no unit remains.
func (d *delivery) countOff(n int, abandoned bool, after time.Duration) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.abandoned = d.abandoned || abandoned
	switch d.remaining -= n; {
	case n == 0 || d.remaining > 0 || d.steps.Fenced():
	case d.abandoned:
		d.session.leases.nak(d.lease, after)
	default:
		d.session.leases.ack(d.lease)
	}
}

// checkFenced looks in the log for a takeover, if there has been a lease gap since it last looked.
func (d *delivery) checkFenced() {
	s := d.session
	if gaps := s.leaseGaps.count(); gaps != d.gapsChecked.Load() && s.life.check(d.steps.CheckFenced(s.life.ctx)) {
		d.gapsChecked.Store(gaps)
	}
}

// onFenced aborts the handlers, because another process has taken over the batch.
func (d *delivery) onFenced() {
	d.session.leases.forget(d.lease)
	for _, a := range d.attempts {
		a.markAborted()
	}
}
