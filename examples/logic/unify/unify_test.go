package unify_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/examples/logic/term"
	"github.com/tarai/tarai/examples/logic/unify"
)

const varsPerTerm = 3

func randomTerm(r *rand.Rand, sig *term.Signature, depth int) *term.Term {
	if depth == 0 || r.IntN(3) == 0 {
		if r.IntN(8) == 0 {
			return term.New(sig.Symbol("a", 0, term.Function))
		}
		return term.Var(r.IntN(varsPerTerm))
	}
	return term.New(sig.Symbol("f", 2, term.Function), randomTerm(r, sig, depth-1), randomTerm(r, sig, depth-1))
}

func shifted(t *term.Term, base int) *term.Term {
	return t.Substitute(func(v int) *term.Term { return term.Var(base + v) })
}

// textbookUnify solves the equations by substituting at once, and returns subject under the unifier, or nil.
func textbookUnify(subject *term.Term, equations [][2]*term.Term) *term.Term {
	if len(equations) == 0 {
		return subject
	}
	x, y := equations[0][0], equations[0][1]
	if y.IsVar() {
		x, y = y, x
	}
	var rest [][2]*term.Term
	value := term.Var
	switch {
	case x.Equal(y):
	case x.IsVar():
		for sub := range y.Subterms() {
			if sub.Equal(x) {
				return nil
			}
		}
		value = func(v int) *term.Term {
			if v == x.Index {
				return y
			}
			return term.Var(v)
		}
	case x.Symbol != y.Symbol:
		return nil
	default:
		for i := range x.Args {
			rest = append(rest, [2]*term.Term{x.Args[i], y.Args[i]})
		}
	}
	for _, e := range equations[1:] {
		rest = append(rest, [2]*term.Term{e[0].Substitute(value), e[1].Substitute(value)})
	}
	return textbookUnify(subject.Substitute(value), rest)
}

// canonical prints t with its variables numbered in order of appearance.
func canonical(t *term.Term) string {
	names := map[int]*term.Term{}
	return t.Substitute(func(v int) *term.Term {
		if names[v] == nil {
			names[v] = term.Var(len(names))
		}
		return names[v]
	}).String()
}

func TestAgreesWithTheTextbookAlgorithm(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	var sig term.Signature
	outcomes := map[bool]int{}
	for range 3000 {
		b := unify.New()
		subject := unify.Ref{Term: randomTerm(r, &sig, 3), Base: b.Declare(varsPerTerm)}
		var equations [][2]*term.Term
		for range 4 {
			before, base := fmt.Sprint(b.Values()), 0
			other := randomTerm(r, &sig, 3)
			var ok bool
			if r.IntN(3) == 0 {
				ok = b.Unify(subject, unify.Ref{Term: other})
			} else {
				base = b.Len()
				_, ok = b.UnifyFresh(subject, other, varsPerTerm)
			}
			extended := append(slices.Clip(equations), [2]*term.Term{subject.Term, shifted(other, base)})
			want := textbookUnify(subject.Term, extended)
			require.Equal(t, want != nil, ok, "%v", extended)
			outcomes[ok]++
			if !ok {
				require.Equal(t, before, fmt.Sprint(b.Values()), "a failure must change nothing")
				continue
			}
			equations = extended
			values := b.Values()
			require.Equal(t, canonical(want), canonical(subject.Term.Substitute(func(v int) *term.Term { return values[v] })))
			require.True(t, b.Identical(subject, unify.Ref{Term: other, Base: base}))
		}
	}
	assert.Greater(t, min(outcomes[true], outcomes[false]), 2000, "both outcomes must be well tried")
}

func TestNarrowedIgnoresNewVariables(t *testing.T) {
	var sig term.Signature
	b := unify.New()
	x := unify.Ref{Term: term.Var(0), Base: b.Declare(1)}
	before := b.Mark()

	base, ok := b.UnifyFresh(x, term.Var(0), 1)
	require.True(t, ok)
	assert.False(t, b.Narrowed(before), "x was only given another name")

	require.True(t, b.Unify(unify.Ref{Term: term.Var(0), Base: base}, unify.Ref{Term: term.New(sig.Symbol("a", 0, term.Function))}))
	assert.True(t, b.Narrowed(before))
}

func TestAllowStopsWorkOnExponentialTerms(t *testing.T) {
	var sig term.Signature
	f := sig.Symbol("f", 2, term.Function)
	double := term.New(f, term.Var(0), term.Var(0))
	b := unify.New()
	tower := func() unify.Ref {
		top := unify.Ref{Term: term.Var(0), Base: b.Declare(1)}
		for r, i := top, 0; i < 100; i++ {
			base, ok := b.UnifyFresh(r, double, 1)
			require.True(t, ok)
			r = unify.Ref{Term: term.Var(0), Base: base}
		}
		return top
	}
	x, y := tower(), tower()
	loose := unify.Ref{Term: term.Var(0), Base: b.Declare(1)}

	for _, other := range []unify.Ref{y, loose} {
		b.Allow(1000)
		assert.False(t, b.Exhausted())
		assert.False(t, b.Unify(x, other))
		assert.True(t, b.Exhausted())
	}
	assert.Len(t, b.Values(), b.Len())
}

func TestUnifyingAndUndoingAllocatesNothing(t *testing.T) {
	var sig term.Signature
	f := sig.Symbol("f", 2, term.Function)
	b := unify.New()
	goal := unify.Ref{Term: term.New(f, term.Var(0), term.Var(1)), Base: b.Declare(2)}
	head := term.New(f, term.Var(0), term.New(f, term.Var(0), term.Var(1)))
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		before := b.Mark()
		b.UnifyFresh(goal, head, 2)
		b.Undo(before)
	}))
}

func TestAllowStopsWorkOnLongChainsOfVariables(t *testing.T) {
	const n = 1000
	var sig term.Signature
	b := unify.New()
	b.Declare(n + 2)
	for v := n; v > 0; v-- {
		require.True(t, b.Unify(unify.Ref{Term: term.Var(v)}, unify.Ref{Term: term.Var(v - 1)}))
	}
	all := func(v int) unify.Ref {
		return unify.Ref{Term: term.New(sig.Symbol("f", n, term.Function), slices.Repeat([]*term.Term{term.Var(v)}, n)...)}
	}
	for _, other := range []unify.Ref{all(0), {Term: term.Var(n + 1)}} {
		before := b.Steps()
		b.Allow(10 * n)
		assert.False(t, b.Unify(all(n), other))
		assert.Less(t, b.Steps()-before, int64(12*n))
	}
}

func TestGroundTermsCostStepsUnlessTheyAreShared(t *testing.T) {
	const n = 1000
	var sig term.Signature
	a := term.New(sig.Symbol("a", 0, term.Function))
	wide := func() unify.Ref {
		return unify.Ref{Term: term.New(sig.Symbol("f", n, term.Function), slices.Repeat([]*term.Term{a}, n)...)}
	}
	x, b := wide(), unify.New()
	for _, same := range []func(x, y unify.Ref) bool{b.Unify, b.Identical} {
		for _, b.IgnoreSharing = range []bool{false, true} {
			b.Allow(n / 2)
			assert.Equal(t, !b.IgnoreSharing, same(x, x))
			b.Allow(n / 2)
			assert.False(t, same(x, wide()))
			assert.True(t, b.Exhausted())
			b.Allow(2 * n)
			assert.True(t, same(x, wide()))
		}
	}
}
