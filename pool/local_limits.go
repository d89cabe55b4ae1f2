package pool

// The local backend counts permits in kind.permitsTaken. The seed and the handlers of units on the fast path have
// no limit, so their permits are not counted. Everything in this file needs run.mu.

func (*localBackend) permitsAreSlow() bool { return false }

func (*localBackend) mayBeRecursive(k *kind) bool { return k.recursive }

func (l *localBackend) acquirePermit(h *handler) {
	switch k := h.boxedKind; {
	case k == nil:
		h.lacksPermit = false
	case k.atLimit():
		h.awaitsPermit = true
		k.permitWaiters.push(entry[*handler]{l.run.nextInLine(), h})
	default:
		h.lacksPermit = false
		k.permitsTaken++
	}
}

func (l *localBackend) releasePermit(h *handler) {
	if h.boxedKind != nil {
		l.freePermit(h.boxedKind)
	}
}

// freePermit frees one of k's permits. It offers the permit to the handlers that wait for one, and then wakes
// the workers that the limit was keeping idle.
func (l *localBackend) freePermit(k *kind) {
	r, wasAtLimit := l.run, k.atLimit()
	if k.permitsTaken--; !wasAtLimit {
		return
	}
	for k.permitWaiters.len() > 0 && !k.atLimit() {
		h := k.permitWaiters.pop().unit
		h.awaitsPermit = false
		r.update(h)
	}
	for i := len(r.idle) - 1; i >= 0; i-- {
		r.wakeIfInboxReady(r.idle[i])
	}
	r.publishSharedTop()
}

// resolveStall looks at each running handler that has the worker or a permit that h needs.
func (l *localBackend) resolveStall(h *handler) (evicted []*ask) {
	for i := range l.run.workers {
		if running := l.run.workers[i].current.Load(); running != nil && running.obstructs(h) {
			if a := l.askToEvict(running); a != nil {
				evicted = append(evicted, a)
			}
		}
	}
	return evicted
}

// obstructs reports whether the running handler h has the worker, or one of the permits, that other needs.
func (h *handler) obstructs(other *handler) bool {
	k := other.boxedKind
	return h.worker == other.worker || other.lacksPermit && k != nil && h.boxedKind == k && k.atLimit()
}

// askToEvict follows the chain of asks that the running handler is working for, and looks at those whose askers
// are held. It returns the first that its asker has given up on, or nil. An asker that is still waiting for its
// answer is made to share its worker instead.
func (l *localBackend) askToEvict(running *handler) *ask {
	for a := running.ask; a != nil; a = a.asker.ask {
		switch asker := a.asker; {
		case !asker.isHeld():
		case a.isAwaited():
			l.run.shareWorkerIfDue(asker)
		case asker.hasGivenUpOn(a):
			return a
		}
	}
	return nil
}
