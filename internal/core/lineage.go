package core

import "slices"

// Lineage finds out whether work under Top has been discarded, or still may be. Being
// aborted as a future or a Run is no discard. It remembers long paths, so that many
// questions cost no more than the tasks above them.
type Lineage struct {
	Top   *Task
	known map[*Task]Ancestry
}

// Ancestry is what lies between a task and the top of a Lineage.
type Ancestry struct {
	Child     *Task // of the top
	Undecided *Task // the nearest that has been neither kept nor discarded
	discarded bool  // one below Child was
}

// Discarded reports whether any task on the path was. Only Child is looked at afresh.
func (f Ancestry) Discarded() bool {
	return f.discarded || f.Child != nil && isDiscard(f.Child.state.Load())
}

func isDiscard(state uint64) bool {
	return state&(abortedSelf|joined|abortedAsFuture) == abortedSelf|joined
}

// Of returns the fate of t.
func (l *Lineage) Of(t *Task) (fate Ancestry) {
	const short = 8
	path := make([]*Task, 0, short)
	for known := false; t != nil && t != l.Top; t = t.parent.Load() {
		if fate, known = l.known[t]; known {
			break
		}
		path = append(path, t)
	}
	if len(path) > short && l.known == nil {
		l.known = make(map[*Task]Ancestry)
	}
	for _, t := range slices.Backward(path) {
		state := t.state.Load()
		if fate.Child == nil {
			fate.Child = t
		} else if isDiscard(state) {
			fate.discarded = true
		}
		if state&joined != 0 && (state&(committed|abortedAsFuture) == 0 || isDiscard(state)) {
			fate.Undecided = t
		}
		if l.known != nil {
			l.known[t] = fate
		}
	}
	return fate
}

// CacheSize returns how many tasks l has had to remember.
func (l *Lineage) CacheSize() int { return len(l.known) }
