package prover_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/examples/waterfall/book"
	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/prover"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// A near miss differs from a proved theorem by one small mistake. It is false on few values, if on any, so a slightly
// wrong inference is much more likely to prove it than to prove a random claim.

var tokenPattern = regexp.MustCompile(`#c\([^)]*\)|[()]|[^\s()]+`)

// similarTokens are the groups of tokens that may be mistaken for each other. Neighbors are the most alike.
var similarTokens = [][]string{
	{"<", "<=", "equal", ">=", ">", "/="},
	{"bitp", "posp", "natp", "integerp", "rationalp", "acl2-numberp", "complex-rationalp", "consp"},
	{"#c(0 1)", "-2", "-1", "0", "1", "2", "3", "1/2", "-1/2", "#c(1 -1)", "255", "256"},
	{"x", "y", "z"},
	{"+", "-", "*", "/", "floor", "mod", "expt", "ceiling", "max", "complex"},
	{"fix", "ifix", "abs", "numerator", "denominator", "realpart", "imagpart", "len", "acl2-count", "car", "cdr"},
}

const comparisons, typeTests, constants, variables = 0, 1, 2, 3 // indices in similarTokens

func groupOf(token string) int {
	return slices.IndexFunc(similarTokens, func(group []string) bool { return slices.Contains(group, token) })
}

func replaced(tokens []string, from, to int, with string) string {
	return strings.Join(slices.Concat(tokens[:from], []string{with}, tokens[to:]), " ")
}

// nearestMisses returns claim with each of its tests left out, and with each test or constant changed a little.
func nearestMisses(claim string) (misses []string) {
	tokens := tokenPattern.FindAllString(claim, -1)
	for i, token := range tokens {
		group := groupOf(token)
		if group < 0 || group > constants {
			continue
		}
		if group != constants {
			misses = append(misses, replaced(tokens, i-1, endOfList(tokens, i-1), "t"))
		}
		at := slices.Index(similarTokens[group], token)
		for k, similar := range similarTokens[group] {
			if k == at+1 || k == at-1 && group != typeTests { // a narrower type seldom makes a claim false
				misses = append(misses, replaced(tokens, i, i+1, similar))
			}
		}
	}
	return misses
}

// randomMiss returns claim with one mistake, which may make it ill formed.
func randomMiss(rng *rand.Rand, claim string) string {
	tokens := tokenPattern.FindAllString(claim, -1)
	for _, i := range rng.Perm(len(tokens)) {
		switch group, kind := groupOf(tokens[i]), rng.IntN(4); {
		case group < 0:
		case kind == 0 && group == variables: // in all its places
			return strings.ReplaceAll(strings.Join(tokens, "  "), " "+tokens[i]+" ", numbers.expand(rng, " N ", 1))
		case kind == 1 && (group == variables || group == constants):
			return replaced(tokens, i, i+1, numbers.expand(rng, "(+ C "+tokens[i]+")", 0))
		case kind == 2 && (group == variables || group == constants):
			return replaced(tokens, i, i+1, numbers.expand(rng, "N", 1))
		case kind == 0 && group < constants:
			return replaced(tokens, i-1, endOfList(tokens, i-1), numbers.expand(rng, "T", 1))
		default:
			return replaced(tokens, i, i+1, similarTokens[group][rng.IntN(len(similarTokens[group]))])
		}
	}
	return claim
}

// endOfList returns the index after the list that opens at the given index.
func endOfList(tokens []string, i int) int {
	for depth := 0; ; i++ {
		switch tokens[i] {
		case "(":
			depth++
		case ")":
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
}

func boundaryValues() []lisp.Value {
	ratio := func(n, d int64) lisp.Value { return lisp.Divide(lisp.Int(n), lisp.Int(d)) }
	values := []lisp.Value{
		lisp.Nil, lisp.Char(255), lisp.ListOf(lisp.Int(1)), lisp.Complex(lisp.Int(0), lisp.Int(1)),
		lisp.Complex(lisp.Int(1), lisp.Int(-1)), ratio(1, 2), ratio(-1, 2), ratio(3, 2), ratio(1, 3), ratio(-5, 4),
	}
	for n := range int64(7) {
		values = append(values, lisp.Int(n-2))
	}
	return values
}

// refuteAtBoundaries returns a combination of the values on which t is nil, or "". It tries all the combinations for
// up to three variables. It needs the speed of the prover's own evaluator, which other tests compare with the model.
func refuteAtBoundaries(t *term.Term, values []lisp.Value) string {
	f := &term.Function{Formals: term.Vars(t)}
	f.Define(t)
	args, trials := make([]lisp.Value, len(f.Formals)), 1
	for range min(len(args), 3) {
		trials *= len(values)
	}
	for trial := range trials {
		for i, rest := 0, trial; i < len(args); i, rest = i+1, rest/len(values) {
			args[i] = values[(rest+i/3*trial/2)%len(values)]
		}
		if v, ok := f.Call(context.Background(), 1000, args...); ok && v == lisp.Nil {
			return fmt.Sprint(f.Formals, " = ", args)
		}
	}
	return ""
}

// checkMisses checks that those of the claims that are proved are true, and returns them.
func checkMisses(t *testing.T, claims []string) (proved []string) {
	t.Helper()
	text, values := arithmeticSetup+"\n(thm "+strings.Join(claims, ")\n(thm ")+")", boundaryValues()
	require.NoError(t, book.RunText(t.Context(), "book.lisp", text, book.Options{InOrder: true}, func(r book.Report) {
		if r.Conjecture != nil && !r.Failed {
			assert.Empty(t, refuteAtBoundaries(r.Conjecture, values), "it proved %v", r.Conjecture)
			proved = append(proved, claims[r.Line-2])
		}
	}))
	return proved
}

// The first round has the nearest misses of all the theorems. Each later round of -scale makes new theorems by random
// mistakes that are proved all the same, and has the nearest misses of those.
func TestNearMissesThatAreProvedAreTrue(t *testing.T) {
	prover.WithSmallBudgets(t)
	rng, originals := rand.New(rand.NewPCG(*seed, 3)), strings.Split(strings.TrimSpace(arithmeticTheorems), "\n")
	theorems, tried, proved := originals, 0, 0
	for round := range *scale {
		for step := 0; round > 0 && step <= round%3; step++ {
			misses := make([]string, 200)
			for i := range misses {
				misses[i] = randomMiss(rng, theorems[rng.IntN(len(theorems))])
			}
			theorems = checkMisses(t, misses)
		}
		var misses []string
		for _, theorem := range theorems[:sized(len(theorems))] {
			misses = append(misses, nearestMisses(theorem)...)
		}
		theorems, tried, proved = originals, tried+len(misses), proved+len(checkMisses(t, misses))
	}
	t.Log(proved, "proved, of", tried)
	assert.Greater(t, min(proved, tried-proved), tried/5)
}
