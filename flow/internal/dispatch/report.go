package dispatch

import "time"

// This file is the submitter's response to the workers' reports.

func (d *Dispatcher) handle(r report) {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch w := d.workers[r.Worker]; {
	case d.closed:
	case r.Echo:
		d.echoed = true
	case r.Status != nil:
		d.handleStatus(r.Worker, r.Status)
	case w == nil:
	case r.Printed != nil:
		if a := w.attempts[r.Printed.At.ID]; a != nil {
			a.queuePrinted(r.Printed)
		}
	case r.Released != nil:
		if a := w.attempts[*r.Released]; a != nil {
			a.release()
		}
	case r.Finished != nil:
		w.received = append(w.received, r.Finished.ID)
		if a := w.attempts[r.Finished.ID]; a != nil && len(r.Finished.Outcome) == 0 {
			a.end(nil, ErrNotStarted)
		} else if a != nil {
			a.end(r.Finished.Outcome, nil)
		}
	}
}

func (d *Dispatcher) handleStatus(id string, s *status) {
	if s.Term != d.term {
		_ = d.send(id, order{})
		return
	}
	w, known := d.workers[id]
	if !known {
		w = &Worker{Description: s.Description, id: id, attempts: map[ID]*Attempt{}}
		if s.TimeLeft > 0 {
			w.Deadline = time.Now().Add(s.TimeLeft)
		}
		d.workers[id] = w
	}
	if w.silent, w.basis = 0, s.Time; s.Phase != serving {
		w.removeSite()
	}
	d.reconcile(w, s)
	if s.Phase == gone {
		d.remove(w)
	} else if !known && s.Phase == serving {
		w.site = d.addSite(w, w.busy())
	}
	d.stopAwaiting(id)
}

// reconcile compares the attempts that a worker holds with those that the submitter knows there, and answers as the
// table in the package comment says.
func (d *Dispatcher) reconcile(w *Worker, s *status) {
	var answer order
	held := make(map[ID]bool, len(s.Active)+len(s.Finished))
	for _, active := range s.Active {
		held[active.ID] = true
		a := w.attempts[active.ID]
		if a == nil {
			a = d.newAttempt(w, active.ID, active.Spec)
			d.adopt(a)
			w.updateBusy()
		}
		if active.Released {
			a.release()
		}
		if a.aborted {
			answer.Drop = append(answer.Drop, a.ID)
		} else if a.wanted {
			answer.Keep = append(answer.Keep, position{a.ID, a.offset})
		}
	}
	for _, id := range s.Finished {
		held[id] = true
		if w.attempts[id] != nil {
			answer.Keep = append(answer.Keep, position{ID: id})
		} else {
			answer.Drop = append(answer.Drop, id)
		}
	}
	for id, a := range w.attempts {
		switch {
		case held[id]:
			a.start = nil
		case a.start == nil: // the worker has forgotten it, because it was dropped
			a.end(nil, ErrLost)
		case s.Phase == gone:
			a.end(nil, ErrNotStarted)
		case time.Since(a.sent) < d.tick: // the start and the status may have crossed
		case a.aborted:
			answer.Drop = append(answer.Drop, id)
			a.end(nil, ErrLost)
		default:
			_ = a.sendStart() // it was small enough the first time
		}
	}
	if w.received = nil; len(answer.Drop)+len(answer.Keep) > 0 {
		_ = d.send(w.id, answer)
	}
}
