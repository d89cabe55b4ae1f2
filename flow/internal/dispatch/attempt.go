package dispatch

import (
	"context"
	"errors"
	"io"
	"time"
)

var (
	// ErrLost means that an attempt's worker died or was silent for a lease. The attempt may still be running.
	ErrLost = errors.New("its worker was lost")
	// ErrNotStarted means that the worker refused an attempt, or left before the attempt arrived.
	ErrNotStarted = errors.New("its worker did not start it")
)

// An Attempt is an attempt on a worker, as the submitter sees it.
type Attempt struct {
	ID     ID
	Worker *Worker

	d        *Dispatcher
	spec     Spec
	printed  chan []byte
	released chan struct{}
	done     chan struct{} // closed once outcome and err are set
	outcome  []byte
	err      error

	// These are guarded by d.mu.
	placed     bool   // the scheduler counts its resources as in use
	wanted     bool   // this submitter has started or claimed it
	aborted    bool   // the worker has been told to drop it
	isReleased bool   // released is closed
	start      *start // nil once the worker is known to have received it
	sent       time.Time
	offset     int64 // how much has been put in printed
}

func (d *Dispatcher) newAttempt(w *Worker, id ID, spec Spec) *Attempt {
	a := &Attempt{
		ID: id, Worker: w, d: d, spec: spec,
		printed: make(chan []byte, 1), released: make(chan struct{}), done: make(chan struct{}),
	}
	w.attempts[id] = a
	return a
}

// NextID returns an ID that is greater than that of every attempt so far, and no greater than any later one's.
func (d *Dispatcher) NextID() ID {
	d.mu.Lock()
	defer d.mu.Unlock()
	return ID{Term: d.term, Number: d.started}
}

// Start starts an attempt that the scheduler has placed on w. The request must not exceed [MaxPayload]. The caller
// must call Wait.
func (d *Dispatcher) Start(w *Worker, spec Spec, request []byte) *Attempt {
	d.mu.Lock()
	defer d.mu.Unlock()
	a := d.newAttempt(w, ID{Term: d.term, Number: d.started}, spec)
	d.started++
	a.placed, a.wanted, a.start = true, true, &start{ID: a.ID, Spec: spec, Request: request}
	if w.site == nil {
		a.end(nil, ErrNotStarted)
	} else if err := a.sendStart(); err != nil {
		a.end(nil, err)
	}
	return a
}

// sendStart also drops the attempts whose outcomes have arrived, which keeps a busy worker's status short.
func (a *Attempt) sendStart() error {
	w := a.Worker
	o := order{Start: a.start, Drop: w.received}
	a.start.Basis, a.sent, w.received = w.basis, time.Now(), nil
	return a.d.send(w.id, o)
}

// Wait returns the attempt's outcome. Until then it writes a prefix of what the attempt prints to printed, and
// calls release if the handler releases its resources early.
//
// If ctx ends, Wait aborts the attempt and goes on waiting for a few seconds. So when a run is interrupted, its
// commands have normally ended by the time it returns.
func (a *Attempt) Wait(ctx context.Context, printed io.Writer, release func()) (outcome []byte, err error) {
	released, ended := a.released, ctx.Done()
	var overdue <-chan time.Time
	for {
		select {
		case data := <-a.printed:
			_, _ = printed.Write(data) // the writer must keep its own error
		case <-released:
			released = nil
			release()
		case <-ended:
			ended, overdue = nil, time.After(a.d.abortTimeout())
			a.Abort()
		case <-overdue:
			a.d.mu.Lock()
			defer a.d.mu.Unlock()
			a.placed = false
			a.Worker.updateBusy()
			return nil, ErrLost
		case <-a.done:
			return a.outcome, a.err
		}
	}
}

// abortTimeout allows for a command that ignores SIGTERM, and for one message that is lost.
func (d *Dispatcher) abortTimeout() time.Duration { return 3*time.Second + d.tick }

// Abort tells the worker to end the attempt.
func (a *Attempt) Abort() {
	a.d.mu.Lock()
	defer a.d.mu.Unlock()
	a.abortLocked()
}

// The methods below need d.mu.

func (a *Attempt) abortLocked() {
	if !a.aborted && a.Worker.attempts[a.ID] == a {
		a.aborted = true
		a.d.orphans.remove(a)
		_ = a.d.send(a.Worker.id, order{Drop: []ID{a.ID}})
	}
}

// queuePrinted passes the next piece of output to Wait. If Wait is behind, the piece is asked for again later.
func (a *Attempt) queuePrinted(p *printed) {
	if p.At.Offset != a.offset {
		return
	}
	select {
	case a.printed <- p.Bytes:
		a.offset += int64(len(p.Bytes))
	default:
	}
}

func (a *Attempt) release() {
	if a.isReleased {
		return
	}
	a.isReleased = true
	close(a.released)
	if !a.placed {
		a.Worker.updateBusy()
	}
}

func (a *Attempt) end(outcome []byte, err error) {
	delete(a.Worker.attempts, a.ID)
	a.d.orphans.remove(a)
	if !a.placed {
		a.Worker.updateBusy()
	}
	a.outcome, a.err = outcome, err
	close(a.done)
}
