package roo

import "cmp"

// An order is the result of comparing two terms or literals. Less and greater hold for all instances of the two.
type order uint8

const (
	incomparable order = iota
	less
	same
	greater
)

// precedes reports whether a is below b in the precedence, a total order of symbols. Unary symbols are highest.
// Otherwise the higher arity is higher, and then the rarer symbol.
func (s *signature) precedes(a, b symbol) bool {
	rank := func(sym symbol) int32 {
		if arity := s.arity(sym); arity != 1 {
			return arity
		}
		return 1<<31 - 1
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(s.uses[b.id()], s.uses[a.id()]), cmp.Compare(a.id(), b.id())) < 0
}

// compare compares two terms, or two atoms regardless of their signs, in the Knuth-Bendix ordering. Every symbol
// weighs 1, except that the highest unary function weighs 0. That lets rewriting push an inverse inwards.
func (w *worker) compare(a, b flat) order {
	mayBeGreater, mayBeLess := true, true
	for w.desk.Spend(len(a) + len(b)) {
		if a.head().id() == b.head().id() && a[1:].equal(b[1:]) && (!a.head().isVar() || a.head() == b.head()) {
			return same
		}
		heavier, aHasMore, bHasMore := w.balance(a, b)
		mayBeGreater, mayBeLess = mayBeGreater && !bHasMore, mayBeLess && !aHasMore
		var isGreater bool
		switch {
		case !mayBeGreater && !mayBeLess:
			return incomparable
		case heavier != 0:
			isGreater = heavier > 0
		case a.head().isVar() || b.head().isVar():
			isGreater = b.head().isVar()
		case a.head().id() != b.head().id():
			isGreater = w.precedes(b.head(), a.head())
		default:
			i := 1
			for a.at(i).equal(b.at(i)) {
				i += int(a[i].size)
			}
			a, b = a.at(i), b.at(i)
			continue
		}
		if isGreater && mayBeGreater {
			return greater
		} else if !isGreater && mayBeLess {
			return less
		}
		break
	}
	return incomparable
}

// balance returns the weight of a minus the weight of b. It also reports, for each term, whether some variable
// occurs in it more often than in the other.
func (w *worker) balance(a, b flat) (heavier int, aHasMore, bHasMore bool) {
	terms := [...]flat{a, b}
	for i, t := range terms {
		sign := 1 - 2*i
		for _, c := range t {
			if c.symbol != w.weightless {
				heavier += sign
			}
			if c.symbol.isVar() {
				w.surplus = atLeast(w.surplus, c.symbol.variable()+1)
				w.surplus[c.symbol.variable()] += sign
			}
		}
	}
	for _, t := range terms {
		for _, c := range t {
			if c.symbol.isVar() {
				surplus := &w.surplus[c.symbol.variable()]
				aHasMore, bHasMore = aHasMore || *surplus > 0, bHasMore || *surplus < 0
				*surplus = 0
			}
		}
	}
	return heavier, aHasMore, bHasMore
}

// compareUnder compares the instances of two terms.
func (w *worker) compareUnder(s *substitution, a, b binding) order {
	w.trial.cutTo(0)
	w.trial.begin(s)
	w.trial.add(a.term, a.base)
	w.trial.add(b.term, b.base)
	row, ok := w.trial.end()
	if !ok {
		return incomparable
	}
	return w.compare(row.at(0), row[row[0].size:])
}

// exceeds reports whether the positive literal a is greater than the literal b. An atom that is not an equation
// is greater than every equation, and positive equations compare as the multisets of their sides. It may wrongly
// report false, which only allows an unnecessary inference.
func (w *worker) exceeds(a, b flat) bool {
	switch {
	case !w.isEquation(a):
		return w.isEquation(b) || w.compare(a, b) == greater
	case b.head() != w.equals:
		return false
	}
	for _, aFlipped := range bothWays {
		a1, a2 := a.sides(aFlipped)
		b1, b2 := b.sides(false)
		first, second := w.compare(a1, b1), w.compare(a1, b2)
		if first == greater && second == greater ||
			first == same && w.compare(a2, b2) == greater || second == same && w.compare(a2, b1) == greater {
			return true
		}
	}
	return false
}
