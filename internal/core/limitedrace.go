package core

// A race with a limit is a limitedLoop. The caller still takes the items' outcomes in order, so only the leftmost
// unfinished item is needed. The first item to find a solution aborts all the others, under the loop's lock. The
// caller then skips the losers until it reaches the winner.

// raceItemClosed acts on the outcome of a helper's item. It may be called more than once for an item.
func (l *limitedLoop) raceItemClosed(item *loopItem) {
	switch {
	case item.found():
		l.mu.Lock()
		defer l.mu.Unlock()
		if !l.cutoff.excludes(item.index) {
			l.winner = item
			l.discardFromLocked(0)
			if l.front != &item.job.Task {
				l.front.Abort()
			}
		}
	case item.job.failure() != nil, l.task.Ended():
		l.discardFrom(item.index + 1)
	}
}

// hasLost reports whether another item than the closed item has won.
func (l *limitedLoop) hasLost(item *loopItem) bool {
	l.raceItemClosed(item) // the item's helper may not have called this yet
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.winner != nil && l.winner != item
}

// continueRace turns status, the outcome of the item that the caller has just handled, into the state of the
// race. item is nil if the caller ran that item itself.
func (l *limitedLoop) continueRace(item *loopItem, status *loopStatus) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.winner != nil {
		status.last, status.err = l.winner == item, nil
		return
	}
	if status.setErrorAside(); status.last {
		l.discardFromLocked(0)
	} else {
		status.err = l.task.Check()
	}
}
