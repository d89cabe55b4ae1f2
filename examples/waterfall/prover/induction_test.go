package prover_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/examples/waterfall/book"
	"github.com/tarai/tarai/examples/waterfall/prover"
)

const recursions = `
(mutual-recursion
 (defun tree-size (x) (if (consp x) (+ 1 (forest-size (cdr x))) 1))
 (defun forest-size (x) (if (consp x) (+ (tree-size (car x)) (forest-size (cdr x))) 0)))
(defun second-ends (n x) (if (and (not (equal n 7)) (consp x)) (second-ends (+ n 1) (cdr x)) n))
(defun ruled (x) (declare (xargs :ruler-extenders :all)) (cons 0 (if (consp x) (ruled (cdr x)) nil)))
(defun halves (n) (if (zp n) 0 (+ 1 (halves (floor n 2)))))
(defun by-twos (x) (if (consp (cdr x)) (by-twos (cddr x)) x))
(defun every-other (x) (if (consp x) (cons (car x) (every-other (cddr x))) nil))
(defund wrapped (x) (len x))
(defthm wrapped-opens (equal (wrapped x) (if (consp x) (+ 1 (wrapped (cdr x))) 0))
  :hints (("Goal" :in-theory (enable wrapped))) :rule-classes :definition)
(defthm wrapped-induction t :rule-classes ((:induction :pattern (wrapped x) :scheme (len x))))
(encapsulate (((first-of *) => *) ((rest-of *) => *) ((join * *) => *) ((joinedp *) => *) ((good *) => *))
  (local (defun first-of (x) (car x)))
  (local (defun rest-of (x) (cdr x)))
  (local (defun join (x y) (cons x y)))
  (local (defun joinedp (x) (consp x)))
  (local (defun good (x) (consp x)))
  (defthm join-is-good (good (join x y)))
  (defthm join-elim (implies (joinedp x) (equal (join (first-of x) (rest-of x)) x)) :rule-classes :elim))`

func TestInductionAndEliminationProve(t *testing.T) {
	checkClaims(t, true, recursions, `
(posp (tree-size x))
(<= (len x) (forest-size x))
(implies (natp n) (<= n (second-ends n x)))
(equal (len (ruled x)) (+ 1 (len x)))
(implies (natp n) (<= (halves n) n))
(<= (len (every-other x)) (len x)) :hints (("Goal" :induct (by-twos x)))
(equal (len (append x y)) (+ (len x) (len y))) :hints (("Goal" :induct (car x)))
(equal (wrapped (append x nil)) (wrapped x))
(implies (and (joinedp x) (first-of x)) (good x))`)
}

// The rule would undo the opening of the call, unless the call in the induction hypothesis is recognized and kept.
func TestAnInductionHypothesisIsKeptInNormalForm(t *testing.T) {
	checkClaims(t, true, `
(defun doublings (x)
  (declare (xargs :measure (nfix (floor x 1))))
  (if (and (rationalp x) (<= 2 x)) (+ 1 (doublings (/ x 2))) 0))
(defthm doublings-of-half (implies (and (rationalp x) (<= 2 x)) (equal (doublings (* 1/2 x)) (+ -1 (doublings x)))))`,
		"(implies (and (rationalp x) (<= 0 x)) (<= (doublings x) x))")
}

func TestInductionAndEliminationProveNothingFalse(t *testing.T) {
	checkClaims(t, false, recursions, `
(posp (forest-size x))
(equal (tree-size x) 1)
(<= (forest-size x) (len x))
(implies (natp n) (equal (second-ends n x) (+ n (len x))))
(equal (len (every-other x)) (len x)) :hints (("Goal" :induct (by-twos x)))
(implies (first-of x) (good x))`)
}

// endlessAfterManyCalls returns a definition whose first calls all make the same large claim about the measure.
func endlessAfterManyCalls() string {
	var calls string
	for n := range 200 {
		calls += fmt.Sprintf("(f (cdr x) %d)", n)
	}
	return "(defun f (x y) (declare (xargs :measure (len x))) (if (and (consp x) (equal y (list " +
		strings.Repeat("(cons x y)", 400) + "))) (list " + calls + ") (not (f x y))))"
}

func TestEndlessRecursionIsRefused(t *testing.T) {
	for _, definition := range []string{
		"(mutual-recursion (defun f (x) (if (consp x) (g (cdr x)) 0)) (defun g (y) (f (cons 0 y))))",
		"(mutual-recursion (defun f (x y) (if (consp x) (g (cdr x) (cons 0 y)) 0))" +
			"(defun g (x y) (if (consp y) (f (cons 0 x) (cdr y)) 0)))",
		"(defun f (x) (if (and (consp x) (equal (f (cdr x)) 0)) (f (cons x x)) 0))",
		"(defun f (x) (declare (xargs :measure (acl2-count x))) (not (f x)))",
		"(defun f (x) (declare (xargs :ruler-extenders :all)) (cons 0 (if (f (cdr x)) (f (car x)) 0)))",
		"(defun f (x) (declare (xargs :measure x)) (if (and (rationalp x) (< 0 x)) (f (* 1/2 x)) 0))",
		"(defun f (x y) (if (or (consp x) (consp y)) (f (cdr x) (cons 0 y)) 0))",
		endlessAfterManyCalls(),
	} {
		refused := false
		require.NoError(t, book.RunText(t.Context(), "book.lisp", definition, book.Options{}, func(r book.Report) {
			refused = refused || r.Failed
			assert.Contains(t, r.Message, "not admitted", definition)
		}))
		assert.True(t, refused, definition)
	}
}

