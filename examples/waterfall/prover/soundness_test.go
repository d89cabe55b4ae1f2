package prover_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/examples/waterfall/book"
	"github.com/tarai/tarai/examples/waterfall/prover"
)

var (
	seed  = flag.Uint64("seed", 1, "the seed of the random books")
	scale = flag.Int("scale", 1, "a factor on the number of random books")
)

// sized returns n, or a fifth of it under -short.
func sized(n int) int {
	if testing.Short() {
		return n / 5
	}
	return n
}

// audit runs a book, and checks each theorem that is proved against the model.
func audit(t *testing.T, text string) (proved, refuted int) {
	t.Helper()
	prover.WithSmallBudgets(t)
	options := book.Options{InOrder: true}
	require.NoError(t, book.RunText(t.Context(), "book.lisp", text, options, func(r book.Report) {
		if r.Conjecture == nil {
			return
		}
		values, _ := refute(r.Conjecture, 100)
		if !r.Failed {
			proved++
			assert.Empty(t, values, "it proved %v", r.Conjecture)
		} else if values != "" {
			refuted++
		}
	}))
	return proved, refuted
}

func TestRandomConjecturesThatAreProvedAreTrue(t *testing.T) {
	for i, subject := range subjects {
		t.Run(subject.name, func(t *testing.T) {
			rng := rand.New(rand.NewPCG(*seed, uint64(10+i)))
			var proved, refuted int
			const claims = 60
			for range sized(5) * *scale {
				// Claims that are proved become rules for the rest of their book.
				text := subject.setup
				for n := range claims {
					text += fmt.Sprintf("(defthm claim-%d %s)\n", n, subject.expand(rng, "E", 2+rng.IntN(3)))
				}
				p, r := audit(t, text)
				proved, refuted = proved+p, refuted+r
			}
			t.Log(proved, "proved,", refuted, "false")
			assert.Greater(t, min(proved, refuted), sized(5)*claims/10)
		})
	}
}

func TestRandomFunctionsThatAreAdmittedEnd(t *testing.T) {
	prover.WithoutTesting(t)
	rng := rand.New(rand.NewPCG(*seed, 1))
	pick := func(forms ...string) string { return forms[rng.IntN(len(forms))] }
	var admitted, refused int
	for range sized(60) * *scale {
		call := "(f " + pick("(cdr x)", "(cdr x)", "(car x)", "(cddr x)", "(1- x)", "(1- x)", "(- x 2)", "x", "y") +
			" " + pick("y", "X", "(cdr y)") + " z)"
		text := lists.expand(rng, fmt.Sprintf("(defun f (x y z) %s (if %s X %s))\n(thm (equal (f x y z) (f x y z)))",
			pick("", "", "(declare (xargs :measure N))"),
			pick("(atom x)", "(atom x)", "(zp x)", "(zp x)", "(not x)", "(<= x 0)", "(equal x 0)",
				"(or (atom x) P)", "P"),
			strings.ReplaceAll(pick("@", "(cons X @)", "(+ N @)", "(if P @ X)", "(and @ P)", "(append @ L)"),
				"@", call)), 1)
		definition := text
		for range 4 {
			claim := pick("(true-listp @)", "(natp @)", "(equal @ X)", "(consp @)", "(implies P @)", "(<= @ N)")
			text += lists.expand(rng, "(thm "+claim+")", 1)
		}
		text = strings.ReplaceAll(text, "@", "(f x y z)")
		require.NoError(t, book.RunText(t.Context(), "book.lisp", definition, book.Options{}, func(r book.Report) {
			if r.Conjecture != nil {
				admitted++
				_, endless := refute(r.Conjecture, 50)
				assert.False(t, endless, text)
			} else if r.Theorem == "" {
				refused++
			}
		}))
		audit(t, text)
	}
	t.Log(admitted, "admitted,", refused, "refused")
	assert.Greater(t, min(admitted, refused), sized(10))
}

// mutations are small mistakes that a person might make in a theorem.
var mutations = [][2]string{
	{" x", " y"}, {" y", " x"}, {" z", " x"}, {" x", " (cdr x)"}, {" x", " (rev x)"}, {" n", " (1+ n)"},
	{"(true-listp x)", "t"},
	{"(natp n)", "(integerp n)"}, {"(integerp product)", "t"}, {"(or ", "(and "}, {"(and ", "(or "}, {"(rev ", "(cdr "},
	{"(mirror tree)", "tree"}, {"(1+ ", "(1- "}, {" nil", " x"}, {"(* ", "(+ "},
}

func TestFalseTheoremsAreNotProved(t *testing.T) {
	prover.WithoutTesting(t)
	text, err := os.ReadFile("../books/lists.lisp")
	require.NoError(t, err)
	rng := rand.New(rand.NewPCG(*seed, 2))
	theorem := regexp.MustCompile(`\(defthm \S+(.*)\n`)
	// Each theorem is preceded by its mutants, so they have the same lemmas and no more.
	_, refuted := audit(t, theorem.ReplaceAllStringFunc(string(text), func(event string) (mutants string) {
		body := theorem.FindStringSubmatch(event)[1]
		for range 12 * *scale {
			mutation := mutations[rng.IntN(len(mutations))]
			if parts := strings.Split(body, mutation[0]); len(parts) > 1 {
				n := 1 + rng.IntN(len(parts)-1)
				mutants += "(thm" + strings.Join(parts[:n], mutation[0]) + mutation[1] +
					strings.Join(parts[n:], mutation[0]) + "\n"
			}
		}
		return mutants + event
	}))
	assert.Greater(t, refuted, 30)
}
