package pool

import "slices"

// A suspended handler must resume on the worker that it gave up. That worker may be running a long unit, or one
// that ends only when the suspended handler aborts it. A targeted unit has the same problem. So the next worker
// that is free takes over the running handler, unless that is pinned. This is called migration. The migrated
// handler's goroutine runs on undisturbed, and only its worker changes.
//
// A unit on the fast path is usually short, so it is migrated only after it has kept a handler waiting.
//
// A worker is contended if its inbox is not empty and its current handler can be migrated. run.contended lists the
// workers that may be. Everything in this file needs run.mu.

// setCurrent makes h the handler that runs on w.
func (r *run) setCurrent(w *worker, h *handler) {
	w.current.Store(h)
	r.noteIfContended(w)
}

// noteBoxedStart is called when the handler of a boxed unit is about to start.
func (r *run) noteBoxedStart(h *handler, targeted bool) {
	if h.pinned.Store(targeted); r.noteIfContended(h.worker) {
		r.publishSharedTop()
	}
}

// requestMigration asks for w's current handler to be migrated, even if it is on the fast path.
func (r *run) requestMigration(w *worker) {
	if h := w.current.Load(); h != nil {
		if h.obstructing = true; r.noteIfContended(w) {
			r.publishSharedTop()
		}
	}
}

// noteIfContended reports whether w is contended, and if so lists it in run.contended.
func (r *run) noteIfContended(w *worker) bool {
	if !w.isContended() || len(r.workers) == 1 {
		return false
	}
	if !w.listedContended {
		w.listedContended, r.contended = true, append(r.contended, w)
	}
	return true
}

func (w *worker) isContended() bool {
	h := w.current.Load()
	return w.pending > 0 && h != nil && !h.pinned.Load() && (h.boxedKind != nil || h.obstructing)
}

// contendedWorker returns a worker that would have something to run at once if its handler were migrated, or nil.
func (r *run) contendedWorker() *worker {
	r.contended = slices.DeleteFunc(r.contended, func(w *worker) bool {
		w.listedContended = w.isContended()
		return !w.listedContended
	})
	for _, w := range r.contended {
		if r.inboxIsReady(w) {
			return w
		}
	}
	return nil
}

// migrateTo migrates the handler of a contended worker to the free worker w, and returns the worker that this
// frees. It returns w itself if the handler was already returning, and the caller should then look again. It
// returns nil if no worker is contended, or if w's own inbox is ready.
func (r *run) migrateTo(w *worker) *worker {
	if len(r.contended) == 0 || r.inboxIsReady(w) {
		return nil
	}
	defer r.publishSharedTop()
	from := r.contendedWorker()
	if from == nil {
		return nil
	}
	h := from.current.Load()
	if h.boxedKind == nil && !h.waited.Load() && !h.interruptRunner() {
		h.obstructing = false
		return w
	}
	from.current.Store(nil)
	h.worker = w
	r.setCurrent(w, h)
	return from
}

// interruptRunner makes the runner of h, which is on the fast path, call finish before it uses its worker again.
// It does so by setting h.waited. The runner reads that flag after it has counted a unit as done, so
// interruptRunner reports false if the unit has been counted already.
func (h *handler) interruptRunner() bool {
	h.origin.mu.Lock()
	defer h.origin.mu.Unlock()
	if h.typedRunner.uncounted < 0 {
		return false
	}
	h.waited.Store(true)
	return true
}
