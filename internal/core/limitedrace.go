package core

import "cmp"

// runLimitedRace is runLimited for a loop in which the first item in time that is last wins, and an error ends nothing.
// Any item may be aborted, so the caller runs its items as a helper does.
//
//go:noinline
func runLimitedRace[X, R any, I Items[X, R]](t *Task, limit int, xs []X, items *I, end *loopEnd[R]) {
	if end.err = t.Check(); end.err != nil {
		return
	}
	l := newLimitedLoop[X, R](t, limit, xs, *items)
	l.racing, l.starting = true, true
	defer l.discardRest()
	l.serve(t.worker)
	for helper := l.popHelper(); helper != nil; helper = l.popHelper() {
		l.awaitHelper(helper)
	}
	if l.winner != nil {
		end.value, end.last, end.err = l.join(l.winner)
		return
	}
	if end.err = t.Check(); end.err != nil { // an item that was stopped might have won, so no panic to its right is raised
		return
	}
	for it := l.popOldest(); it != nil; it = l.popOldest() {
		_, _, err := l.join(it)
		end.err = cmp.Or(end.err, err)
	}
}

// popHelper returns nil once all are taken. A helper lists those that it starts before it closes.
func (l *limitedLoop[X, R]) popHelper() (helper *Job) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if last := len(l.helpers) - 1; last >= 0 {
		helper, l.helpers = l.helpers[last], l.helpers[:last]
	}
	return helper
}

// judgeInRace follows the end of an item of a race.
func (l *limitedLoop[X, R]) judgeInRace(it *limitedItem[X, R]) {
	switch {
	case it.failure() != nil, l.task.Ended():
		l.endAt(it.index + 1)
	case it.last && !it.Failed():
		l.mu.Lock()
		defer l.mu.Unlock()
		if it.index < l.end {
			l.winner = it
			l.abortFrom(0)
		}
	}
}
