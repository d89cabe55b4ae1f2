package core

// branchStack holds the branches of a worker's races, outermost first, and those of races that have ended.
// A recursive search has a race at each level, and would otherwise allocate a branch at each published fork.
//
// A branch is opened again only under the same parent, and only if nothing has happened to it: it was not aborted,
// no future under it is unfinished, and nobody has asked for its Done channel. So whoever has kept it sees a
// context with the same values that has not ended, just as if the items had run under the parent itself.
// It may end later, as the context of any finished task may.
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

// close ends the branch that was opened last, which nobody may abort any more. If
// its parent is about to end, it is not kept, so that nothing refers to the parent's context.
func (s *branchStack) close(parentGoesOn bool) {
	s.inUse--
	b := s.all[s.inUse]
	b.Close()
	if b.Keep(); !parentGoesOn || !isUnused(b.state.Load()) {
		s.dropUnused()
	}
}

// dropUnused forgets the branches that are not open. Each refers to the one before it.
func (s *branchStack) dropUnused() {
	clear(s.all[s.inUse:])
	s.all = s.all[:s.inUse]
}

// isUnused reports whether a closed branch has no holds, and no bits but those that stay true of it.
func isUnused(state uint64) bool { return state&^(overFlag|required) == closed }

// reopen reports whether it has opened the closed branch b again, under t.
//
// As a new task does, b holds t before it relies on its cached epoch (see tree). That may be from before an abort that did
// not advance the epoch, so t is checked in between. A goroutine that has kept b may give it a child
// meanwhile, and so hold t on its behalf. The compare-and-swap then fails.
func (b *Branch) reopen(t *Task) bool {
	state := b.state.Load()
	if !isUnused(state) || b.parent.Load() != t || t.state.Load()&closed != 0 {
		return false
	}
	if t.hold(); !t.Ended() && b.state.CompareAndSwap(state, state&^closed) {
		return true
	}
	t.release()
	return false
}
