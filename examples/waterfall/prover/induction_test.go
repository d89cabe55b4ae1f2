package prover_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/examples/waterfall/book"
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
