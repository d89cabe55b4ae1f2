package session

import (
	"errors"
	"time"

	"github.com/tarai/tarai/cluster/internal/runlog"
)

// due requires b.mu.
func (b *childBuffer) due() (time.Time, selection) {
	return b.schedule.due(&b.attempt.session.config.FlushDelays, b.replay.expects(runlog.ActionPut))
}

// armTimer makes the timer fire no later than the next flush is due. It requires b.mu.
func (b *childBuffer) armTimer() {
	s := &b.schedule
	at, _ := b.due()
	if len(b.buffered) == 0 || !s.timerAt.IsZero() && !at.Before(s.timerAt) {
		return
	}
	if s.timerAt = at; s.timer == nil {
		s.timer = time.AfterFunc(time.Until(at), b.onTimer)
	} else {
		s.timer.Reset(time.Until(at))
	}
}

func (b *childBuffer) onTimer() {
	b.mu.Lock()
	b.schedule.timerAt = time.Time{}
	at, which := b.due()
	early := time.Now().Before(at) // the flush has been postponed since the timer was armed
	if early {
		b.armTimer()
	} else if which == allChildren {
		b.schedule.streaming = true
	}
	b.mu.Unlock()
	if !early {
		b.flushInBackground(which)
	}
}

// flushInBackground starts a flush and does not wait for it. If the flush fails, close returns the error.
func (b *childBuffer) flushInBackground(which selection) {
	if b.isEmpty() {
		return
	}
	s := b.attempt.session
	s.commits.begin()
	if !s.life.spawn(func() {
		defer s.commits.end(1)
		_ = b.flush(which)
	}) {
		s.commits.end(1)
	}
}

// flushAsked returns once every unit that has been asked so far is in the log, or is part of the attempt's commit.
func (b *childBuffer) flushAsked() error {
	if err := b.flush(askedChildren); !errors.Is(err, errHandlerReturned) {
		return err
	}
	return nil
}

// flush stores the selected children while the handler is still running. It also records blobUpdates, which the
// caller is about to apply.
func (b *childBuffer) flush(which selection, blobUpdates ...runlog.Effect) error {
	b.flushing.Lock()
	defer b.flushing.Unlock()
	taken, err := b.take(which)
	if err != nil || len(taken)+len(blobUpdates) == 0 {
		return err
	}
	if err = b.write(taken, blobUpdates); err != nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.closed = err
	}
	return err
}

// take removes the selected children from the buffer.
func (b *childBuffer) take(which selection) (taken []child, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case which == noChildren:
		return nil, b.closed
	case which == allChildren || which == safeChildren && !b.replay.expects(runlog.ActionPut):
		taken, b.buffered = b.buffered, nil
		b.schedule.flushedTimestamp = b.schedule.hasTimestamp
	case !b.schedule.oldestAsk.IsZero():
		kept := b.buffered[:0]
		for _, c := range b.buffered {
			if c.asked {
				taken = append(taken, c)
			} else {
				kept = append(kept, c)
			}
		}
		b.buffered = kept
	}
	b.bytes, b.schedule.oldestAsk = b.bytes-sizeOf(taken), time.Time{}
	b.armTimer()
	return taken, b.closed
}

// write appends a step for each batch of children. Each step lists the effects that a retry must repeat. The
// first also lists the effects on blobs, and keeps their uploads.
func (b *childBuffer) write(children []child, blobUpdates []runlog.Effect) (err error) {
	a := b.attempt
	life := a.session.life
	var r runlog.Record
	effects, uploads := a.blobs.expose(children, blobUpdates)
	if r.Keeps, err = life.log.KeepList(life.ctx, uploads); !life.check(err) {
		return err
	}
	appendStep := func(batch *runlog.Batch) error {
		return life.checkStep(a.steps.Append(life.ctx, r, runlog.Step{FlushedBy: a.index, Flushed: effects}, batch))
	}
	if len(children) == 0 {
		return appendStep(nil)
	}
	for _, batch := range a.session.batcher.pack(children) {
		for _, c := range batch.children {
			effects = append(effects, c.effect())
		}
		if err := appendStep(batch.stored()); err != nil {
			return err
		}
		r, effects = runlog.Record{}, nil
	}
	return nil
}
