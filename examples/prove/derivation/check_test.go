package derivation

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/examples/logic/clausify"
	"github.com/tarai/tarai/examples/logic/tptp"
)

func TestOneStep(t *testing.T) {
	for _, test := range []struct {
		clauses string // the main premise, any other, and the claim
		rule    Rule
		link    Link
		valid   bool
	}{
		{"~p(X,a) | q(X,Y); p(f(X),Y) | r(Y); q(f(X),Y) | r(a)", Resolution, Link{Premise: 1}, true},
		{"~p(X,a) | q(X,Y); p(f(X),Y) | r(Y); q(f(X),Y) | r(Y)", Resolution, Link{Premise: 1}, false},
		{"~p(X,a) | q(X,Y); p(f(X),Y) | r(Y); q(f(X),Y)", Resolution, Link{Premise: 1}, false},
		{"~p(X,X); p(X,f(X)); $false", Resolution, Link{Premise: 1}, false},
		{"p; p; $false", Resolution, Link{Premise: 1}, false},
		{"~r(a,b); r(b,a); $false", Resolution, Link{Premise: 1, Flipped: true}, false},
		{"a != b; b = a; $false", Resolution, Link{Premise: 1, Flipped: true}, true},
		{"p; ~p; $false", Resolution, Link{Premise: 2}, false},
		{"p; ~p; $false", Resolution, Link{Premise: 1, Target: -1}, false},
		{"p(X) | p(a); p(a)", Factoring, Link{Literal: 1}, true},
		{"p(X) | ~p(a); p(a)", Factoring, Link{Literal: 1}, false},
		{"p(f(a),f(a)); f(X) = X | q(X); p(f(a),a) | q(a)", Paramodulation, Link{Premise: 1, At: 3}, true},
		{"p(f(a),f(a)); f(X) = X | q(X); p(f(a),a) | q(a)", Paramodulation, Link{Premise: 1, At: 1}, false},
		{"p(a); a != b; p(b)", Paramodulation, Link{Premise: 1, At: 1}, false},
		{"p(a); X = b; p(a)", Paramodulation, Link{Premise: 1, At: 0}, false},
		{"p(a); X = b; p(b)", Paramodulation, Link{Premise: 1, At: 2}, false},
		{"f(X) != f(a) | p(X); p(a)", EqualityResolution, Link{}, true},
		{"f(X) = f(a) | p(X); p(a)", EqualityResolution, Link{}, false},
		{"X = b | a = c; b != c | a = c", EqualityFactoring, Link{At: 1, Literal: 1}, true},
		{"X = b | a != c; b != c | a != c", EqualityFactoring, Link{At: 1, Literal: 1}, false},
		{"a = b; b != b", EqualityFactoring, Link{At: 1}, false},
		{"p; p", Rule(99), Link{}, false},
	} {
		problem, err := tptp.Parse(t.Context(), "cnf(c,axiom,"+strings.ReplaceAll(test.clauses, ";", "). cnf(c,axiom,")+"). cnf(c,axiom,$false).")
		require.NoError(t, err)
		set, err := clausify.Problem(t.Context(), problem)
		require.NoError(t, err)
		var d Derivation
		for _, c := range set.Clauses {
			d = append(d, Step{Clause: c, Input: c})
		}
		claim := len(d) - 2
		d[claim].Rule, d[claim].Links = test.rule, []Link{test.link}
		err = Check(t.Context(), d, slices.Delete(set.Clauses, claim, claim+1))
		assert.Equal(t, test.valid, err == nil, "%v of %s: %v", test.rule, test.clauses, err)
	}
	assert.Error(t, Check(t.Context(), nil, nil))
}
