package core

// A race with a limit is run by runLimited. The caller still accepts the items in order, so only the leftmost
// unfinished one is needed. The first item to find a solution aborts all the others, under the loop's lock. The
// caller then passes over the losers until it comes to the winner.

// recordRaceOutcome follows the end of a helper's item. It may be called more than once.
func (l *limitedLoop[X, R]) recordRaceOutcome(it *limitedItem[X, R]) {
	switch {
	case it.last && !it.Failed():
		l.mu.Lock()
		defer l.mu.Unlock()
		if it.index < l.end {
			l.winner = it
			l.abortFrom(0)
			if l.front != &it.Task {
				l.front.Abort()
			}
		}
	case it.failure() != nil, l.task.Ended():
		l.endAt(it.index + 1)
	}
}

// hasLost reports whether an item other than it, which has closed, has won.
func (l *limitedLoop[X, R]) hasLost(it *limitedItem[X, R]) bool {
	l.recordRaceOutcome(it) // its helper may not have got that far
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.winner != nil && l.winner != it
}

// continueRace adjusts end, the outcome of the item that the caller has just accepted. it is nil if the caller ran that.
func (l *limitedLoop[X, R]) continueRace(it *limitedItem[X, R], end *loopEnd[R]) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.winner != nil {
		end.last, end.err = l.winner == it, nil
		return
	}
	if end.setErrorAside(); end.last {
		l.abortFrom(0)
	} else {
		end.err = l.task.Check()
	}
}