// Each of these counts its recursive calls, so most claims about them hold in their base cases, and a wrong induction
// hypothesis proves the rest.
const counters = `
(defun down (x y) (if (consp x) (+ 1 (down (cdr x) (cons 0 y))) 0))
(defun up (x y)
  (declare (xargs :measure (nfix (- (ifix y) x))))
  (if (and (natp x) (< x (ifix y))) (+ 1 (up (+ x 1) y)) 0))
(defun swap (x y) (declare (xargs :measure (+ (len x) (len y)))) (if (consp x) (+ 1 (swap y (cdr x))) 0))
(defun both (x y) (if (and (consp x) (consp y)) (+ 1 (both (cdr x) (cdr y))) 0))
(defun chase (x y)
  (declare (xargs :measure (nfix (- (len y) (len x)))))
  (if (< (len x) (len y)) (+ 1 (chase (cons 0 x) y)) 0))
(defun drag (x y) (if (zp x) 0 (+ 1 (drag (- x 1) (+ y 1)))))
(defun refill (x y)
  (declare (xargs :measure (make-ord 1 (+ 1 (len x)) (len y))))
  (cond ((consp y) (+ 1 (refill x (cdr y)))) ((consp x) (+ 1 (refill (cdr x) x))) (t 0)))
(mutual-recursion
 (defun ping (x y) (cond ((atom x) 0) (y (+ 1 (ping (cdr x) nil))) (t (+ 1 (pong (cdr x) x)))))
 (defun pong (y x) (if (consp y) (+ 1 (ping (cdr y) x)) 0)))`

// In countings, F is the name of a counter, and H is a list of hints.
var countings = grammar{
	'E': {"(equal N N)", "(<= N N)", "(implies P (equal N 0))", "(<= (+ N N) 1)", "(equal (* N N) 0)"},
	'H': {"nil", "nil", `(("goal" :induct N))`, `(("goal" :induct (list N N)))`},
	'P': {"(natp x)", "(consp y)", "(<= N N)", "(equal N N)", "t"},
	'N': {"(F X X)"},
	'F': {"down", "up", "swap", "both", "chase", "drag", "refill", "ping", "pong"},
	'X': {"x", "y", "x", "y", "z", "x", "y", "(cdr x)", "(cons 0 x)", "(cons 0 y)", "(+ 1 x)", "(len y)"},
}

// Each hint would give an endless chain of hypotheses if a variable of the measure were replaced in any other way than
// the recursion replaces it, or if a call of another function of the clique were taken for a recursive call.
func TestAnInductionKeepsItsMeasure(t *testing.T) {
	checkClaims(t, false, counters+`
(defun up-with (x y sum)
  (declare (xargs :measure (nfix (- (ifix y) x))))
  (if (and (natp x) (< x (ifix y))) (up-with (+ x 1) y (+ sum 1)) sum))
(defun in-step (x y) (declare (xargs :measure (nfix (- 9 x)))) (if (and (natp x) (< x 9)) (in-step (+ x 1) (+ y 1)) y))
(mutual-recursion
 (defun outer (x)
   (declare (xargs :measure (+ 1 (* 2 (len x)))))
   (cond ((atom x) 0) ((car x) (outer (cdr x))) (t (inner x))))
 (defun inner (x) (declare (xargs :measure (* 2 (len x)))) (if (consp x) (outer (cdr x)) 0)))`, `
(implies (and (natp x) (integerp y)) (<= y x)) :hints (("Goal" :induct (up-with x y y)))
(implies (and (natp x) (integerp y)) (<= y x)) :hints (("Goal" :induct (list (up x y) (in-step x y))))
(implies (consp x) (car x)) :hints (("Goal" :induct (outer x)))`)
}

func TestRandomInductionsProveNothingFalse(t *testing.T) {
	prover.WithoutTesting(t)
	rng, text := rand.New(rand.NewPCG(*seed, 4)), counters
	for range sized(200) * *scale {
		text += countings.expand(rng, "\n(thm E :hints H)", 9)
	}
	proved, refuted := audit(t, text)
	t.Log(proved, "proved,", refuted, "false")
	assert.Greater(t, min(proved, refuted), sized(200)/20)
}
