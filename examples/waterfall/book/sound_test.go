package book_test

import (
	"testing"

	"github.com/tarai/tarai/examples/waterfall/book"
)

// ACL2 rejects each book in this file that has a failure or a - among its signs.

func TestASecondPassForgetsNoAxiom(t *testing.T) {
	const local = "(local (defun f (x) (declare (ignore x)) 1))"
	const abuse = `(defthm one (equal (f x) 1) :rule-classes nil))
		(thm nil :hints (("Goal" :use (:functional-instance one (f (lambda (x) 2))))))`
	checkAll(t, map[string]eventCase{
		"a stub that failed": {"(encapsulate ()" + local + "(defstub f (x) t)" + abuse, "+-", "f is already defined"},
		"a signature that failed": {
			"(encapsulate ()" + local + "(encapsulate ((f (x) t)) (local (defun f (x) x)))" + abuse,
			"+-", "f is already defined",
		},
		"a stub that only the second pass has": {
			`(defmacro m () nil) (defun yes () t) (defun no () nil) (add-macro-alias m yes)
			 (encapsulate () (local (add-macro-alias m no))` + local +
				"(defmacro e () (if (ec-call (m)) '(defstub f (x) t) '(progn))) (e)" + abuse,
			"+-", "f has other constraints",
		},
		"a second domain of a well-founded relation": {
			`(defun r (x y) (< (nfix x) (nfix y)))
			 (defthm a (and (o-p (nfix x)) (implies (r x y) (o< (nfix x) (nfix y)))) :rule-classes :well-founded-relation)
			 (defthm b (and (implies (natp x) (o-p (nfix x)))
			                (implies (and (natp x) (natp y) (r x y)) (o< (nfix x) (nfix y))))
			   :rule-classes :well-founded-relation)`, "++", "r is already known to be well founded",
		},
	})
}

func TestABookMustStandWithoutItsLocalEvents(t *testing.T) {
	for _, inOrder := range []bool{false, true} {
		for _, c := range []eventCase{
			{"(local (defun f () 1))\n(defthm one (equal (f) 1))", "+", "2: this needs a local event"},
			{"(progn (local (defmacro m () 1)))\n(defun f () (m))", "", "2: this needs a local event"},
			{`(local (include-book "f")) (defun g () (f))`, "", "this needs a local event"},
			{`(local (include-book "f")) (include-book "f") (defthm one (equal (f) 1))`, "+", ""},
			{`(local (defthm a (consp (list x)))) (defthm b (consp (list y)) :hints (("Goal" :by a)))`, "++", ""},
		} {
			c.check(t, book.Options{InOrder: inOrder}, map[string]string{"f.lisp": "(defun f () 1)"})
		}
	}
}

func TestWhatACertifiedBookNeverProvedIsNotBelieved(t *testing.T) {
	files := map[string]string{
		"skips.lisp": `(defun f (x) (declare (xargs :guard t :verify-guards nil)) (car x))
			(program) (defthm no nil :rule-classes nil) (verify-guards f)`,
		"guards.lisp": "(defun f (x) (declare (xargs :guard t)) x) (defun g (x) (declare (xargs :guard t)) (f x))",
		"stacks.lisp": `(defun f (x) (32-bit-integer-stack x)) (defun g (x) (big-clock-entry x))
			(defthm k (equal (32-bit-integerp 1) t) :rule-classes nil)`,
		"h.lisp":      "(defun h () nil)",
		"makes.lisp":  "(local (defun h () t)) (make-event `(defthm k ,(h) :rule-classes nil))",
		"counts.lisp": "(defun f (x) (if (and (natp x) (< x 10)) (f (+ x 1)) 0))", // by another measure function
	}
	for _, c := range []eventCase{
		{`(include-book "skips") (thm nil :hints (("Goal" :use no)))`, "-", "no, which is not defined"},
		{`(include-book "skips") (thm (listp x) :hints (("Goal" :use (:guard-theorem f))))`, "-", ""},
		{`(include-book "stacks") (thm (equal (- (f x) (g x)) 0))`, "-", ""},
		{
			`(defun 32-bit-integerp (x) x) (include-book "stacks") (thm nil :hints (("Goal" :use k)))`,
			"-", "ACL2's own 32-bit-integerp",
		},
		{`(defun h () nil) (include-book "makes") (thm nil :hints (("Goal" :use k)))`, "-", ""},
		{`(include-book "h") (include-book "makes") (thm nil :hints (("Goal" :use k)))`, "-", ""},
		{`(include-book "counts") (thm nil :hints (("Goal" :use (:instance (:termination-theorem f) (x 1)))))`, "-", ""},
		{
			`(defun f (x) (declare (xargs :guard (natp x))) x) (include-book "guards")
			 (thm (natp x) :hints (("Goal" :use (:guard-theorem g))))`, "-", "",
		},
	} {
		c.check(t, book.Options{}, files)
	}
}

