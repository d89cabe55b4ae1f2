package core

// reduction is a tree of merges whose shape depends only on its length.
type reduction[R any] struct {
	pieces
	run   int
	leaf  func(t *Task, lo, hi int) (R, error)
	merge func(R, R) R
}

// Reduce halves the indexes below n until a part has at most run, calls leaf on the
// parts and merges their results. This goroutine must own t.
func Reduce[R any](t *Task, n, run int, leaf func(t *Task, lo, hi int) (R, error), merge func(R, R) R) (R, error) {
	if t.StackIsDeep() {
		return callOnNewStack(t, func() (R, error) { return Reduce(t, n, run, leaf, merge) })
	}
	return (&reduction[R]{run: run, leaf: leaf, merge: merge}).halve(t, 0, n)
}

func (r *reduction[R]) function() any { return r.leaf }

func (r *reduction[R]) stolen(t *Task, lo, hi int) (value R, err error) {
	if !r.admit(t) {
		return value, t.Check()
	}
	defer r.leave()
	r.enlist(t, lo)
	return r.halve(t, lo, hi)
}

func (r *reduction[R]) halve(t *Task, lo, hi int) (value R, err error) {
	if err = t.Check(); err != nil {
		return value, err
	}
	var left, right R
	isLeaf := hi-lo <= r.run
	if !isLeaf {
		if left, right, err = r.halves(t, lo, hi); err != nil {
			return value, err
		}
	}
	ok := false
	defer func() {
		if !ok {
			r.failAt(max(hi-1, 0))
		}
	}()
	if isLeaf {
		value, err = r.leaf(t, lo, hi)
	} else {
		value = r.merge(left, right)
	}
	ok = err == nil
	return value, err
}

func (r *reduction[R]) halves(t *Task, lo, hi int) (left, right R, err error) {
	mid := lo + (hi-lo)/2
	c := offerSpan(t, r, mid, hi)
	defer t.worker.Unwind(c.index)
	if left, err = r.halve(t, lo, mid); err != nil {
		return left, right, err
	}
	if j := c.takeBack(t.worker); j != nil && !r.join(t, c.index, j) {
		right, err = Collect[R](t, c.index, j)
	} else {
		right, err = r.halve(t, mid, hi)
	}
	return left, right, err
}
