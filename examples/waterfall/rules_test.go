package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// given returns an encapsulate that constrains functions by theorems. Only those theorems can then prove anything
// about the functions. Each definition has the form "f (x) body".
func given(theorems string, definitions ...string) string {
	var signatures, witnesses string
	for _, d := range definitions {
		signatures += "(" + d[:strings.Index(d, ")")+1] + " t)"
		witnesses += "(local (defun " + d + "))"
	}
	return "(encapsulate (" + signatures + ")" + witnesses + theorems + ")"
}

const sameLength = `
(defund same-len (x y) (equal (len x) (len y)))
(defequiv same-len :hints (("Goal" :in-theory (enable same-len))))`

// In these books, exactly the theorems whose names start with "no-" must fail.
var booksOfRules = map[string]string{
	"a disabled rule": given("(defthmd r (equal (f x) x))", "f (x) x") + `
		(defthm no-rule (equal (f a) a))
		(defthm enabled (equal (f a) a) :hints (("Goal" :in-theory (enable r))))`,
	"free variables": given("(defthm r (implies (and (p x y) (p y z)) (p x z)))", "p (x y) (< x y)") + `
		(thm (implies (and (p a e) (p a b) (p b c) (p c d)) (p a d)))
		(defthm no-chain (implies (and (p a b) (p c d)) (p a d)))`,
	"a binding hypothesis": given("(defthm r (implies (and (equal y (car x)) (consp y)) (p x)))",
		"p (x) (consp (car x))") + `
		(thm (p (list (cons a b))))
		(defthm no-atom (p (list 3)))`,
	"permutative rules": given(`
		(defthm commutes (equal (f x y) (f y x)))
		(defthm commutes-2 (equal (f x (f y z)) (f y (f x z))))
		(defthm associates (equal (f (f x y) z) (f x (f y z))))`, "f (x y) (+ x y)") + `
		(thm (equal (f (f d b) (f a c)) (f a (f (f c b) d))))
		(defthm no-cancelling (equal (f a (f a b)) (f a b)))`,
	"a looping rule": given("(defthm r (equal (f (g x)) 0)) (defthmd loop-1 (equal (g x) (g (list x))))",
		"f (x) 0", "g (x) 0") + `
		(thm (equal (f (g a)) 0) :hints (("Goal" :in-theory (enable loop-1))))`,
	"a backchain limit": given(`
		(defthm q-p (implies (q x) (p x)) :rule-classes ((:rewrite :backchain-limit-lst 0)))
		(defthm r-q (implies (r x) (q x)))`, "p (x) x", "q (x) x", "r (x) x") + `
		(thm (implies (q a) (p a)))
		(defthm no-backchaining (implies (r a) (p a)))`,
	"syntaxp": given("(defthm r (implies (syntaxp (and (quotep x) (symbolp y))) (p x y)))", "p (x y) t") + `
		(thm (p 3 a))
		(defthm no-constant (p b a))
		(defthm no-variable (p 3 (car a)))`,
	"bind-free": given(`(defthm r (implies (and (bind-free (list (cons 'y (list 'car x))) (y)) (q y x)) (p x)))`,
		"p (x) t", "q (y x) t") + `
		(thm (implies (q (car a) a) (p a)))
		(defthm no-other (implies (q (cdr a) a) (p a)))`,
	"force": given(`
		(defthm r (implies (force (q x)) (equal (f x) 1)))
		(defthm s (implies (case-split (not (q x))) (equal (f x) 2)))`, "q (x) x", "f (x) (if x 1 2)") + `
		(thm (< (f a) 3))
		(defthm no-assumption (equal (f a) 1))`,
	"hide": `
		(defthm no-opening (equal (hide (car (cons a b))) a))
		(thm (equal (hide (car (cons a b))) a) :hints (("Goal" :expand ((:free (x) (hide x))))))`,
	"a definition rule": given(`
		(defthm r (equal (f x) (if (consp x) (+ 1 (f (cdr x))) 0)) :rule-classes :definition)`, "f (x) (len x)") + `
		(thm (equal (f (list a b)) 2))
		(thm (equal (f x) (len x)))`,
	"type prescriptions": given(`
		(defthm r (implies (natp x) (natp (f x))) :rule-classes :type-prescription)
		(defthm s (or (consp (g x)) (equal (g x) x)) :rule-classes :type-prescription)`, "f (x) x", "g (x) x") + `
		(thm (implies (posp a) (<= 0 (f (f a)))))
		(thm (implies (symbolp a) (not (stringp (g a)))))
		(defthm no-hypothesis (integerp (f a)))
		(defthm no-cons (consp (g a)))`,
	"a compound recognizer": given(`
		(defthm r (implies (p x) (and (integerp x) (< 0 x))) :rule-classes :compound-recognizer)`,
		"p (x) (equal x 3)") + `
		(thm (implies (p a) (not (p (- a)))))
		(defthm no-converse (implies (posp a) (p a)))`,
	"forward chaining": given(`
		(defthm r (implies (p x) (q (car x))) :rule-classes :forward-chaining)
		(defthm s (implies (and (q x) (consp x)) (< 5 (cdr x))) :rule-classes :forward-chaining)`,
		"p (x) nil", "q (x) nil") + `
		(thm (implies (and (p a) (consp (car a))) (< 4 (cdar a))))
		(defthm no-second-hypothesis (implies (p a) (< 4 (cdar a))))
		(defthm no-trigger (or (p a) (q (car a))))`,
	"congruences": sameLength + given(`
		(defthm r (same-len (f x) x) :hints (("Goal" :in-theory (enable same-len))))
		(defcong same-len equal (g x y) 1)
		(defcong same-len same-len (h x) 1)`, "f (x) x", "g (x y) y", "h (x) x") + `
		(thm (equal (g (h (f a)) b) (g (h a) b)))
		(thm (implies (and (same-len a b) (same-len c b)) (equal (g a d) (g c d))))
		(defthm no-other-argument (equal (g a (f b)) (g a b)))
		(defthm no-equality (equal (h (f a)) (h a)))
		(defthm no-substitution (implies (same-len a b) (equal (g c a) (g c b))))`,
	"a refinement": sameLength + `
		(defun same-consp (x y) (equal (zp (len x)) (zp (len y))))
		(defequiv same-consp)
		(defthm finer (implies (same-len x y) (same-consp x y))
		  :rule-classes :refinement :hints (("Goal" :in-theory (enable same-len))))` +
		given("(defcong same-consp equal (f x) 1) (defcong same-len equal (g x) 1)", "f (x) 0", "g (x) 0") + `
		(in-theory (disable same-consp))
		(thm (implies (same-len a b) (equal (f a) (f b))))
		(defthm no-coarser (implies (same-consp a b) (equal (g a) (g b))))`,
	"a rule about iff": given("(defthm r (iff (f x) (consp x)))", "f (x) (and (consp x) x)") + `
		(thm (f (cons a b)))
		(defthm no-value (equal (f (cons a b)) t))`,
	"hints": given("(defthm r (equal (f x y) (f y x)) :rule-classes nil) (defthm s (implies (p x) (p (f x y))))",
		"f (x y) 0", "p (x) t") + `
		(thm (implies (p b) (p (f a b))) :hints (("Goal" :use (:instance r (x a) (y b)))))
		(thm (implies (p b) (p (f a b))) :hints (("Subgoal 7" :use (:instance r (x a) (y b)))))
		(thm (equal (f (car a) b) (f b (car a))) :hints (("Goal" :by r)))
		(defthm no-instance (equal (f a a) (f a b)) :hints (("Goal" :by r)))
		(defthm no-hands (implies (p a) (p (f a b))) :hints (("Goal" :hands-off (p))))
		(defthm no-other-case (p (f a b)) :hints (("Goal" :cases ((p a)))))`,
}

