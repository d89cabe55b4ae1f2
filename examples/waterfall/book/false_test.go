package book_test

import (
	"testing"

	"github.com/tarai/tarai/examples/waterfall/book"
)

func TestNothingFalseLeavesAnEvent(t *testing.T) {
	const repeated = `(encapsulate ((f (x) t)) (local (defun f (x) x)) (value-triple '(defthm bad nil)))`
	checkAll(t, map[string]eventCase{
		"a guard theorem about a witness": {
			`(encapsulate ((f (x) t)) (local (defun f (x) (declare (xargs :guard t) (ignore x)) 1))
			   (defun g (x) (declare (xargs :guard t)) (+ 1 (f x))))
			 (thm (acl2-numberp (f x)) :hints (("Goal" :use (:guard-theorem g))))`, "-", "",
		},
		"the guard theorem of a defun-sk that failed": {
			`(defun-sk p (x) (declare (xargs :guard t :verify-guards t)) (exists y (equal (car x) y)))
			 (thm (listp x) :hints (("Goal" :use (:guard-theorem p))))`, "-", "the guard of p is not verified",
		},
		"a quoted theorem in a repeated encapsulate": {repeated + repeated, "", ""},
		"a local macro that hides an event": {
			`(encapsulate () (local (defmacro defsection (&rest x) (declare (ignore x)) '(progn)))
			   (local (defun g (x) (declare (ignore x)) 1))
			   (defsection s (defstub g (x) t))
			   (defthm one (equal (g x) 1) :rule-classes nil))
			 (thm nil :hints (("Goal" :use (:functional-instance one (g (lambda (x) 2))))))`,
			"+-", "defsection means something else",
		},
		"a repetition of a subversive definition, with more calls": {
			`(encapsulate ()
			   (local (encapsulate ((size (x) t)) (local (defun size (x) (len x)))
			     (defun f (x) (declare (xargs :measure (size x))) (if (consp x) (f (cdr x)) 0))))
			   (defun f (x) (if (consp x) (f (cdr x)) (let ((y (f (cons x x)))) (declare (ignore y)) 0))))`,
			"", "f has another measure",
		},
		"a variable with any name in a type prescription": {
			`(defstub f (x) t)
			 (defthm a (implies (integerp %typed) (integerp %typed)) :rule-classes ((:type-prescription :typed-term (f x))))
			 (thm (implies (integerp y) (integerp (f x))))`, "+-", "",
		},
	})
}

func TestTheoremsAboutAnotherDefinitionAreNotIncluded(t *testing.T) {
	files := map[string]string{
		"two.lisp":  "(defun f () 2) (defthm two (equal (f) 2) :rule-classes nil)",
		"user.lisp": `(include-book "two") (defthm even (evenp (f)) :rule-classes nil)`,
	}
	eventCase{
		`(defun f () 1) (include-book "two") (include-book "user")
		 (thm nil :hints (("Goal" :use two))) (thm nil :hints (("Goal" :use even)))`, "--", "f is already defined",
	}.check(t, book.Options{}, files)
}

func TestTheTestsInASequenceGovernAnIncludedRecursion(t *testing.T) {
	const walk = "(defun walk (x) (prog2$ (if (consp x) (walk (cdr x)) nil) nil))"
	eventCase{walk, "", ""}.check(t, book.Options{}, nil)
	eventCase{
		`(include-book "walk") (thm (consp x) :hints (("Goal" :induct (walk x))))
		 (thm nil :hints (("Goal" :use (:instance (:termination-theorem walk) (x 0)))))`, "--", "",
	}.check(t, book.Options{}, map[string]string{"walk.lisp": walk})
}
