package flow

import "context"

// A window limits how many elements a stream holds. It is a first-come, first-served semaphore whose waits
// are visible to deadlock detection. It is guarded by flow.mu.
//
// Room that becomes free is handed to one waiting writer, because waking them all would take quadratic time.
type window struct {
	name  string
	free  int
	queue []*windowWaiter
}

// A windowWaiter is a writer that waits for room.
type windowWaiter struct {
	wake               event
	granted, abandoned bool
}

func (w *window) String() string { return "room in " + w.name }

// acquire waits until there is room for one element, and takes it.
func (w *window) acquire(ctx context.Context, t *task, where callSite) error {
	if t.releaseOpened(); w.free > 0 {
		w.free--
		return nil
	}
	waiter := new(windowWaiter)
	w.queue = append(w.queue, waiter)
	err := t.await(ctx, &waiter.wake, w, where, func() bool { return waiter.granted })
	if waiter.abandoned = err != nil; waiter.abandoned && waiter.granted {
		w.release()
	}
	return err
}

// release gives up the room of one element.
func (w *window) release() {
	for len(w.queue) > 0 {
		next := w.queue[0]
		if w.queue[0], w.queue = nil, w.queue[1:]; !next.abandoned {
			next.granted = true
			next.wake.fire()
			return
		}
	}
	w.free++
}

// A streamElement counts the references to an element of a stream, which keeps its room in the window until
// the last is released. The element's task holds one, and so does each app that this task starts. Start
// returns at once, so without that, pending apps could accumulate without limit.
type streamElement struct {
	holds  int // guarded by flow.mu
	forget func()
}

// hold adds a reference to e, and returns e. It returns nil if e is nil or has already been forgotten.
func (e *streamElement) hold(f *flow) *streamElement {
	if e == nil {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if e.holds == 0 {
		return nil
	}
	e.holds++
	return e
}

// release drops a reference to e, which may be nil. The caller must hold flow.mu.
func (e *streamElement) release() {
	if e == nil {
		return
	}
	if e.holds--; e.holds == 0 {
		e.forget()
	}
}
