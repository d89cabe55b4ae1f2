package core

import "slices"

// A Lineage tells whether the work of a task under Top has been discarded, or still may be. The abort of a future
// or a Run does not count as a discard. It caches long paths, so the cost of many queries is bounded by the number
// of tasks on their paths.
type Lineage struct {
	Top   *Task
	known map[*Task]Ancestry
}

// An Ancestry describes the path from a task up to the Top of a Lineage.
type Ancestry struct {
	Child     *Task // the task on the path that is a child of Top
	Undecided *Task // the lowest joined job on the path that was not committed or aborted as a future
	discarded bool  // a task on the path below Child was discarded
}

// Discarded reports whether any task on the path was discarded. It reads the current state of Child alone, and
// relies on what Of saw for the others.
func (a Ancestry) Discarded() bool {
	return a.discarded || a.Child != nil && isDiscard(a.Child.state.Load())
}

func isDiscard(state uint64) bool {
	return state&(abortedSelf|joined|abortedAsFuture) == abortedSelf|joined
}

// Of returns the ancestry of t.
func (l *Lineage) Of(t *Task) (ancestry Ancestry) {
	const short = 8
	path := make([]*Task, 0, short)
	for known := false; t != nil && t != l.Top; t = t.parent.Load() {
		if ancestry, known = l.known[t]; known {
			break
		}
		path = append(path, t)
	}
	if len(path) > short && l.known == nil {
		l.known = make(map[*Task]Ancestry)
	}
	for _, t := range slices.Backward(path) {
		state := t.state.Load()
		if ancestry.Child == nil {
			ancestry.Child = t
		} else if isDiscard(state) {
			ancestry.discarded = true
		}
		if state&joined != 0 && (state&(committed|abortedAsFuture) == 0 || isDiscard(state)) {
			ancestry.Undecided = t
		}
		if l.known != nil {
			l.known[t] = ancestry
		}
	}
	return ancestry
}

// CacheSize returns the number of tasks that l has cached, and so keeps alive.
func (l *Lineage) CacheSize() int { return len(l.known) }