func TestNoClaimIsIgnored(t *testing.T) {
	const first = "(defun f (x) (declare (xargs :guard (consp x))) (car x))"
	for _, c := range []eventCase{
		{"(with-output (thm nil) (thm t))", "--", "a with-output that failed"},
		{"(defsection (thm nil))", "-", "a defsection that failed"},
		{"(defun f (x) (declare (xargs :type-prescription (natp (f x)))) (len x))", "", ""},
		{"(defun f (x) (declare (xargs :type-prescription (consp (f x)))) x)", "", ":type-prescription of f is not"},
		{"(defun f (x) (declare (xargs :mode :program :verify-guards t)) x)", "", "its guard cannot be verified"},
		{first + "(defun f (x) (declare (xargs :guard (consp x))) (first x))", "", ""},
		{first + "(defun f (x) (declare (xargs :guard t)) (car x))", "", "with another guard"},
		{first + "(defun f (x) (declare (xargs :guard (consp x))) (mbe :logic (car x) :exec 3))", "", "other calls"},
		{"(in-theory (nothing))", "", "nothing, which is not defined"},
	} {
		t.Run(c.text, func(t *testing.T) { c.check(t, book.Options{}, nil) })
	}
}

func TestFormsMeanWhatTheyDoInACL2(t *testing.T) {
	const rule = "(equal (len (list x)) 1)))"
	checkAll(t, map[string]eventCase{
		"remove-duplicates of a string": {
			`(thm (not (remove-duplicates "aa"))) (thm (equal (remove-duplicates "aba" :test 'equal) "ba"))`, "-+", "",
		},
		"the recognizer of a field of a member type": {
			`(defstobj st (f :type (member a b) :initially a)) (thm (booleanp (fp x))) (thm (equal (fp 'a) '(a b)))
			 (defun g (x st) (declare (xargs :stobjs st :guard (or (equal x 'a) (equal x 'b)))) (update-f x st))`, "-+", "",
		},
		"flet of a built-in function": {
			"(thm (flet ((binary-append (y z) (cons y z))) (equal (append nil x) x)))", "-", "flet cannot bind",
		},
		"er hard!":                        {`(defn f () (er hard! 'f ""))`, "", "the guard of f is not verified"},
		"an undefined test":               {"(defthm a (implies (syntaxp (nothing x))" + rule, "+", "nothing, which is not"},
		"an ill-formed test":              {"(defthm a (implies (bind-free (car x x))" + rule, "+", "car cannot take 2"},
		"a test that only ACL2 can make":  {"(defthm a (implies (syntaxp (written-file x))" + rule, "+", ""},
		"a macro that doubles for ever":   {"(defmacro m () '(progn (m) (m))) (m)", "", "nested more than 200 deep"},
		"the same, inside an encapsulate": {"(defmacro m () '(encapsulate () (m) (m))) (m)", "", "nested more than"},
	})
}

func TestCommonMistakesAreNamed(t *testing.T) {
	checkAll(t, map[string]eventCase{
		"a hint":   {`(thm t :hints ("Goal" :in-theory (enable len)))`, "+", "needs parentheses of its own"},
		"a theory": {"(in-theory len)", "", "a theory is like (enable len)"},
		"a book":   {`(include-book "lists.lisp")`, "", "without its .lisp"},
	})
}

func TestALocalCommandBeforeABookMakesOneSecondPass(t *testing.T) {
	c := eventCase{"(defun g (x) x) (defthm same (equal (g x) x))", "+", ""}
	c.check(t, book.Options{}, map[string]string{"main.acl2": "(local (defun f (x) x))"})
}
