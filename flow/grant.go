package flow

// A grant is the right to write one collection and, through its parent, all the collections that were granted
// before it. The nil grant allows no writes. Grants are guarded by flow.mu.
//
// Grants form reference-counted chains that a task shares with the task that started it. So the cost of
// starting and ending a task does not depend on how many collections it inherits.
type grant struct {
	to      *writers
	parent  *grant
	all     *writersSet // the collections of this grant and all its ancestors
	holders int         // counts the tasks that hold it, and the grants whose parent it is
	// abandoned is set once a holder has failed or been blocked, which makes all its collections incomplete.
	abandoned bool
}

// hold adds a holder to g, and returns g.
func (g *grant) hold() *grant {
	if g != nil {
		g.holders++
	}
	return g
}

// extend returns a grant that covers w too. The caller's hold on g becomes a hold on the result.
func (g *grant) extend(w *writers) *grant {
	var inherited *writersSet
	if g != nil {
		if inherited = g.all; inherited.has(w) {
			return g
		}
	}
	w.grants++
	return &grant{to: w, parent: g, all: inherited.with(w, w.id), holders: 1}
}

// release drops a hold on g, and closes the collections that nobody may write any more.
func (g *grant) release() {
	for ; g != nil; g = g.parent {
		if g.holders--; g.holders > 0 {
			return
		}
		g.to.grants--
		g.to.closeIfDone()
	}
}

func (g *grant) covers(w *writers) bool { return g != nil && g.all.has(w) }

// A writersSet is an immutable set of collections. It is a digital search tree that branches on the bits of
// writers.id.
type writersSet struct {
	member   *writers
	branches [2]*writersSet
}

func (s *writersSet) has(w *writers) bool {
	for bits := w.id; s != nil && s.member != w; bits >>= 1 {
		s = s.branches[bits&1]
	}
	return s != nil
}

// with returns a set that also has w, and shares all but one path with s. bits is the part of w's id that the
// levels above s have not used.
func (s *writersSet) with(w *writers, bits uint64) *writersSet {
	if s == nil {
		return &writersSet{member: w}
	}
	larger := *s
	larger.branches[bits&1] = s.branches[bits&1].with(w, bits>>1)
	return &larger
}
