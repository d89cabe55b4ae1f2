package flow

import "context"

// A window is the room in a stream. It is guarded by flow.mu.
//
// A place that comes free is handed to one writer: waking them all would take quadratic time.
type window struct {
	name  string
	free  int
	queue []*turn
}

type turn struct {
	come           event
	given, forgone bool
}

func (w *window) String() string { return "room in " + w.name }

func (w *window) enter(ctx context.Context, t *task, where place) error {
	if t.withdrawOffers(); w.free > 0 {
		w.free--
		return nil
	}
	mine := new(turn)
	w.queue = append(w.queue, mine)
	err := t.await(ctx, &mine.come, w, where, func() bool { return mine.given })
	if mine.forgone = err != nil; mine.forgone && mine.given {
		w.leave()
	}
	return err
}

func (w *window) leave() {
	for len(w.queue) > 0 {
		next := w.queue[0]
		if w.queue[0], w.queue = nil, w.queue[1:]; !next.forgone {
			next.given = true
			next.come.fire()
			return
		}
	}
	w.free++
}

// A streamed is an element that has a place in a window. Its task holds it, and so do that task's
// apps: Start returns at once, so they would otherwise pile up without bound.
type streamed struct {
	holds  int // guarded by flow.mu
	forget func()
}

// hold returns e, or nil if there is none, or it has been forgotten.
func (e *streamed) hold(f *flow) *streamed {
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

func (e *streamed) release(f *flow) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if e.holds--; e.holds == 0 {
		e.forget()
	}
}
