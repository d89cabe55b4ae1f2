package book_test

import (
	"strings"
	"testing"

	"github.com/tarai/tarai/examples/waterfall/book"
)

// Each body has the verdict that ACL2 gives it.
func TestAStobjIsSingleThreaded(t *testing.T) {
	const (
		objects = `(defstobj st a) (defstobj twin b :congruent-to st) (defstobj other c d) (defun-nx peek (x) (car x))
			(defun f (x st twin other) (declare (xargs :stobjs (st twin other) :verify-guards nil)
			                                    (ignorable x st twin other))`
		ordinary = "st is used where an ordinary value is wanted"
		notNamed = "an ordinary value is used where the single-threaded object st is wanted"
	)
	for body, failure := range map[string]string{
		"(let ((st (update-a x st))) (mv (a st) st))":                "",
		"(let ((twin (update-a 1 twin))) twin)":                      "",
		"(list (stp x) (stp st) (peek st) (non-exec (cdr st)))":      "",
		"(if (atom x) st (let ((st (f (cdr x) st twin other))) st))": "",
		"(with-local-stobj st (mv-let (y st) (mv (a st) st) y))":     "",
		"(cons st st)":                       "st is given twice",
		"(mv st st)":                         "st is given twice",
		"(let ((y st)) y)":                   ordinary,
		"(update-a 2 (update-a 1 st))":       ordinary,
		"(prog2$ (update-a 1 st) st)":        ordinary,
		"(if st 1 2)":                        ordinary,
		"(mv-let (y z) (mv 1 st) (mv y z))":  ordinary,
		"(mbe :logic (car st) :exec (a st))": ordinary,
		"(if (atom x) st (let ((y (f (cdr x) st twin other))) (declare (ignore y)) st))": ordinary,
		"(a x)":                               notNamed,
		"(if x st nil)":                       notNamed,
		"(let ((st 1)) st)":                   notNamed,
		"(a other)":                           "other is used where the single-threaded object st is wanted",
		"(let ((st (update-a 1 st))) (a st))": "must be returned",
		"(mv-let (y st) (mv 1 st) y)":         "must be returned",
		"(let ((st (update-a 1 st)) (y (a st))) (mv y st))":         "can bind nothing else",
		"(with-local-stobj st (mv-let (y st) (mv 1 st) (mv y st)))": "cannot be returned",
	} {
		t.Run(body, func(t *testing.T) { eventCase{objects + body + ")", "", failure}.check(t, book.Options{}, nil) })
	}
	checkAll(t, map[string]eventCase{
		"an undeclared stobj": {"(defstobj st a) (defun f (st) (a st))", "", notNamed},
		"a signature":         {"(defstobj st a) (defstub f (st) => st) (defn g (x) (f x))", "", notNamed},
		"a wrong witness": {
			"(defstobj st a) (encapsulate (((f st) => st)) (local (defun f (x) x)))", "", "fits its signature",
		},
		"a result that is no input": {"(defstobj st a) (defstub f (*) => st)", "", "st is neither"},
	})
}

func TestTheTheoremsOfAnAbstractStobjMustSayWhatItNeeds(t *testing.T) {
	const box = `(defstobj box$c (n :type integer :initially 0))
		(defn box$ap (x) (integerp x)) (defn create-box$a () 0) (defun-nx box$corr (c a) (equal (n c) a))
		(defun put$a (x a) (declare (xargs :guard (and (box$ap a) GUARD)) (ignorable a)) VALUE)
		(defthm create-box{correspondence} (box$corr (create-box$c) (create-box$a)) :rule-classes nil)
		(defthm create-box{preserved} (box$ap (create-box$a)) :rule-classes nil)
		(defthm put{correspondence} CORRESPONDENCE :rule-classes nil)
		(defthm put{preserved} PRESERVED :rule-classes nil)
		(defthm put{guard-thm} (implies (integerp v) (integerp v)) :rule-classes nil)
		(defabsstobj box :exports ((put :exec update-n)))`
	const corresponds = "(implies (box$corr box$c box) (box$corr (update-n v box$c) (put$a v box)))"
	const preserves = "(implies (integerp v) (box$ap (put$a v box)))"
	for _, c := range []struct{ guard, value, correspondence, preserved, failure string }{
		{"(integerp x)", "x", corresponds, preserves, ""},
		{"(integerp x)", "(+ 1 x)", "t", preserves, "put{correspondence}"},
		{"t", "x", corresponds, preserves, "put{preserved}"},
	} {
		text := strings.NewReplacer(
			"GUARD", c.guard, "VALUE", c.value, "CORRESPONDENCE", c.correspondence, "PRESERVED", c.preserved,
		).Replace(box)
		eventCase{text, "+++++", c.failure}.check(t, book.Options{}, nil)
	}
	anything := strings.NewReplacer("(integerp x))", "(or x t))", "GUARD", "t", "VALUE", "x",
		"CORRESPONDENCE", corresponds, "PRESERVED", "(box$ap (put$a v box))").Replace(box)
	eventCase{anything, "+++++", "put{guard-thm}"}.check(t, book.Options{}, nil)
}
