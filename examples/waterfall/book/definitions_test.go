package book_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/examples/waterfall/book"
)

// failures runs a book, and returns a line for each event that fails.
func failures(t *testing.T, text string) string {
	t.Helper()
	var lines []string
	require.NoError(t, book.RunText(t.Context(), "book.lisp", text, book.Options{}, func(r book.Report) {
		if r.Failed {
			lines = append(lines, r.Theorem+" fails: "+r.Message)
		}
	}))
	return strings.Join(lines, "\n")
}

const (
	twoValues = "(defun two (x) (declare (xargs :guard t)) (mv x (list x)))"
	evenOdd   = `(mutual-recursion (defun even1 (n) (declare (xargs :guard (natp n))) (if (zp n) t (odd1 (1- n))))
	                               (defun odd1 (n) (declare (xargs :guard (natp n))) (if (zp n) nil (even1 (1- n)))))`
	endless  = "(defun spin (x) (declare (xargs :mode :program)) (not (spin x)))"
	abstract = `(defstobj box$c peek$c) (defn box$ap (x) (declare (ignore x)) t) (defn create-box$a () nil) (defn peek$a (x) x)
	            (defun-nx box$corr (c a) (equal (peek$c c) a))`
	counter = `(defstobj st (n :type integer :initially 0) (mem :type (array (unsigned-byte 8) (4)) :initially 1)
	             (log1 :type (array t (0)) :resizable t) (seen :type (hash-table eql)) :renaming ((n count1)))`
)

