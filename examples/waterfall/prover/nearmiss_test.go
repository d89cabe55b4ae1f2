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

// similarTokens are the groups of tokens that may be mistaken for each other.
var similarTokens = [][]string{
	{"x", "y", "z"},
	{"-2", "-1", "0", "1", "2", "3", "1/2", "-1/2", "#c(0 1)", "#c(1 -1)", "255", "256"},
	{"<", "<=", ">", ">=", "equal", "/="},
	{"bitp", "posp", "natp", "integerp", "rationalp", "acl2-numberp", "complex-rationalp", "consp"},
	{"+", "-", "*", "/", "floor", "mod", "expt", "ceiling", "max", "complex"},
	{"fix", "ifix", "abs", "numerator", "denominator", "realpart", "imagpart", "len", "acl2-count", "car", "cdr"},
}

// nearMiss returns claim with one mistake, which may make it ill formed.
func nearMiss(rng *rand.Rand, claim string) string {
	tokens := tokenPattern.FindAllString(claim, -1)
	for _, i := range rng.Perm(len(tokens)) {
		group := slices.IndexFunc(similarTokens, func(group []string) bool { return slices.Contains(group, tokens[i]) })
		if group < 0 {
			continue
		}
		old, similar := tokens[i], similarTokens[group][rng.IntN(len(similarTokens[group]))]
		isLeaf, isTest := tokens[i-1] != "(", group == 2 || group == 3
		switch kind := rng.IntN(6); {
		case kind == 0 && isLeaf: // in all its places
			similar = numbers.expand(rng, "N", 1)
			for k := range tokens {
				if tokens[k] == old {
					tokens[k] = similar
				}
			}
		case kind == 1 && isLeaf:
			tokens[i] = "(+ " + old + [...]string{" 1)", " -1)", " 1/2)"}[rng.IntN(3)]
		case kind == 2 && isLeaf:
			tokens[i] = numbers.expand(rng, "N", 1)
		case kind <= 1 && isTest && i > 1: // a test is left out
			tokens = slices.Replace(tokens, i-1, endOfList(tokens, i-1), "t")
		case kind == 2 && isTest:
			tokens = slices.Insert(slices.Insert(tokens, endOfList(tokens, i-1), ")"), i-1, "(", "not")
		case similar == old:
			continue
		default:
			tokens[i] = similar
		}
		break
	}
	return strings.Join(tokens, " ")
}

// endOfList returns the index after the list that opens at the given index.
func endOfList(tokens []string, i int) int {
	for depth := 0; ; i++ {
		if tokens[i] == "(" {
			depth++
		} else if tokens[i] == ")" {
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

// A near miss that is proved, and is true, has near misses of its own in the next round.
func TestNearMissesThatAreProvedAreTrue(t *testing.T) {
	prover.WithSmallBudgets(t)
	rng, values := rand.New(rand.NewPCG(*seed, 3)), boundaryValues()
	var proved, refuted int
	for range *scale {
		claims := strings.Split(strings.TrimSpace(arithmeticTheorems), "\n")
		for range 5 {
			var misses []string
			text := arithmeticSetup
			for range sized(150) {
				misses = append(misses, nearMiss(rng, claims[rng.IntN(len(claims))]))
				text += "\n(thm " + misses[len(misses)-1] + ")"
			}
			require.NoError(t, book.RunText(t.Context(), "book.lisp", text, book.Options{InOrder: true},
				func(r book.Report) {
					switch {
					case r.Conjecture == nil:
					case !r.Failed:
						proved++
						assert.Empty(t, refuteAtBoundaries(r.Conjecture, values), "it proved %v", r.Conjecture)
						claims = append(claims, misses[r.Line-2])
					case r.Outcome.Counterexample != nil:
						refuted++
					}
				}))
		}
	}
	t.Log(proved, "proved,", refuted, "false")
	assert.Greater(t, min(proved, refuted), sized(150)*5/10)
}
