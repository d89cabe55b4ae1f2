package core

// A race with a limit is a limitedLoop. The caller still takes the items' outcomes in order, so only the leftmost
// unfinished item is needed. The first item to find a solution aborts all the others, under the loop's lock. The
// caller then skips the losers until it reaches the winner.

// raceItemClosed acts on the outcome of a helper's item. It may be called more than once for an item.
func (l *limitedLoop) raceItemClosed(it *loopItem) {
	switch {
	case it.found():
		l.mu.Lock()
		defer l.mu.Unlock()
		if !l.cutoff.excludes(it.index) {
			l.winner = it
			l.discardFromLocked(0)
			if l.front != &it.job.Task {
				l.front.Abort()
			}
		}
	case it.job.failure() != nil, l.task.Ended():
		l.discardFrom(it.index + 1)
	}
}

// hasLost reports whether another item than the closed item it has won.
func (l *limitedLoop) hasLost(it *loopItem) bool {
	l.raceItemClosed(it) // the item's helper may not have called this yet
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.winner != nil && l.winner != it
}

// continueRace turns status, the outcome of the item that the caller has just handled, into the state of the race.
// it is that item, or nil if the caller ran the item itself.
func (l *limitedLoop) continueRace(it *loopItem, status *loopStatus) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.winner != nil {
		status.last, status.err = l.winner == it, nil
		return
	}
	if status.setErrorAside(); status.last {
		l.discardFromLocked(0)
	} else {
		status.err = l.task.Check()
	}
}
