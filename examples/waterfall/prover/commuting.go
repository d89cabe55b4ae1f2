package prover

import (
	"slices"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// matchCommuting is like Substitution.Match, but lets the arguments of sums and products match in any order. The
// normal form of arithmetic need not have them in the order that the author of a rule expected.
func matchCommuting(s term.Substitution, pattern, t *term.Term) (found term.Substitution, ok bool) {
	if found, ok = s.Match(pattern, t); ok || pattern.Fn != t.Fn || !hasArithmetic(pattern) {
		return found, ok
	}
	const maxTries = 200
	m := commutingMatcher{tries: maxTries}
	ok = m.match(s, pattern, t, func(s term.Substitution) bool {
		found = s
		return true
	})
	return found, ok
}

func hasArithmetic(t *term.Term) bool {
	return isArithmetic(t) || slices.ContainsFunc(t.Args, hasArithmetic)
}

// A commutingMatcher searches with backtracking. Each method passes its matches to then, until that returns true.
type commutingMatcher struct{ tries int }

type continuation func(term.Substitution) bool

func (m *commutingMatcher) match(s term.Substitution, pattern, t *term.Term, then continuation) bool {
	switch m.tries--; {
	case m.tries < 0:
		return false
	case !hasArithmetic(pattern):
		s, ok := s.Match(pattern, t)
		return ok && then(s)
	case t.IsConst():
		rest, value := inverted(pattern, t.Value)
		return rest != nil && m.match(s, rest, term.Const(value), then)
	case pattern.Fn != t.Fn:
		return false
	case t.Fn == term.Plus || t.Fn == term.Times:
		patterns := operands(nil, t.Fn, pattern)
		slices.SortStableFunc(patterns, func(x, y *term.Term) int { return boolToInt(x.IsVar()) - boolToInt(y.IsVar()) })
		return m.matchOperands(s, t.Fn, patterns, operands(nil, t.Fn, t), then)
	}
	return m.matchAll(s, pattern.Args, t.Args, then) ||
		t.Fn == term.Equal && m.matchAll(s, pattern.Args, []*term.Term{t.Args[1], t.Args[0]}, then)
}

func boolToInt(b bool) int {
	if b {
		return 1
	}
	return 0
}

// inverted returns an argument of pattern, and the value that it must have for pattern to equal v, or nil. As in
// ACL2, the value must be nearer to 0 than v, or a rule for (f (+ 1 n)) could apply without end.
func inverted(pattern *term.Term, v lisp.Value) (*term.Term, lisp.Value) {
	switch {
	case pattern.Fn == term.Minus && v.IsRational() && v.Sign() < 0:
		return pattern.Args[0], lisp.Negate(v)
	case pattern.Fn == term.Plus && v.IsInteger() && pattern.Args[0].IsConst() && pattern.Args[0].Value.IsInteger():
		step := pattern.Args[0].Value
		if rest := lisp.Add(v, lisp.Negate(step)); step.Sign() != 0 && rest.Sign() != -step.Sign() {
			return pattern.Args[1], rest
		}
	}
	return nil, v
}

func (m *commutingMatcher) matchAll(s term.Substitution, patterns, ts []*term.Term, then continuation) bool {
	if len(patterns) == 0 {
		return then(s)
	}
	return m.match(s, patterns[0], ts[0], func(s term.Substitution) bool { return m.matchAll(s, patterns[1:], ts[1:], then) })
}

// matchOperands matches each of patterns with one of ts, except that the last takes all that remain.
func (m *commutingMatcher) matchOperands(s term.Substitution, f *term.Function, patterns, ts []*term.Term, then continuation) bool {
	switch {
	case len(ts) < len(patterns):
		return false
	case len(patterns) == 1:
		return m.match(s, patterns[0], term.Nest(ts, nil, func(x, y *term.Term) *term.Term { return f.Of(x, y) }), then)
	}
	for i, t := range ts {
		if m.match(s, patterns[0], t, func(s term.Substitution) bool {
			return m.matchOperands(s, f, patterns[1:], slices.Concat(ts[:i], ts[i+1:]), then)
		}) {
			return true
		}
	}
	return false
}

// operands appends to ts the arguments of the nested calls of f at the top of t.
func operands(ts []*term.Term, f *term.Function, t *term.Term) []*term.Term {
	if t.Fn != f {
		return append(ts, t)
	}
	return operands(operands(ts, f, t.Args[0]), f, t.Args[1])
}
