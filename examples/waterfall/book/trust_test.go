package book_test

import (
	"testing"

	"github.com/tarai/tarai/examples/waterfall/book"
)

// ACL2 certifies each of these books. Their theorem k is false, or unproved, if they are misread.
func TestAnIncludedBookIsNotMisread(t *testing.T) {
	const (
		two      = "(make-event `(defconst *k* ,(f))) (defthm k (equal *k* 2) :rule-classes nil)"
		unknown  = "(make-event (if (getpropc 'len 'lemmas) '"
		useK     = `(thm nil :hints (("Goal" :use k)))`
		noAnswer = "the property lemmas of len"
	)
	files := map[string]string{
		"one.lisp":      "(defun f () 1)",
		"two.lisp":      "(defun f () 2)",
		"nested.lisp":   "(local (progn (defun f () 2)))" + two,
		"includes.lisp": `(local (include-book "two"))` + two,
		"raw.lisp":      "(defun f () (declare (xargs :mode :program)) (mbe :logic 1 :exec 2))" + two,
		"mode.lisp":     unknown + "(program) nil)) (defthm k nil :rule-classes nil)",
		"inner.lisp": "(encapsulate () " + unknown + "(program) nil)) (defthm k nil :rule-classes nil))" +
			"(defun g () 3)",
		"gap.lisp":   "(encapsulate () " + unknown + "(defun f () 2) nil)))",
		"later.lisp": `(include-book "gap") (defthm k (equal (f) 2) :rule-classes nil)`,
		"uses.lisp":  `(include-book "one") (defun g () (f))`,
		"constrains.lisp": unknown + `(logic) nil))
			(encapsulate ((p () t)) (local (defun p () t)) (defthm holds (p) :rule-classes nil))`,
		"rests.lisp":   `(include-book "constrains") (defthm k (p) :rule-classes nil)`,
		"host.lisp":    "(defconst *k* #+(or gcl ccl sbcl) 2 #-(or gcl ccl sbcl) 1) (defthm k (equal *k* 2))",
		"cars.lisp":    "(local (defun caaaaar (x) x)) (make-event `(defconst *k* ,(caaaaar 2))) (defthm k (equal *k* 2))",
		"private.lisp": "(defun %ask (x y) (cons x y)) (defthm k nil :rule-classes nil)",
		"package.acl2": `(ld "package.lsp")`,
		"package.lisp": `(in-package "P") (defun len (x) (and x 0)) (defthm acl2::k (equal (len '(1)) 0))`,
	}
	for name, c := range map[string]eventCase{
		"a local name":           {`(include-book "one") (include-book "nested") (thm (equal *k* 2))` + useK, "+-", ""},
		"a local book's name":    {`(include-book "one") (include-book "includes") (thm (equal *k* 2))` + useK, "+-", ""},
		"an mbe in a program":    {`(include-book "raw") (thm (equal *k* 2))` + useK, "+-", ""},
		"an unknown mode":        {`(include-book "mode")` + useK, "-", "may have switched to program mode"},
		"the end of that mode":   {`(include-book "inner") (thm (equal (g) 3))` + useK, "+-", noAnswer},
		"a name that is missing": {`(include-book "one") (include-book "later")` + useK, "-", noAnswer},
		"a name that is included": {
			`(include-book "one") (include-book "gap") (include-book "uses") (thm (g))`, "+", noAnswer,
		},
		"a name of the prelude's": {`(include-book "private")` + useK, "-", "no more is loaded"},
		"an unknown package":      {`(include-book "package")` + useK, "-", "so the book is not loaded"},
		"a constraint in an unknown mode": {
			`(include-book "rests") (thm nil :hints (("Goal" :use (:functional-instance k (p (lambda () nil))))))`,
			"-", noAnswer,
		},
		"the Lisp under ACL2":    {`(include-book "host")` + useK, "-", "depends on the Lisp"},
		"a local name like cadr": {`(include-book "cars")` + useK, "-", "caaaaar, which is not defined"},
		"a guessed package": {
			`(in-package "P") (include-book "package") (in-package "ACL2")` + useK, "-", "the usual imports",
		},
	} {
		t.Run(name, func(t *testing.T) { c.check(t, book.Options{}, files) })
	}
}

func TestTheStateDeepInsideAnExpansion(t *testing.T) {
	const text = `(defun wrap (n x) (declare (xargs :mode :program)) (if (zp n) x (wrap (1- n) (list x))))
		(make-event (wrap 200000 (w state)))`
	eventCase{text, "", "as a part of a value"}.check(t, book.Options{}, nil)
}
