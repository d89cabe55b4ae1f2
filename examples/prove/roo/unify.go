package roo

import "github.com/tarai/tarai/examples/prove/given"

// maxUnifySteps bounds a unification, whose occurs checks could take exponential time.
const maxUnifySteps = 1 << 18

// A binding is a term whose variable n stands for variable base+n of a substitution. Different bases keep the
// variables of two clauses apart, without copying either.
type binding struct {
	term flat
	base int
}

// A substitution binds variables, and can undo the bindings in reverse order.
type substitution struct {
	meter  *given.Meter
	lost   func()    // called when a unification reaches maxUnifySteps
	values []binding // an unbound variable has no term
	trail  []int
	steps  int // the steps left for the current unification
}

// reserve makes room for the variables below n.
func (s *substitution) reserve(n int) { s.values = atLeast(s.values, n) }

func (s *substitution) mark() int { return len(s.trail) }

func (s *substitution) undo(mark int) {
	for _, v := range s.trail[mark:] {
		s.values[v].term = nil
	}
	s.trail = s.trail[:mark]
}

func (s *substitution) bind(v int, t flat, base int) {
	s.values[v] = binding{t, base}
	s.trail = append(s.trail, v)
}

// resolve follows bindings until t is not a bound variable.
func (s *substitution) resolve(t flat, base int) (flat, int) {
	for t.head().isVar() {
		value := &s.values[base+t.head().variable()]
		if value.term == nil {
			break
		}
		t, base = value.term, value.base
		s.steps--
	}
	return t, base
}

// unify extends s so that a and b become equal. They are two terms, or two rows with the same number of terms.
// If they do not unify, it reports false and leaves s unchanged.
func (s *substitution) unify(a flat, aBase int, b flat, bBase int) bool {
	mark := s.mark()
	s.steps = maxUnifySteps
	ok := s.rows(a, aBase, b, bBase)
	if !ok && s.steps < 0 {
		s.lost()
	}
	if ok = s.meter.Spend(1+maxUnifySteps-s.steps) && ok; !ok {
		s.undo(mark)
	}
	return ok
}

func (s *substitution) rows(a flat, aBase int, b flat, bBase int) bool {
	for i, j := 0, 0; i < len(a); {
		if s.steps--; s.steps < 0 {
			return false
		}
		if x, y := a[i].symbol, b[j].symbol; !x.isVar() && !y.isVar() {
			if x != y {
				return false
			}
			i, j = i+1, j+1
			continue
		}
		x, xBase := s.resolve(a.at(i), aBase)
		y, yBase := s.resolve(b.at(j), bBase)
		i, j = i+int(a[i].size), j+int(b[j].size)
		if y.head().isVar() {
			x, xBase, y, yBase = y, yBase, x, xBase
		}
		switch v := xBase + x.head().variable(); {
		case !x.head().isVar():
			if !s.rows(x, xBase, y, yBase) {
				return false
			}
		case y.head().isVar() && yBase+y.head().variable() == v:
		case s.occurs(v, y, yBase):
			return false
		default:
			s.bind(v, y, yBase)
		}
	}
	return true
}

// occurs reports whether v is in t, or the steps have run out.
func (s *substitution) occurs(v int, t flat, base int) bool {
	if s.steps -= len(t); s.steps < 0 {
		return true
	}
	for _, c := range t {
		if c.symbol.isVar() {
			u := base + c.symbol.variable()
			if value := &s.values[u]; u == v || value.term != nil && s.occurs(v, value.term, value.base) {
				return true
			}
		}
	}
	return false
}

// match binds the variables of pattern so that pattern becomes t. The variables of t are at base 0, and stay
// unbound. Both may be rows. If match fails, the caller must undo its bindings.
func (s *substitution) match(pattern flat, base int, t flat) bool {
	if len(pattern) > len(t) || !s.meter.Spend(1+len(t)) {
		return false
	}
	j := 0
	for _, c := range pattern {
		if !c.symbol.isVar() {
			if c.symbol != t[j].symbol || c.size > t[j].size {
				return false
			}
			j++
			continue
		}
		v, sub := base+c.symbol.variable(), t.at(j)
		if value := s.values[v].term; value == nil {
			s.bind(v, sub, 0)
		} else if !value.equal(sub) {
			return false
		}
		j += len(sub)
	}
	return true
}

// matchArgs matches the arguments of two literals with the same predicate. If flipped is true, it reads the
// equation pattern from right to left.
func (s *substitution) matchArgs(pattern flat, flipped bool, base int, literal flat) bool {
	if !flipped {
		return s.match(pattern[1:], base, literal[1:])
	}
	a, b := pattern.sides(true)
	x, y := literal.sides(false)
	return s.match(a, base, x) && s.match(b, base, y)
}

// unifyArgs unifies the arguments of two literals with the same predicate. If flipped is true, it reads the
// equation b from right to left.
func (s *substitution) unifyArgs(a flat, aBase int, b flat, bBase int, flipped bool) bool {
	if !flipped {
		return s.unify(a[1:], aBase, b[1:], bBase)
	}
	a1, a2 := a.sides(false)
	b1, b2 := b.sides(true)
	mark := s.mark()
	if s.unify(a1, aBase, b1, bBase) && s.unify(a2, aBase, b2, bBase) {
		return true
	}
	s.undo(mark)
	return false
}

// renames reports whether the bindings since mark are a renaming: they bind variables to distinct variables.
func (s *substitution) renames(mark int) bool {
	bound := s.trail[mark:]
	for i, v := range bound {
		value := s.values[v].term.head()
		if !value.isVar() || !s.meter.Spend(i) {
			return false
		}
		for _, u := range bound[:i] {
			if s.values[u].term.head() == value {
				return false
			}
		}
	}
	return true
}
