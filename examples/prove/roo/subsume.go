package roo

import "math"

// subsumed reports whether a kept clause makes the draft redundant. If none does, it has set the draft's
// features.
func (w *worker) subsumed() bool {
	d := &w.draft
	for _, l := range d.literals {
		if w.subsumedByUnit(l) {
			return true
		}
	}
	d.features = w.featuresOf(d.literals)
	if len(d.literals) == 1 {
		return false
	}
	subsumer := func(p *posting) bool {
		return p.features.within(d.features) && !p.clause.Deleted() && w.subsumes(&p.clause.body, &d.body)
	}
	for _, l := range d.literals {
		for _, flipped := range w.orientations(l) {
			if w.walk.generalizations(&w.keys, l.head(), w.orient(l, flipped), subsumer) {
				return true
			}
		}
	}
	return false
}

// subsumedByUnit reports whether l is an instance of a unit clause, or is an equation whose sides differ only by
// such an instance.
func (w *worker) subsumedByUnit(l flat) bool {
	if !w.isEquation(l) {
		return w.generalizingUnit(l.head(), l) != nil
	}
	for left, right := l.sides(false); left != nil && w.desk.Spend(len(left)+len(right)); left, right = soleDifference(left, right) {
		if w.generalizingUnit(l.head(), w.equation(l.head(), left, right)) != nil ||
			w.generalizingUnit(l.head(), w.equation(l.head(), right, left)) != nil {
			return true
		}
		if l.head().negated() {
			break
		}
	}
	return false
}

// soleDifference returns the one pair of arguments in which a and b differ. It returns nil if a and b have
// different heads, or do not differ in exactly one argument.
func soleDifference(a, b flat) (x, y flat) {
	if a.head() != b.head() {
		return nil, nil
	}
	for i, j := 1, 1; i < len(a); i, j = i+int(a[i].size), j+int(b[j].size) {
		if !a.at(i).equal(b.at(j)) {
			if x != nil {
				return nil, nil
			}
			x, y = a.at(i), b.at(j)
		}
	}
	return x, y
}

// subsumes reports whether an instance of general is a subset of special. No two literals may match the same
// literal, because a clause would then subsume its own factors.
func (w *worker) subsumes(general, special *body) bool {
	if len(general.literals) > len(special.literals) {
		return false
	}
	w.matcher.reserve(general.vars)
	w.taken = atLeast(w.taken, len(special.literals))
	w.attempts = maxAttempts
	w.patterns = append(w.patterns[:0], general.literals...)
	return w.embed(w.patterns, special.literals)
}

// maxAttempts limits the matches in a subsumption test, which could be exponentially many. A test that reaches
// the limit fails, which only keeps a redundant clause.
const maxAttempts = 1 << 16

// embed reports whether each pattern can be matched with a different literal. Most tests fail, so it starts with
// the pattern that has the fewest matches, and reorders patterns to do so.
func (w *worker) embed(patterns, literals []flat) bool {
	if len(patterns) == 0 {
		return true
	}
	fewest := math.MaxInt
	for i := 0; i < len(patterns) && len(patterns) > 1 && fewest > 1; i++ {
		choices := 0
		w.eachMatch(patterns[i], literals, func() bool { choices++; return choices == fewest })
		if choices < fewest {
			fewest, patterns[0], patterns[i] = choices, patterns[i], patterns[0]
		}
	}
	return fewest > 0 && w.eachMatch(patterns[0], literals, func() bool { return w.embed(patterns[1:], literals) })
}

// eachMatch matches pattern with each literal that is not yet taken, and calls done under each match until done
// reports true.
func (w *worker) eachMatch(pattern flat, literals []flat, done func() bool) bool {
	mark := w.matcher.mark()
	w.desk.Spend(len(literals))
	for i, l := range literals {
		if l.head() != pattern.head() || len(l) < len(pattern) || w.taken[i] {
			continue
		}
		for _, flipped := range w.orientations(l) {
			if w.attempts--; w.attempts < 0 {
				return false
			}
			w.taken[i] = true
			ok := w.matcher.matchArgs(pattern, flipped, 0, l) && done()
			w.taken[i] = false
			if w.matcher.undo(mark); ok {
				return true
			}
		}
	}
	return false
}

// BackSubsume deletes the older clauses that c subsumes.
func (w *worker) BackSubsume(c *clause) {
	try := func(p *posting) {
		old := p.clause
		if c.features.within(p.features) && c.Follows(&old.Entry) && !old.Deleted() && w.subsumes(&c.body, &old.body) {
			w.desk.Delete(old)
		}
	}
	key := c.literals[keyOf(c)]
	for _, flipped := range w.orientations(key) {
		query := w.orient(key, flipped)
		w.walk.instances(&w.literals, key.head(), query, try)
		if len(c.literals) == 1 {
			w.walk.instances(&w.units, key.head(), query, try)
		}
	}
}
