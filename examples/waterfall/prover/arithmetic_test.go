package prover_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/examples/waterfall/book"
	"github.com/tarai/tarai/examples/waterfall/prover"
)

// checkClaims runs the events in setup, and then tries to prove each line of claims. It checks that each has the
// wanted result, without the help of random testing.
func checkClaims(t *testing.T, wantProved bool, setup, claims string) {
	t.Helper()
	if !wantProved {
		prover.WithoutTesting(t)
	}
	text := setup + "\n"
	for claim := range strings.Lines(strings.TrimSpace(claims)) {
		text += "(thm " + claim + ")\n"
	}
	reports := 0
	require.NoError(t, book.RunText(t.Context(), "book.lisp", text, book.Options{}, func(r book.Report) {
		if r.Theorem == "thm" && r.Conjecture != nil {
			reports++
			assert.Equal(t, wantProved, !r.Failed, "%v", r.Conjecture)
		} else {
			assert.False(t, r.Failed, "%+v", r)
		}
	}))
	require.Equal(t, strings.Count(text, "(thm "), reports)
}

const arithmeticSetup = "(defun f (x) (if (consp x) (f (cdr x)) x)) (defund g (x) x)"

func TestArithmeticIsProved(t *testing.T) { checkClaims(t, true, arithmeticSetup, arithmeticTheorems) }

// arithmeticTheorems has a theorem on each line. Between them, they need each thing that the prover knows of numbers.
const arithmeticTheorems = `
(implies (integerp x) (equal (<= 1 x) (< 0 x)))
(implies (and (< x y) (<= y z)) (< x z))
(implies (< x y) (< x (* 1/2 (+ x y))))
(implies (and (integerp x) (< 1/2 x)) (<= 1 x))
(implies (and (integerp x) (integerp y)) (not (equal (* 2 x) (+ 1 (* 2 y)))))
(implies (and (natp x) (< x 3) (not (equal x 0)) (not (equal x 1))) (equal x 2))
(implies (< #c(0 1) x) (< 0 x))
(implies (and (acl2-numberp x) (not (equal x 0))) (equal (* x y (/ x)) (fix y)))
(equal (/ (* x y)) (* (/ y) (/ x)))
(equal (/ (/ x)) (fix x))
(implies (natp x) (equal (+ (* x (/ (+ 1 x))) (/ (+ 1 x))) 1))
(iff (equal (* x y) 0) (or (equal (fix x) 0) (equal (fix y) 0)))
(implies (and (rationalp z) (< 0 z) (< x y)) (< (* x z) (* y z)))
(implies (and (natp a) (natp c) (natp b) (natp d) (<= a b) (<= c d)) (<= (* a c) (* b d)))
(implies (and (rationalp x) (rationalp y) (< 0 x) (< x y)) (< (/ y) (/ x)))
(implies (and (rationalp x) (rationalp y)) (<= (* 2 x y) (+ (* x x) (* y y))))
(implies (and (posp y) (rationalp z) (equal (* x (/ y)) z)) (equal (fix x) (* y z)))
(implies (and (rationalp x) (rationalp y) (< 0 y)) (and (<= 0 (mod x y)) (< (mod x y) y)))
(implies (and (posp x) (integerp y) (< 1 y)) (< (floor x y) x))
(implies (and (rationalp x) (integerp (* 1/2 x))) (integerp x))
(implies (integerp (* 2 x)) (not (integerp (+ 1/2 (* 4 x)))))
(implies (integerp x) (iff (integerp (* 1/2 (+ 1 x))) (not (integerp (* 1/2 x)))))
(implies (and (posp x) (equal x (* 2 (floor x 2)))) (integerp (* 1/2 x)))
(implies (and (integerp x) (posp y)) (equal (f (floor (- x y) y)) (f (+ -1 (floor x y)))))
(implies (and (natp x) (integerp y) (< x y)) (equal (mod x y) x))
(implies (and (integerp x) (posp y) (<= y x) (< x (* 2 y))) (equal (floor x y) 1))
(implies (equal (* x y) 1) (equal y (/ x)))
(implies (and (posp x) (rationalp y) (< x y)) (not (integerp (/ x y))))
(implies (and (rationalp x) (rationalp y) (rationalp z) (<= x y) (<= 0 z)) (<= (floor x z) (floor y z)))
(< (char-code x) 256)
(implies (rationalp x) (equal (* x (denominator x)) (numerator x)))
(implies (consp (cdr x)) (< (acl2-count (cadr x)) (acl2-count x)))
(implies (and (<= (len x) (len y)) (<= (len y) (len x))) (equal (f (len x)) (f (len y))))
(implies (and (integerp x) (integerp y) (< (* 2 x) (+ 1 (* 2 y)))) (<= x y))
(implies (and (integerp x) (integerp y) (< x y) (< y (+ x 2))) (equal y (+ x 1)))
(implies (and (rationalp x) (<= x y) (<= y x) (acl2-numberp y)) (equal x y))
(implies (and (bitp x) (bitp y)) (<= (+ x y) 2))
(implies (and (integerp x) (< 1 x) (natp y)) (<= (* 2 (floor y x)) y))
(implies (and (rationalp x) (<= 0 x) (posp y)) (and (<= (floor x y) x) (<= (mod x y) x)))
(implies (and (rationalp x) (rationalp y) (< y 0)) (and (<= (mod x y) 0) (< y (mod x y))))
(implies (and (rationalp x) (rationalp y)) (< (/ x y) (+ 1 (floor x y))))
(implies (and (integerp x) (posp y) (integerp z)) (equal (mod (+ x (* y z)) y) (mod x y)))
(implies (and (integerp x) (integerp y)) (equal (rationalp (+ x (* y z))) (rationalp (* y z))))
(implies (and (integerp (+ x y)) (integerp (- x y))) (integerp (+ (* 3 x) (* 3 y))))
(implies (rationalp x) (<= 0 (expt x 2)))
(implies (and (rationalp x) (< 1 x)) (< x (expt x 3)))
(implies (and (rationalp x) (< 0 x) (integerp y)) (< 0 (expt x y)))
(implies (and (acl2-numberp x) (not (equal x 0))) (equal (equal (* x y) (* x z)) (equal (fix y) (fix z))))
(implies (acl2-numberp y) (equal (equal (+ x y) x) (and (acl2-numberp x) (equal y 0))))
(implies (and (posp x) (posp y) (equal (* x y) 1)) (equal x 1))
(implies (natp x) (equal (acl2-count x) x))
(<= (len x) (+ 1 (len (cdr x))))
(implies (and (natp x) (natp y) (natp z) (<= (+ x y) (+ 1 z)) (< z (+ x y))) (equal (g (+ 1 (- z y))) (g x)))
(implies (and (integerp x) (integerp y) (< x y)) (<= (* 2 (expt 2 x)) (expt 2 y))) :hints (("Goal" :hands-off expt))
(implies (and (integerp x) (< x -1)) (<= (* 9 (expt 3 x)) 1)) :hints (("Goal" :hands-off expt))
(implies (and (natp x) (integerp y) (< 0 y)) (<= (floor x y) x))
(implies (and (< 0 (* -2 x)) (< y 0)) (< (* 3 (+ x y)) 0))
(implies (and (integerp x) (not (evenp x))) (equal (mod x 2) 1))
(implies (and (rationalp x) (not (integerp x))) (equal (floor (- x) 1) (- -1 (floor x 1))))
(implies (integerp (/ x y)) (equal (floor x y) (/ x y)))
(implies (complex-rationalp (/ x y)) (equal (floor x y) 0))
(equal (floor (* 1/2 x) 1) (floor x 2))
(implies (and (acl2-numberp x) (integerp (* 1/2 x))) (not (equal (zip x) (< 0 (* x x)))))
(implies (integerp x) (and (equal (numerator x) x) (equal (realpart x) x)))`

