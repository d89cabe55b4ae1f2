package prover

import (
	"slices"

	"github.com/tarai/tarai/examples/waterfall/term"
)

// A scheme is an induction scheme. It is sound because its cases are exhaustive, and in each case the hypotheses
// decrease the measure by which a function was admitted. A hypothesis may replace a variable that is not in the
// measure with any term.
type scheme struct {
	cases    []inductionCase
	measured term.Set // the variables of the measure

	calls     term.Set // the calls that it suits
	changed   term.Set // the variables that it replaces
	unchanged term.Set // the variables that its calls pass on unchanged
	flaws     int      // how badly its changes to variables suit the other calls

	// As in ACL2, a scheme is better for each call of a function whose recursion is unusual, and then for each
	// occurrence of a call, in proportion to how many of the arguments it accounts for.
	unusual, score int
	scoreOfCall    int // what one occurrence of its own call adds to the score
	ownChanges     int // how many variables it replaced before it absorbed other schemes
}

type inductionCase struct {
	tests      []*term.Term
	hypotheses []term.Substitution
}

// suggests reports whether call suggests an induction. Each measured argument that the recursion changes must be
// a variable that occurs in no other measured argument.
func (r *recursion) suggests(call *term.Term) bool {
	if !slices.ContainsFunc(r.measured, func(i int) bool { return r.changes[i] }) {
		return false // it recurs only through other functions of its clique
	}
	for _, i := range r.measured {
		if arg := call.Args[i]; r.changes[i] && (!arg.IsVar() ||
			slices.ContainsFunc(r.measured, func(k int) bool { return k != i && call.Args[k].Contains(arg) })) {
			return false
		}
	}
	return true
}

func (r *recursion) scheme(call *term.Term) *scheme {
	s := &scheme{calls: term.Set{call}}
	for _, i := range r.measured {
		s.measured = s.measured.With(term.Vars(call.Args[i])...)
	}
	var replaced []int
	accounted := 0
	for i, arg := range call.Args {
		switch {
		case !r.changes[i]:
			s.unchanged = s.unchanged.With(term.Vars(arg)...)
		case slices.Contains(r.measured, i), arg.IsVar() && !s.measured.Has(arg) && !s.changed.Has(arg):
			replaced, s.changed = append(replaced, i), append(s.changed, arg)
		default:
			continue
		}
		accounted++
	}
	const fullScore = 60
	s.score, s.ownChanges = fullScore*accounted/len(call.Args), len(replaced)
	if s.scoreOfCall = s.score; r.unusual {
		s.unusual = 1
	}
	actuals := term.Pairs(call.Fn.Formals, call.Args)
	for _, b := range r.branches {
		c := inductionCase{tests: actuals.ApplyAll(b.tests)}
		for _, inner := range b.calls {
			if inner.Fn != call.Fn {
				continue
			}
			var smaller term.Substitution
			for _, i := range replaced {
				smaller = append(smaller, term.Pair{Old: call.Args[i], New: actuals.Apply(inner.Args[i])})
			}
			c.hypotheses = withHypothesis(c.hypotheses, smaller)
		}
		s.cases = append(s.cases, c)
	}
	return s
}

func withHypothesis(hypotheses []term.Substitution, h term.Substitution) []term.Substitution {
	if slices.ContainsFunc(hypotheses, func(other term.Substitution) bool { return sameSubstitution(h, other) }) {
		return hypotheses
	}
	return append(hypotheses, h)
}

func sameSubstitution(x, y term.Substitution) bool {
	return len(x) == len(y) && !slices.ContainsFunc(x, func(p term.Pair) bool {
		other := y.Lookup(p.Old)
		return other == nil || !other.Equal(p.New)
	})
}

func (s *scheme) sameCases(t *scheme) bool {
	return slices.EqualFunc(s.cases, t.cases, func(c, d inductionCase) bool {
		return Clause(c.tests).equal(d.tests) && slices.EqualFunc(c.hypotheses, d.hypotheses, sameSubstitution)
	})
}

// mergedWith returns a copy of s that has absorbed as many of the other schemes as possible. If strictly is
// true, it absorbs none that changes a variable that its own calls pass on unchanged, or vice versa, as in ACL2.
func (s *scheme) mergedWith(others []*scheme, strictly bool) *scheme {
	rest := slices.DeleteFunc(slices.Clone(others), func(t *scheme) bool { return t == s })
	s = new(*s)
	for i := 0; i < len(rest); i++ {
		if (!strictly || !s.conflictsWith(rest[i])) && s.absorb(rest[i]) {
			rest, i = slices.Delete(rest, i, i+1), -1
		}
	}
	if slices.ContainsFunc(rest, func(t *scheme) bool {
		return s.measured.Meets(t.unchanged) || s.changed.Meets(t.changed)
	}) {
		s.flaws = 1
		if slices.ContainsFunc(rest, func(t *scheme) bool { return s.changed.Meets(t.unchanged) }) {
			s.flaws = 2
		}
	}
	return s
}

func (s *scheme) conflictsWith(t *scheme) bool {
	return s.changed.Meets(t.unchanged) || t.changed.Meets(s.unchanged)
}

// absorb extends the hypotheses of s with those of t, if each hypothesis of t is compatible with one of s. It
// adds replacements only for variables outside the measure of s, so s stays sound.
func (s *scheme) absorb(t *scheme) bool {
	const maxHypotheses = 8
	if !s.changed.Meets(t.changed) {
		return false
	}
	var theirs []term.Substitution
	for _, c := range t.cases {
		for _, h := range c.hypotheses {
			theirs = withHypothesis(theirs, h)
		}
	}
	fitted := make([]bool, len(theirs))
	cases := slices.Clone(s.cases)
	for i, c := range s.cases {
		cases[i].hypotheses = nil
		for _, ours := range c.hypotheses {
			n := len(cases[i].hypotheses)
			for k, h := range theirs {
				if joined, ok := s.join(ours, h); ok {
					fitted[k], cases[i].hypotheses = true, withHypothesis(cases[i].hypotheses, joined)
				}
			}
			if len(cases[i].hypotheses) == n {
				cases[i].hypotheses = append(cases[i].hypotheses, ours)
			}
		}
		if len(cases[i].hypotheses) > maxHypotheses {
			return false
		}
	}
	if slices.Contains(fitted, false) {
		return false
	}
	s.cases, s.calls, s.changed = cases, slices.Concat(s.calls, t.calls), slices.Clip(s.changed).With(t.changed...)
	s.unusual, s.score = s.unusual+t.unusual, s.score+t.score
	return true
}

// join returns ours extended with the other replacements of theirs. If both replace a variable, ours must go at
// least as far: (cddr x) also serves a function that recurses on (cdr x).
func (s *scheme) join(ours, theirs term.Substitution) (joined term.Substitution, ok bool) {
	joined = slices.Clip(ours)
	for _, p := range theirs {
		switch replacement := ours.Lookup(p.Old); {
		case replacement == nil && !s.measured.Has(p.Old):
			joined = append(joined, p)
		case replacement == nil,
			!replacement.Equal(p.New) && (p.New.IsVar() || len(theirs) > 1 || !replacement.Contains(p.New)):
			return nil, false
		}
	}
	return joined, true
}

// sometimesKeeps reports whether some hypothesis of s leaves call as it is. A base case need not be about such a call.
func (s *scheme) sometimesKeeps(call *term.Term) bool {
	return slices.ContainsFunc(s.cases, func(c inductionCase) bool {
		return slices.ContainsFunc(c.hypotheses, func(h term.Substitution) bool { return h.Apply(call).Equal(call) })
	})
}
