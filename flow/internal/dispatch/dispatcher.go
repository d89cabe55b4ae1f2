package dispatch

import (
	"context"
	"sync"
	"time"

	"github.com/tarai/tarai/internal/shared/remote"
	"github.com/tarai/tarai/internal/shared/resources"
)

// A Site is the scheduler's record of a worker. Its methods are called under the Dispatcher's lock.
type Site interface {
	// SetBusy says how much of the worker is used by attempts that the scheduler did not place there, or has
	// given up on.
	SetBusy(resources.Amount)
	// Remove says that the worker accepts no more attempts. It is the last call.
	Remove()
}

// A Dispatcher is the submitter's side of the protocol.
type Dispatcher struct {
	link    remote.Link
	term    uint64
	tick    time.Duration
	addSite func(w *Worker, busy resources.Amount) Site

	stop    chan struct{}
	ticking sync.WaitGroup

	mu       sync.Mutex // guards the fields below, and those of the workers and attempts
	workers  map[string]*Worker
	started  uint64 // how many attempts have been started
	echoed   bool   // an echo has arrived in this tick
	closed   bool
	orphans  orphans
	unheard  map[string]int // the workers of earlier submitters that have yet to report, with their silent ticks
	allHeard chan struct{}  // closed when unheard is empty
}

// A Worker is a worker, as the submitter sees it. One that was lost and comes back is a new Worker.
type Worker struct {
	Description

	id       string
	site     Site  // nil once the worker accepts no more attempts
	silent   int   // ticks since its last status
	basis    int64 // the Time of its last status
	attempts map[ID]*Attempt
	received []ID // the attempts whose outcomes have arrived since the last order
}

// Open returns the Dispatcher of a link's submitter. It calls addSite, under its lock, for each worker that joins.
func Open(ctx context.Context, link remote.Link, addSite func(w *Worker, busy resources.Amount) Site) (*Dispatcher, error) {
	settings := link.Settings()
	d := &Dispatcher{
		link: link, term: settings.Term, tick: settings.Lease / ticksPerLease, addSite: addSite, stop: make(chan struct{}),
		workers: map[string]*Worker{}, orphans: newOrphans(), unheard: map[string]int{}, allHeard: make(chan struct{}),
	}
	if settings.Resumed {
		workers, err := link.Keys(ctx, workersTable)
		if err != nil {
			return nil, err
		}
		for id := range workers {
			d.unheard[id] = 0
		}
	}
	if len(d.unheard) == 0 {
		close(d.allHeard)
	}
	if err := receive(link, submitterAddress, d.handle); err != nil {
		return nil, err
	}
	_ = d.send(workersAddress, order{})
	d.ticking.Go(func() {
		ticker := time.NewTicker(d.tick)
		defer ticker.Stop()
		for {
			_ = link.Send(submitterAddress, Encode(report{Echo: true})) // it is not too large
			select {
			case <-ticker.C:
				d.countSilence()
			case <-d.stop:
				return
			}
		}
	})
	return d, nil
}

// Close aborts the attempts that are left, waits for them as [Attempt.Wait] would, and stops the Dispatcher.
func (d *Dispatcher) Close() {
	d.mu.Lock()
	var left []*Attempt
	for _, w := range d.workers {
		for _, a := range w.attempts {
			a.abortLocked()
			left = append(left, a)
		}
	}
	d.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), d.abortTimeout())
	defer cancel()
	for _, a := range left {
		select {
		case <-a.done:
		case <-ctx.Done():
		}
	}
	close(d.stop)
	d.ticking.Wait()
	d.Disconnect()
}

// Disconnect counts every worker as lost, and accepts no more. It is for a link that has failed, so that nothing waits
// for an answer that cannot come.
func (d *Dispatcher) Disconnect() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.closed = true
	for _, w := range d.workers {
		d.remove(w)
	}
}

// Workers describes the workers that are alive.
func (d *Dispatcher) Workers() (states []remote.WorkerState) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, w := range d.workers {
		states = append(states, remote.WorkerState{SlurmJob: w.SlurmJob, Capacity: w.Capacity, Deadline: w.Deadline, Busy: len(w.attempts) > 0})
	}
	return states
}

// Retire starts no more attempts on the workers of a Slurm job.
func (d *Dispatcher) Retire(slurmJob string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, w := range d.workers {
		if w.SlurmJob == slurmJob {
			w.removeSite()
		}
	}
}

func (w *Worker) removeSite() {
	if w.site != nil {
		w.site.Remove()
		w.site = nil
	}
}

// busy returns what the scheduler does not know to be in use.
func (w *Worker) busy() (sum resources.Amount) {
	for _, a := range w.attempts {
		if !a.placed && !a.isReleased {
			sum = sum.Plus(a.spec.Needs)
		}
	}
	return sum
}

func (w *Worker) updateBusy() {
	if w.site != nil {
		w.site.SetBusy(w.busy())
	}
}

// send fails only if the order is too large. An answer to a status is smaller than the status.
func (d *Dispatcher) send(address string, o order) error {
	o.Term = d.term
	return d.link.Send(address, Encode(o))
}

// countSilence is called once a tick. A tick without an echo counts backwards, which gives the workers time to
// reconnect after an outage.
func (d *Dispatcher) countSilence() {
	d.mu.Lock()
	defer d.mu.Unlock()
	step := -1
	if d.echoed {
		step, d.echoed = 1, false
	}
	for _, w := range d.workers {
		if w.silent = max(w.silent+step, 0); w.silent > ticksPerLease {
			d.remove(w)
		}
	}
	for id, silent := range d.unheard {
		if d.unheard[id] = max(silent+step, 0); d.unheard[id] > ticksPerLease {
			d.stopAwaiting(id)
		}
	}
}

func (d *Dispatcher) stopAwaiting(worker string) {
	if _, awaited := d.unheard[worker]; awaited {
		if delete(d.unheard, worker); len(d.unheard) == 0 {
			close(d.allHeard)
		}
	}
}

// remove forgets a worker, and ends its attempts with ErrLost.
func (d *Dispatcher) remove(w *Worker) {
	w.removeSite()
	delete(d.workers, w.id)
	for _, a := range w.attempts {
		a.end(nil, ErrLost)
	}
}