func TestANumberTooLargeToEvaluateEndsTheProof(t *testing.T) {
	power := strings.Repeat("(expt ", 20) + "(+ 3 x (- x))" + strings.Repeat(" 4)", 20)
	checkClaims(t, false, "", "(implies (and (< y 0) (< y "+power+")) (< y -1))")
}

func TestARuleAboutLargeProductsIsMadeWithoutMultiplyingThemOut(t *testing.T) {
	product := "(* " + strings.Repeat("(+ a b c d e f g h i j)", 12) + ")"
	checkClaims(t, true, "(defthm r (implies nil (and "+strings.Repeat("(equal "+product+" (- a))", 100)+")))", "t")
}

func TestFalseArithmeticIsNotProved(t *testing.T) {
	checkClaims(t, false, "", `
(<= 0 (* x x))
(implies (and (< 0 x) (< 0 y)) (< 0 (* x y)))
(implies (and (< 0 z) (< x y)) (< (* x z) (* y z)))
(implies (< 0 x) (< 0 (/ x)))
(implies (< 0 x) (< 0 (* #c(0 1) x)))
(implies (and (integerp x) (< #c(1 -1) x)) (< 1 x))
(implies (< 0 x) (<= 1 x))
(equal (* x (/ x)) 1)
(implies (not (equal x 0)) (equal (* x (/ x)) 1))
(implies (and (<= x 0) (<= 0 x)) (equal x 0))
(implies (and (acl2-numberp y) (not (equal x y))) (or (< x y) (< y x)))
(implies (posp y) (< (mod x y) y))
(equal (* x (denominator x)) (numerator x))
(< (len (cdr x)) (len x))
(implies (integerp (* 1/2 x)) (integerp x))
(implies (integerp (* 4 x)) (integerp (* 2 x)))
(iff (integerp (* 1/2 (+ 1 x))) (not (integerp (* 1/2 x))))
(implies (posp y) (equal (floor (+ x y) y) (+ 1 (floor x y))))
(implies (and (natp x) (integerp y) (<= x y)) (equal (floor x y) 0))
(implies (and (< x 0) (integerp (* x (/ (+ 1 2))))) (< x -3))
(< (char-code x) 255)`)
}
