package proof_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/examples/logic/term"
	"github.com/tarai/tarai/examples/prove/proof"
)

var (
	sig   term.Signature
	a, b  = term.New(sig.Symbol("a", 0, term.Function)), term.New(sig.Symbol("b", 0, term.Function))
	p, q  = literal("p"), literal("q")
	r, s  = literal("r"), literal("s", a)
	anyS  = &term.Clause{Literals: []term.Literal{literal("s", term.Var(0)).Not()}, Vars: 1}
	given = []*term.Clause{clause(p, r), clause(p.Not(), q), clause(q.Not(), s), clause(r.Not(), q), clause(q.Not(), p.Not()), anyS}
)

func literal(name string, args ...*term.Term) term.Literal {
	return term.Literal{Atom: term.New(sig.Symbol(name, len(args), term.Predicate), args...)}
}

func clause(literals ...term.Literal) *term.Clause { return &term.Clause{Literals: literals} }

// sound refutes q under p without using p, and uses that again under r.
func sound() proof.Proof {
	return proof.Proof{
		0: {Rule: proof.Start, Clause: given[0]},
		1: {Rule: proof.Extension, Parent: 0, Goal: p, Clause: given[1]},
		2: {Rule: proof.Extension, Parent: 1, Goal: q, Clause: given[2]},
		3: {Rule: proof.Extension, Parent: 2, Goal: s, Clause: anyS, Values: []*term.Term{a}},
		4: {Rule: proof.Extension, Parent: 0, Goal: r, Clause: given[3]},
		5: {Rule: proof.Lemma, Parent: 4, Goal: q, Target: 2},
	}
}

func TestCheckAcceptsASoundProof(t *testing.T) {
	require.NoError(t, proof.Check(sound(), given))
	assert.Contains(t, sound().String(), "5      q    refuted at 2\n")
}

func TestCheckRejects(t *testing.T) {
	for name, test := range map[string]struct {
		spoil func(proof.Proof)
		want  string
	}{
		"no start":           {func(f proof.Proof) { f[0].Rule = proof.Extension }, "no start"},
		"a second start":     {func(f proof.Proof) { f[4].Rule = proof.Start }, "does not apply"},
		"no goal":            {func(f proof.Proof) { f[2].Goal = term.Literal{} }, "no goal"},
		"an invented clause": {func(f proof.Proof) { f[1].Clause = clause(p.Not()) }, "given clause"},
		"a missing value":    {func(f proof.Proof) { f[3].Values = nil }, "given clause"},
		"a wrong value":      {func(f proof.Proof) { f[3].Values[0] = b }, "leaves the case ~s(b) open"},
		"a wrong sign":       {func(f proof.Proof) { f[3].Goal = s.Not() }, "leaves the case ~s(a) open"},
		"a wrong parent":     {func(f proof.Proof) { f[5].Parent = 0 }, "leaves the case q open"},
		"another's lemma":    {func(f proof.Proof) { f[5].Target = 3 }, "has not refuted q"},
		"a circular lemma":   {func(f proof.Proof) { f[5].Goal, f[5].Target = r, 4 }, "has not refuted r"},
		"a reduction to another branch": {func(f proof.Proof) {
			f[5] = proof.Step{Rule: proof.Reduction, Parent: 4, Goal: p.Not(), Target: 1}
		}, "does not assume"},
		"a reduction to the same sign": {func(f proof.Proof) {
			f[5] = proof.Step{Rule: proof.Reduction, Parent: 4, Goal: r, Target: 4}
		}, "does not assume"},
		"a lemma used outside its assumptions": {func(f proof.Proof) {
			f[2].Clause, f[3] = given[4], proof.Step{Rule: proof.Reduction, Parent: 2, Goal: p.Not(), Target: 1}
		}, "step 5: step 2 relies on step 1"},
	} {
		spoiled := sound()
		test.spoil(spoiled)
		assert.ErrorContains(t, proof.Check(spoiled, given), test.want, name)
	}
	assert.ErrorContains(t, proof.Check(nil, given), "no start")
	assert.ErrorContains(t, proof.Check(append(sound(), sound()[3]), given), "step 6 is not below its parent")
}

func TestCheckComparesExponentialTerms(t *testing.T) {
	tower := func() *term.Term {
		top := a
		for range 100 {
			top = term.New(sig.Symbol("f", 2, term.Function), top, top)
		}
		return top
	}
	someS := &term.Clause{Literals: []term.Literal{anyS.Literals[0].Not()}, Vars: 1}
	assert.NoError(t, proof.Check(proof.Proof{
		{Rule: proof.Start, Clause: someS, Values: []*term.Term{tower()}},
		{Rule: proof.Extension, Goal: literal("s", tower()), Clause: anyS, Values: []*term.Term{tower()}},
	}, []*term.Clause{someS, anyS}))
}