// ACL2 accepts each of these books.
var acceptedBooks = map[string]string{
	"required and rest parameters": "(defmacro m (a &rest r) `(list ,a ,@r 'end)) (thm (equal (m 1 2 3) '(1 2 3 end)))",
	"optional parameters": "(defmacro m (&optional (a '5 given) b) `'(,a ,given ,b))" +
		"(thm (equal (list (m) (m nil 2)) '((5 nil nil) (nil t 2))))",
	"keyword parameters": "(defmacro m (&whole w &key (a '1) ((:other b) 'nil given) &allow-other-keys) `'(,(len w) ,a ,b ,given))" +
		"(thm (equal (list (m) (m :z :a :other 2)) '((1 1 nil nil) (5 1 2 t))))",
	"a recursive macro":    "(defmacro all (&rest r) (if r `(if ,(car r) (all ,@(cdr r)) nil) t)) (thm (iff (all a b) (and b a)))",
	"a macro for an event": "(defmacro defzero (name) `(defun ,name () 0)) (defzero z) (thm (equal (z) 0))",
	"a repeated macro":     "(defmacro m (x) x) (defmacro m (x) x)",
	"defabbrev":            "(defabbrev twice (x) (cons x x)) (thm (equal (twice (car y)) (cons (car y) (car y))))",
	"program mode serves macros and constants": "(program) (defun up (i) (if (< i 3) (cons i (up (1+ i))) nil)) (logic)" +
		"(defconst *k* (up 0)) (defmacro m () (cons '+ (up 1))) (thm (equal (cons (m) *k*) '(3 0 1 2)))",
	"verify-termination": "(defun up (i) (declare (xargs :mode :program)) (if (and (natp i) (< i 3)) (up (1+ i)) i))" +
		"(verify-termination up (declare (xargs :measure (nfix (- 3 i))))) (thm (equal (up 0) 3))",
	"multiple values": twoValues + "(defun f (x) (declare (xargs :guard t)) (mv-let (a b) (two x) (cons a (car b))))" +
		"(thm (equal (f x) (cons x x))) (defun g (x) (mv-list 2 (two x))) (thm (equal (g 1) '(1 (1))))",
	"recursion with multiple values": "(defun f (x) (if (consp x) (mv-let (a b) (f (cdr x)) (mv b a)) (mv 0 1))) (thm (equal (f '(a)) '(1 0)))",
	"lambda and flet": "(defun f (x) (flet ((g (y) (cons y y))) (g (g ((lambda (x y) (cons y x)) 1 x)))))" +
		"(thm (equal (f 0) '(((0 . 1) 0 . 1) (0 . 1) 0 . 1)))",
	"case-match": "(defun f (x y) (case-match x (('a b b) b) ((!y . &) 'y) ((:k 3 \"s\" nil) 'k) (& 'other)))" +
		"(thm (equal (list (f '(a 1 1) 0) (f '(a 1 2) 0) (f '(0 1) 0) (f '(:k 3 \"s\" nil) 0)) '(1 other y k)))",
	"forms that return their last argument": "(thm (equal (list (prog2$ a x) (progn$ a b x) (time$ x) (non-exec x) (mbt x) (assert$ a x)" +
		"(ec-call (car x)) (cw \"~x0\" x) (er hard? 'f \"\")) (list x x x x x x (car x) nil nil)))",
	"a test of equality": "(defun f (x) (declare (xargs :guard (true-listp x))) (list (member 'a x :test 'eq) (member x x :test 'equal)))" +
		"(thm (equal (member a x :test 'eq) (member-equal a x)))",
	"guards that need not hold": "(defun g (x) x) (defun f (x) (declare (xargs :guard t)) (list (ec-call (g x)) (non-exec (car x))))",
	"types": "(defun f (a b c) (declare (type (or null (integer (0) 5)) a) (type (member x y) b) (type (and rational (not integer)) c))" +
		"(list (if a (/ a) 0) (symbol-name b) (/ c)))",
	"only the executable half of an mbe has guards": "(defun f (x) (declare (xargs :guard t)) (mbe :logic (car x) :exec (and (consp x) (car x))))",
	"a repeated built-in function": "(defun nat-listp (l) (declare (xargs :guard t))" +
		"(cond ((atom l) (eq l nil)) (t (and (natp (car l)) (nat-listp (cdr l))))))",
	"parallel primitives": "(thm (equal (plet (declare (granularity t)) ((a 1)) (pargs (cons (pand a 2) (por nil 3)))) '(t . t)))",
	"split types":         "(defun f (x) (declare (type integer x) (xargs :guard (natp x) :split-types t)) (zp x))",
	"guards verified later": "(defun g (x) (declare (xargs :guard (consp x) :verify-guards nil)) (car x)) (verify-guards g)" +
		"(defun f () (declare (xargs :guard t)) (g '(1)))",
	"no eagerness":       "(set-verify-guards-eagerness 0) (defun f (x) (declare (xargs :guard t)) (car x))",
	"mutual recursion":   evenOdd + evenOdd + "(thm (and (even1 10) (odd1 7)))",
	"an inline function": "(defun-inline f (x) (cons x x)) (thm (equal (f x) (f$inline x))) (in-theory (disable f))",
	"defchoose":          `(defchoose pick (a) (x) (member a x)) (thm (implies (member a x) (member (pick x) x)) :hints (("Goal" :use pick)))`,
	"defun-sk": "(defun-sk has (x) (exists a (member a x))) (thm (implies (member 1 x) (has x)))" +
		"(defun-sk same (x) (forall (a b) (implies (and (member a x) (member b x)) (equal a b))) :strengthen t) (thm (same nil))",
	"defstobj": counter + counter + "(defun bump (st) (declare (xargs :stobjs st)) (update-memi 3 255 st))" +
		"(defun run () (with-local-stobj st (mv-let (v st) (let ((st (bump st))) (mv (list (count1 st) (memi 3 st)) st)) v)))" +
		"(thm (equal (run) '(0 255))) (thm (equal (seen-get k (seen-put k v st)) v))",
	"nested stobjs": counter + "(defstobj outer (inner :type st) (ages :type (hash-table eq nil integer) :initially 7))" +
		"(defun reset (outer) (declare (xargs :stobjs outer)) (stobj-let ((st (inner outer))) (st) (update-n 5 st) outer))" +
		"(thm (equal (count1 (inner (reset outer))) 5)) (thm (equal (ages-get 'a (create-outer)) 7))",
	"an updated stobj is a stobj": counter + "(in-theory (disable stp update-n))" +
		"(defun down (n st) (declare (xargs :stobjs st :guard (natp n))) (if (zp n) st (let ((st (update-n n st))) (down (1- n) st))))",
	"an abstract stobj": abstract + "(defthm create-box{correspondence} (box$corr (create-box$c) (create-box$a)) :rule-classes nil)" +
		"(defthm create-box{preserved} (box$ap (create-box$a)) :rule-classes nil)" +
		"(defthm peek{correspondence} (implies (box$corr box$c box) (equal (peek$c box$c) (peek$a box))) :rule-classes nil)" +
		"(defabsstobj box :exports (peek)) (defun f (box) (declare (xargs :stobjs box)) (peek box)) (thm (equal (f box) box))",
	"a well-founded relation": "(defun less (x y) (< (nfix x) (nfix y)))" +
		"(defthm less-ends (and (o-p (nfix x)) (implies (less x y) (o< (nfix x) (nfix y)))) :rule-classes :well-founded-relation)" +
		"(defun f (n) (declare (xargs :measure n :well-founded-relation less)) (if (zp n) 0 (f (1- n))))",
}