func TestRulesProveWhatTheyShouldAndNoMore(t *testing.T) {
	for name, text := range booksOfRules {
		t.Run(name, func(t *testing.T) {
			out, _ := command(t, text)
			assert.Equal(t, strings.Count(text, "(defthm no-"), strings.Count(out, ": failed"), out)
			assert.NotRegexp(t, `(?m)^no-.*: proved|^line \d+: [^n]`, out)
		})
	}
}

// The simplifier would be unsound if it took any of these theorems for the rule that it claims to be.
func TestIllFormedRulesFailTheBook(t *testing.T) {
	const leq = "(defun leq (x y) (<= x y))"
	for _, text := range []string{
		leq + `(defthm r (and (booleanp (leq x y)) (leq x x) (implies (and (leq x y) (leq y z)) (leq x z)))
		         :rule-classes :equivalence)`,
		leq + `(defthm r (and (booleanp (leq x y)) (leq x x) (implies (leq x x) (leq x x))
		                      (implies (and (leq x y) (leq y z)) (leq x z))) :rule-classes :equivalence)`,
		leq + "(defthm r (implies (equal x y) (leq x y)) :rule-classes :refinement)",
		"(defthm r (implies (iff x y) (equal (car x) (car x))) :rule-classes :congruence)",
		"(defthm r (implies (and (iff x y) (equal x y)) (equal (car x) (car y))) :rule-classes :congruence)",
		"(defthm r (consp (cons x y)) :rule-classes :elim)",
	} {
		out, code := command(t, text)
		assert.Equal(t, exitFailed, code, text)
		assert.Contains(t, out, "rule must", text)
	}
}
