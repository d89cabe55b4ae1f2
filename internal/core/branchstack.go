package core

// branchStack holds the branches of a worker's races, outermost first, followed by those of races that have
// ended. A recursive search has a race at each level, and would otherwise allocate a branch at each published
// fork.
//
// A branch is opened again only under the same parent, and only if nothing has happened to it: its race
// returned neither a solution nor an error, it was not aborted, no future under it is unfinished, and nobody
// has asked for its Done channel. So code that has kept the branch sees a context with the same values that has
// not ended, just as if the items had run under the parent itself. A later race may abort the branch, but the
// context of any finished task may end.
type branchStack struct {
	all   []*Branch
	inUse int
}

// open returns an open branch under t, which this goroutine owns. The caller must defer close.
func (s *branchStack) open(t *Task) *Branch {
	if s.inUse == len(s.all) || !s.all[s.inUse].reopen(t) {
		s.dropUnused()
		b := new(Branch)
		b.Init(t)
		b.Open(t)
		s.all = append(s.all, b)
	}
	s.inUse++
	return s.all[s.inUse-1]
}

// close ends the branch that was opened last. Nobody may abort that branch any more. mayReuse must be false if
// its parent is about to end, so that s does not keep the parent's context alive.
func (s *branchStack) close(mayReuse bool) {
	s.inUse--
	b := s.all[s.inUse]
	b.Close()
	if b.Commit(); !mayReuse || !isUnused(b.state.Load()) {
		s.dropUnused()
	}
}

// dropUnused forgets all the branches that are not open. None can be kept alone, because each refers to the one
// before it.
func (s *branchStack) dropUnused() {
	clear(s.all[s.inUse:])
	s.all = s.all[:s.inUse]
}

// isUnused reports whether a branch is closed and unreferenced, was never aborted, and has no Done channel or
// waiter. It ignores hasFlagBelow and demanded, which remain correct when the branch is opened again.
func isUnused(state uint64) bool { return state&^(hasFlagBelow|demanded) == closed }

// reopen tries to open the closed branch b again under t, and reports whether it did.
//
// An abort of t advances the epoch only if a child references t (see abortTree). b did not while it was closed,
// so b's cached epoch may look current although t has been aborted. Hence the order: reference t, so that any
// later abort advances the epoch; check t, to notice any earlier abort; and only then open b.
//
// A goroutine that has kept b may give b a child meanwhile, which makes b reference t already. That changes b's
// state, so the compare-and-swap fails and the second reference is dropped.
func (b *Branch) reopen(t *Task) bool {
	state := b.state.Load()
	if !isUnused(state) || b.parent.Load() != t || t.state.Load()&closed != 0 {
		return false
	}
	if t.addRef(); !t.Ended() && b.state.CompareAndSwap(state, state&^closed) {
		return true
	}
	t.dropRef()
	return false
}