// ACL2 rejects each of these books. The value is a part of the failure that is expected.
var rejectedBooks = map[string]string{
	"(defmacro m (a) a) (thm (m))":                                                                   "m cannot take 0 arguments",
	"(defmacro m (&key a) a) (thm (m :b t))":                                                         "m does not take :b",
	"(defmacro m (&key a) a) (thm (m :a))":                                                           "a keyword and a value are wanted",
	"(defmacro m (&optional (a 1)) a)":                                                               "a quoted default",
	"(defmacro m (&rest a &optional b) (cons a b))":                                                  "the order of a macro's parameters",
	"(defmacro m (a a) a)":                                                                           "a is bound twice",
	"(defmacro m (a) b)":                                                                             "the variable b is not bound",
	"(defmacro m (a) (declare (xargs :guard (symbolp a))) a) (thm (m 1))":                            "do not satisfy the guard",
	"(defmacro m () (prog2$ (er hard 'm \"no\") t)) (thm (m))":                                       "signals an error",
	"(defun f () (prog2$ (er hard? 'f \"no\") t)) (defmacro m () (f)) (thm (m))":                     "signals an error",
	"(defmacro m () 'x) (defun f () (m))":                                                            "the variable x is not bound",
	"(defmacro m () 1) (defmacro m () 2)":                                                            "m is already defined",
	"(defmacro len (x) x)":                                                                           "len is already defined",
	endless + "(thm (equal (spin x) (spin x)))":                                                      "spin is in program mode",
	endless + "(defun f (x) (spin x))":                                                               "spin is in program mode",
	endless + "(defun f (x) (mbe :logic x :exec (spin x)))":                                          "spin is in program mode",
	endless + "(verify-termination spin)":                                                            "spin is not admitted",
	endless + "(defun spin (x) (not (spin x)))":                                                      "spin is not admitted",
	endless + "(verify-guards spin)":                                                                 "its guard cannot be verified",
	"(encapsulate () (program)) (defun f (x) (f x))":                                                 "f is not admitted",
	twoValues + "(defun f (x) (car (two x)))":                                                        "values here is 2, and should be 1",
	twoValues + "(defun f (x) (mv-let (a b c) (two x) (list a b c)))":                                "values here is 2, and should be 3",
	twoValues + "(defun f (x) (if x (two x) nil))":                                                   "values here is 1, and should be 2",
	"(defun f (x) (if (consp x) (mv (f (cdr x)) 1) (mv 0 1)))":                                       "values here is 2, and should be 1",
	twoValues + "(thm (mv-let (a b) (two x) (equal a b)))":                                           "thm fails",
	"(defun f (x y) (flet ((g (x) (cons x y))) (g x)))":                                              "the variable y is not bound",
	"(defun f (x) (flet ((g (y) (g y))) (g x)))":                                                     "g, which is not defined",
	"(defun f (x) (flet ((g (y) (f y))) (g x)))":                                                     "f is not admitted",
	"(defun f (x) (prog2$ (f x) x))":                                                                 "f is not admitted",
	"(mutual-recursion (defun f (x) (g x)) (defun g (x) (not (f x))))":                               "f is not admitted",
	"(mutual-recursion (defun f (x) x) (defun f (x) (not x)))":                                       "f is defined twice",
	evenOdd + "(thm (even1 3))":                                                                      "thm fails",
	"(defun f (x) (declare (xargs :guard (true-listp x))) (member x x))":                             "the guard of f is not verified",
	"(defun f (x) (declare (xargs :guard t)) (assert$ x 1))":                                         "the guard of f is not verified",
	"(defun f (x) (declare (xargs :guard t)) (if (mbt (consp x)) 1 2))":                              "the guard of f is not verified",
	"(defun f (x) (declare (xargs :guard t)) (ec-call (car (car x))))":                               "the guard of f is not verified",
	"(defun f (x) (declare (type integer x) (xargs :guard t :split-types t)) x)":                     "the guard of f is not verified",
	"(set-verify-guards-eagerness 2) (defun f (x) (car x))":                                          "the guard of f is not verified",
	"(defun f (x) (car x)) (verify-guards f)":                                                        "the guard of f is not verified",
	"(defun-nx f () 1) (defconst *k* (f))":                                                           "cannot be run",
	"(defun f (x) (declare (xargs :stobjs x)) x)":                                                    "x is not a single-threaded object",
	"(defchoose c (a) (x) (equal a y))":                                                              "the variable y is not bound",
	"(defchoose c (a) (a) a)":                                                                        "a is bound twice",
	"(defchoose c (a) (x) (not (equal a (c x))))":                                                    "c was not admitted",
	"(defchoose c (a) () a) (defchoose c (a) () (not a))":                                            "c is already defined",
	`(defchoose c (a) (x) (member a x)) (thm (member (c x) x) :hints (("Goal" :use c)))`:             "thm fails",
	"(defun-sk all (x) (forall a (member a x))) (thm (all '(1)))":                                    "thm fails",
	"(defun-sk all (x) (forall a (member a x)) :rewrite (all x))":                                    "all-necc fails",
	"(defun-sk all (x) (forall a (not (all x))))":                                                    "all, which is not defined",
	"(defun-sk all (x) (declare (xargs :guard t)) (forall a (member a x)))":                          "the guard of all is not verified",
	"(defun-sk all (x) (every a (member a x)))":                                                      "a forall or an exists",
	"(defstobj st (n :type integer))":                                                                "does not have its type",
	abstract + "(defabsstobj box :exports (peek))":                                                   "peek needs the theorem peek{correspondence}",
	counter + "(defun f (st) (declare (xargs :stobjs st)) (count1 (cdr st)))":                        "st is used where an ordinary value is wanted",
	"(defun nat-listp (l) (if (atom l) (eq l t) (and (natp (car l)) (nat-listp (cdr l)))))":          "nat-listp is already defined",
	"(defstobj st len)":                                                                              "len is already defined",
	counter + "(defun f (st) (declare (xargs :stobjs st)) (update-memi 4 0 st))":                     "the guard of f is not verified",
	"(defun any (x y) (or t x y)) (defthm ends (o-p (nfix x)) :rule-classes :well-founded-relation)": "does not have the form",
}

func TestDefinitionsThatACL2Accepts(t *testing.T) {
	for name, text := range acceptedBooks {
		t.Run(name, func(t *testing.T) { assert.Empty(t, failures(t, text)) })
	}
}

func TestDefinitionsThatACL2Rejects(t *testing.T) {
	for text, failure := range rejectedBooks {
		t.Run(failure, func(t *testing.T) { assert.Contains(t, failures(t, text), failure, text) })
	}
}

func TestExpansionIsLimited(t *testing.T) {
	for text, failure := range map[string]string{
		"(defmacro m () '(m)) (thm (m))":                                            "nested more than 10000 deep",
		"(defmacro m () '(m)) (m)":                                                  "events are nested more than",
		"(defmacro m (x) `(m (cons ,x ,x))) (thm (m 1))":                            "more than",
		endless + "(defmacro m () (spin 1)) (thm (m))":                              "too large or too deep",
		"(thm " + strings.Repeat("(the t ", 900) + "nil" + strings.Repeat(")", 901): "thm fails",
	} {
		assert.Contains(t, failures(t, text), failure, text)
	}
}
