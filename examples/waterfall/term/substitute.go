package term

import "slices"

// A Substitution replaces terms, usually variables, all at once.
type Substitution []Pair

// A Pair is one replacement.
type Pair struct{ Old, New *Term }

// Pairs returns the substitution that replaces olds[i] with news[i].
func Pairs(olds, news []*Term) Substitution {
	s := make(Substitution, len(olds))
	for i := range s {
		s[i] = Pair{olds[i], news[i]}
	}
	return s
}

// Lookup returns what replaces old, or nil.
func (s Substitution) Lookup(old *Term) *Term {
	for _, p := range s {
		if p.Old.Equal(old) {
			return p.New
		}
	}
	return nil
}

// Apply returns t with the replacements made. What does not change is not copied.
func (s Substitution) Apply(t *Term) *Term { return (*Cache)(nil).Apply(s, t) }

// ApplyAll is Apply on each of ts.
func (s Substitution) ApplyAll(ts []*Term) []*Term {
	results := make([]*Term, len(ts))
	for i, t := range ts {
		results[i] = s.Apply(t)
	}
	return results
}

// With returns the call t with other arguments, or t itself if they are the same.
func (t *Term) With(args ...*Term) *Term {
	if slices.Equal(args, t.Args) {
		return t
	}
	return t.Fn.Of(args...)
}

// Match extends s so that it turns pattern into t, if it can.
func (s Substitution) Match(pattern, t *Term) (_ Substitution, ok bool) {
	switch {
	case pattern.IsVar():
		if bound := s.Lookup(pattern); bound != nil {
			return s, bound.Equal(t)
		}
		return append(s, Pair{pattern, t}), true
	case pattern.IsConst():
		return s, pattern.Equal(t)
	case pattern.Fn == Cons:
		car, cdr, ok := t.Halves()
		if ok {
			if s, ok = s.Match(pattern.Args[0], car); ok {
				return s.Match(pattern.Args[1], cdr)
			}
		}
		return s, false
	}
	ok = pattern.Fn == t.Fn
	for i := 0; ok && i < len(t.Args); i++ {
		s, ok = s.Match(pattern.Args[i], t.Args[i])
	}
	return s, ok
}

// Halves returns the car and cdr of a call of cons, or of a constant that is one.
func (t *Term) Halves() (car, cdr *Term, ok bool) {
	switch {
	case t.Fn == Cons:
		return t.Args[0], t.Args[1], true
	case t.IsConst() && t.Value.IsCons():
		return Const(t.Value.Car()), Const(t.Value.Cdr()), true
	}
	return nil, nil, false
}
