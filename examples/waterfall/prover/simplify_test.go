package prover_test

import (
	"fmt"
	"testing"
)

// Each case has theorems that need one heuristic, and false claims that are close to them.
func TestHeuristics(t *testing.T) {
	for name, c := range map[string]struct{ setup, theorems, nearMisses string }{
		"a call that only counts down stays closed for the rules": {
			`(encapsulate (((f *) => *))
			   (local (defun f (x) (list x 1)))
			   (defthm second-of-f (integerp (mv-nth 1 (f x)))))
			 (defun g (x) (mv-nth 1 (f x)))`,
			`(integerp (g x))
			 (equal (nth 2 x) (caddr x))`,
			`(integerp (mv-nth 2 (f x)))
			 (equal (nth 2 x) (cadr x))`,
		},
		"a rule may bring in a free variable": {
			`(encapsulate (((r * *) => *) ((f *) => *))
			   (local (defun r (x y) (equal x y)))
			   (local (defun f (x) x))
			   (defthm f-under-r (implies (r x y) (equal (f x) (f y)))))`,
			`(implies (r a b) (equal (f b) (f a)))`,
			`(implies (r a b) (equal (f c) (f a)))`,
		},
		"a type prescription uses a tighter bound": {
			`(encapsulate (((f *) => *))
			   (local (defun f (x) (nfix x)))
			   (defthm f-is-natural (implies (<= 7 x) (natp (f x))) :rule-classes :type-prescription))`,
			`(implies (< 7 n) (integerp (f n)))
			 (implies (and (integerp n) (< 8 n)) (integerp (f (+ -2 n))))
			 (implies (<= j i) (integerp (f (+ 7 i (- j)))))`,
			`(implies (< 6 n) (integerp (f n)))
			 (implies (and (integerp n) (< 7 n)) (integerp (f (+ -2 n))))
			 (implies (< 8 n) (integerp (f (+ -2 n))))
			 (implies (< n 8) (integerp (f n)))
			 (implies (<= i j) (integerp (f (+ 7 i (- j)))))`,
		},
		"a cons equals a call whose parts are known": {
			`(encapsulate (((f * *) => *))
			   (local (defun f (x y) (if (or x y) (cons x y) nil)))
			   (defthm parts-of-f (and (equal (car (f x y)) x) (equal (cdr (f x y)) y))))`,
			`(implies (equal (f x y) (cons a b)) (equal (+ x y) (+ a b))) :hints (("Goal" :do-not '(fertilize)))`,
			`(equal (f x y) (cons x y))`,
		},
		"case splits keep the types that they use": {
			"",
			`(implies (and (cdr x) (booleanp (car x)) (equal (car x) (car y)) (equal (cdr x) (cdr y))) (equal x y))
			 (implies (and (posp (car x)) (<= (car x) 1) (natp (cdr x)) (<= (cdr x) 0)) (equal x '(1 . 0)))`,
			`(implies (and (booleanp (car x)) (equal (car x) (car y)) (equal (cdr x) (cdr y))) (equal x y))
			 (implies (and (natp (car x)) (<= (car x) 1) (natp (cdr x)) (<= (cdr x) 0)) (equal x '(1 . 0)))`,
		},
		"an abbreviation comes before a newer rule": {
			`(encapsulate (((op * *) => *))
			   (local (defun op (x y) (+ x y)))
			   (defthm op-associates (equal (op (op x y) z) (op x (op y z))))
			   (defthm op-commutes (equal (op x y) (op y x))))`,
			`(equal (op (op a b) c) (op a (op b c)))`,
			`(equal (op (op a b) c) (op a (op b b)))`,
		},
		"a syntactic test sees the literal": {
			`(defun is-goal (term mfc)
			   (and (null (mfc-ancestors mfc)) (equal (cdar (nth 5 (nth 9 mfc))) (cons nil term))))
			 (encapsulate (((p *) => *) ((q *) => *))
			   (local (defun p (x) x))
			   (local (defun q (x) x))
			   (defthm p-by-q (implies (and (syntaxp (is-goal (list 'p x) mfc)) (q x)) (p x))))`,
			`(implies (q a) (p a))`,
			`(implies (q a) (p b))`,
		},
		"evaluation knows the packages of the book": {
			`(defpkg "P" '(car))`,
			`(and (equal (intern$ "CAR" "P") 'car) (equal (intern$ "CDR" "P") 'p::cdr))`,
			`(equal (intern$ "CDR" "P") 'cdr)`,
		},
		"term-order is transitive": {
			"",
			`(implies (and (term-order a b) (term-order b c)) (term-order a c))`,
			`(implies (and (term-order a b) (term-order c b)) (term-order a c))`,
		},
		"an induction leaves alone a variable that its call passes on": {
			`(defun rep (n x ac) (if (zp n) ac (cons x (rep (- n 1) x ac))))`,
			`(equal (make-list-ac n x ac) (rep n x ac))`,
			`(equal (make-list-ac n x ac) (rep n ac x))`,
		},
		"a base case leaves closed a call that it is not about": {
			"",
			`(<= (len (strict-merge-symbol< x y ac)) (+ (len x) (len y) (len ac)))`,
			`(< (len (strict-merge-symbol< x y ac)) (+ (len x) (len y) (len ac)))`,
		},
		"a function that returns only atoms has that type": {
			`(defund end (x) (if (atom x) x (end (cdr x))))
			 (defund second-end (x y) (if (atom x) y (second-end (cdr x) y)))`,
			`(not (consp (end x)))`,
			`(not (consp (second-end x y)))`,
		},
		"the size of an atom opens last": {
			"",
			`(implies (and (atom x) (not (acl2-numberp x)) (not (stringp x))) (equal (acl2-count x) 0))
			 (implies (complex-rationalp x) (< 0 (acl2-count x)))`,
			`(implies (atom x) (equal (acl2-count x) 0))`,
		},
		"fertilization may make a term larger": {
			`(encapsulate (((op * *) => *))
			   (local (defun op (x y) (+ x y)))
			   (defthm op-swaps (equal (op x (op y z)) (op y (op x z)))))`,
			`(implies (equal (op a c) c) (equal (op a (op b c)) (op b c)))
			 (implies (equal (op b c) c) (equal (op a (op b c)) (op b (op a c))))`,
			`(implies (equal (op a c) c) (equal (op a (op b c)) c))`,
		},
		"a range may have a case for each integer": {
			"",
			`(implies (and (natp i) (< i 40)) (member i '(` + firstIntegers(40) + `)))`,
			`(implies (and (natp i) (< i 41)) (member i '(` + firstIntegers(40) + `)))`,
		},
		"a book may compute a theory from another": {
			`(defun without (name runes)
			   (cond ((atom runes) nil)
			         ((equal (cadar runes) name) (without name (cdr runes)))
			         (t (cons (car runes) (without name (cdr runes))))))
			 (encapsulate (((q *) => *)) (local (defun q (x) (list x))) (defthm q-holds (q x)))
			 (in-theory nil)`,
			`(q x) :hints (("Goal" :in-theory (without 'without (universal-theory :here))))`,
			`(q x) :hints (("Goal" :in-theory (without 'q-holds (universal-theory :here))))`,
		},
		"an integer times a quotient that is an integer": {
			"",
			`(implies (and (integerp (/ y x)) (integerp z)) (integerp (* z (/ y x))))
			 (implies (and (integerp (/ i j)) (rationalp i) (posp j)) (integerp i))
			 (implies (and (integerp (* 1/2 x)) (integerp y)) (not (integerp (+ 1/2 (* 1/2 x y)))))`,
			`(implies (and (integerp (/ y x)) (rationalp z)) (integerp (* z (/ y x))))
			 (implies (and (integerp (/ i j)) (rationalp i) (natp j)) (integerp i))
			 (implies (and (integerp (/ i j)) (rationalp i) (posp j)) (integerp (* 1/2 i)))
			 (implies (and (integerp (* x y)) (integerp y) (rationalp x)) (integerp x))
			 (implies (and (integerp (* 1/2 x)) (integerp y)) (integerp (* 1/4 x y)))`,
		},
		"a hint for a subgoal may come before simplification": {
			`(encapsulate (((f *) => *) ((g *) => *) ((p *) => *))
			   (local (defun f (x) x))
			   (local (defun g (x) x))
			   (local (defun p (x) (list x)))
			   (defthmd p-of-f (p (f x)))
			   (defthm f-is-g (equal (f x) (g x)))
			   (defthm p-of-g-of-cons (implies (consp x) (p (g x)))))`,
			`(p (f x)) :hints (("Goal" :cases ((consp x))) ("Subgoal 2" :in-theory '(p-of-f)))`,
			`(p x) :hints (("Goal" :cases ((consp x))) ("Subgoal 2" :in-theory '(p-of-f)))`,
		},
		"an induction may follow a hint for a subgoal": {
			`(defun rep (n x) (if (zp n) nil (cons x (rep (- n 1) x))))
			 (defthmd rep-at-the-end (implies (posp n) (equal (rep n x) (append (rep (- n 1) x) (list x)))))
			 (in-theory (disable rep))
			 (defthm rep-of-0 (implies (zp n) (equal (rep n x) nil)) :hints (("Goal" :in-theory (enable rep))))`,
			`(equal (make-list-ac n x ac) (append (rep n x) ac)) :hints (("Subgoal *1/2" :use rep-at-the-end))`,
			`(equal (make-list-ac n x ac) (append ac (rep n x))) :hints (("Subgoal *1/2" :use rep-at-the-end))`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			checkClaims(t, true, c.setup, c.theorems)
			checkClaims(t, false, c.setup, c.nearMisses)
		})
	}
}

func firstIntegers(n int) (text string) {
	for i := range n {
		text += fmt.Sprint(i, " ")
	}
	return text
}
