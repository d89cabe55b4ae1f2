package session

// A handler is suspended while it waits for answers. Its children must then be flushed, because the answers may
// depend on them. It releases its permits, which the units that it waits for may need. And its attempt is not
// counted, because a handler that is waiting cannot be what kills its process.

func (a *attempt) Suspend() {
	a.children.flushInBackground(safeChildren)
	a.suspended.Store(true)
	a.permits.release(a.session.limiter)
	if a.isRetry && a.kind >= 0 {
		a.session.life.spawn(a.updateCount)
	}
}

func (a *attempt) Resume(ready func()) bool {
	s := a.session
	a.suspended.Store(false)
	if a.kind < 0 || !a.isLimited() && !a.isRetry {
		return true
	}
	return !s.life.spawn(func() {
		if a.isSuspect() {
			a.permits.isolate(s.limiter)
		}
		if a.isLimited() {
			a.permits.acquireToken(s.limiter, a.kind, func() {})
		}
		a.updateCount()
		ready()
	})
}

func (a *attempt) SetMayBeBlocked(blocked bool) { a.mayBeBlocked.Store(blocked) }

// isWaiting reports whether the handler counts as waiting, and not as running.
func (a *attempt) isWaiting() bool { return a.suspended.Load() || a.mayBeBlocked.Load() }
