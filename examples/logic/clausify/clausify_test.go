package clausify_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/examples/logic/clausify"
	"github.com/tarai/tarai/examples/logic/logictest"
	"github.com/tarai/tarai/examples/logic/tptp"
)

func convert(t *testing.T, text string) (*tptp.Problem, *clausify.Set) {
	t.Helper()
	p, err := tptp.Parse(t.Context(), text)
	require.NoError(t, err)
	set, err := clausify.Problem(t.Context(), p)
	require.NoError(t, err)
	return p, set
}

// numbered joins n copies of pattern, with # replaced by 0, 1 and so on.
func numbered(n int, pattern, separator string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = strings.ReplaceAll(pattern, "#", fmt.Sprint(i))
	}
	return strings.Join(parts, separator)
}

func TestClauses(t *testing.T) {
	for text, want := range map[string]string{
		"fof(a,axiom,$true). fof(b,axiom,p | ~p).":          "[]",
		"fof(a,axiom,p & $false).":                          "[p $false]",
		"fof(a,axiom,p | q | p | $false).":                  "[p | q]",
		"fof(a,conjecture,p). fof(b,conjecture,q).":         "[~p | ~q]",
		"cnf(a,conjecture,p(X) | q).":                       "[~p(sk1) ~q]",
		"fof(a,question,?[X]: p(X)).":                       "[~p(X)]",
		"fof(a,axiom,?[X]: p(X)). fof(b,axiom,q(sk1)).":     "[p(sk2) q(sk1)]",
		"fof(a,axiom,![X,Y]: (p(X) | ?[Z]: q(Y,Z))).":       "[p(X) | q(Y,sk1(Y))]",
		"fof(a,axiom,![X]: ?[Y]: (p(X,Y) & ?[Z]: q(Y,Z))).": "[p(X,sk1(X)) q(sk1(X),sk2(X))]",
		"fof(a,axiom,p <=> ![X]: q(X)).":                    "[~p | q(X) p | ~q(sk1)]",
		`fof(a,axiom,![X]: X = "a" & (p("b") | $true)).`:    `[X = "a" "a" != "b"]`,
		`fof(a,axiom,x = "a" | x = "b").`:                   `[x = "a" | x = "b" "a" != "b"]`,
	} {
		_, set := convert(t, text)
		assert.Equal(t, want, fmt.Sprint(set.Clauses), text)
	}
}

func TestClausesHaveAModelOfEachSizeThatTheFormulaHas(t *testing.T) {
	for name, test := range map[string]struct {
		language    logictest.Language
		depth, size int
	}{
		"propositional": {logictest.Language{"p", "q", "p", "q", "$true", "$false"}, 4, 1},
		"first-order":   {logictest.Language{"p(_)", "r(_,_)", "_ = _"}, 4, 2},
	} {
		t.Run(name, func(t *testing.T) {
			r := rand.New(rand.NewPCG(2, 2))
			outcomes, named := map[bool]int{}, 0
			for range 400 {
				// A formula that differs little from its own negation is unsatisfiable about as often as not.
				f, g := test.language.Formula(r, test.depth-1), test.language.Formula(r, 1)
				text := fmt.Sprintf("fof(a,axiom,(%s & %s) <~> %[1]s).", f, g)
				p, set := convert(t, text)
				want := logictest.HasModel(p.Statements[0].Formula, test.size)
				require.Equal(t, want, logictest.HasModel(logictest.Conjunction(set.Clauses), test.size), text)
				outcomes[want]++
				if strings.Contains(fmt.Sprint(set.Clauses), "def") {
					named++
				}
			}
			assert.Greater(t, min(outcomes[true], outcomes[false], named), 30, "%v, %d with names", outcomes, named)
		})
	}
}

func TestTheNumberOfClausesIsLinear(t *testing.T) {
	const n = 300
	for _, formula := range []string{
		numbered(n, "(p# & q#)", " | "),
		numbered(n, "(p# | q#)", " & "),
		numbered(n, "(p# <=> ", "") + "q" + strings.Repeat(")", n),
		numbered(n, "![X]: (p#(X) <=> ?[Y]: ", "") + "q(X,Y)" + strings.Repeat(")", n),
		numbered(n, "($true <=> ", "") + "q" + strings.Repeat(")", n),
		numbered(n, "(p# | (q# & ", "") + "r" + strings.Repeat("))", n),
	} {
		for _, role := range []string{"axiom", "conjecture"} {
			_, set := convert(t, fmt.Sprintf("fof(a,%s,%s).", role, formula))
			assert.Less(t, len(set.Clauses), 12*n, "%s %.40s", role, formula)
		}
	}
}

func TestEqualGroundTermsAreOneTerm(t *testing.T) {
	_, set := convert(t, "fof(a,axiom,?[X]: (p(f(a,X)) & ![Y]: q(Y,f(a,X),f(X,a)))).")
	p, q := set.Clauses[0].Literals[0].Atom, set.Clauses[1].Literals[0].Atom
	assert.Same(t, p.Args[0], q.Args[1])
	assert.NotSame(t, p.Args[0], q.Args[2])
}

func TestEqualityAxioms(t *testing.T) {
	for text, want := range map[string]string{
		"cnf(a,axiom,p(a)).":      "[]",
		"cnf(a,axiom,f(a) != b).": "[X = X]",
		"fof(a,axiom,![X]: ?[Y]: (f(X) = Y & p(X,a))).": "[X = X X != Y | Y = X X != Y | Y != Z | X = Z " +
			"X != Y | f(X) = f(Y) X != Y | ~p(X,Z) | p(Y,Z) X != Y | ~p(Z,X) | p(Z,Y)]",
	} {
		_, set := convert(t, text)
		axioms, err := clausify.EqualityAxioms(t.Context(), set.Clauses)
		require.NoError(t, err)
		assert.Equal(t, want, fmt.Sprint(axioms), text)
	}
}

func TestOmittedFactsAreReported(t *testing.T) {
	for formula, omits := range map[string]bool{
		"p(1) & ~p(2)":     false,
		"p(1/2) & ~p(2/4)": true,
		"1 = 2":            true,
		`"a" = "b"`:        false,
		numbered(clausify.MaxObjects+1, `x = "#"`, "|"): true,
	} {
		_, set := convert(t, "fof(a,axiom,"+formula+").")
		assert.Equal(t, omits, set.Omitted != "", "%.40s", formula)
	}
}

func TestAQuadraticResultIsRefused(t *testing.T) {
	const n = 5000 // each of n Skolem terms has n arguments
	xs, ys := numbered(n, "X#", ","), numbered(n, "Y#", ",")
	p, err := tptp.Parse(t.Context(), fmt.Sprintf("fof(a,axiom,![%s]: ?[%s]: p(%[1]s,%[2]s)).", xs, ys))
	require.NoError(t, err)
	_, err = clausify.Problem(t.Context(), p)
	assert.ErrorIs(t, err, tptp.ErrTooLarge)
}

func TestConversionStopsWithItsContext(t *testing.T) {
	p, set := convert(t, "fof(a,axiom,![X]: ?[Y]: (f(X) = Y <=> p)).")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := clausify.Problem(ctx, p)
	require.ErrorIs(t, err, context.Canceled)
	_, err = clausify.EqualityAxioms(ctx, set.Clauses)
	require.ErrorIs(t, err, context.Canceled)
}
