package book_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/examples/waterfall/book"
)

// An eventCase is a book, a + or - for each of its theorems, and a part of the message of its first failure.
type eventCase struct{ text, signs, failure string }

// check runs the book beside the other files, in a folder whose subfolder "system" has the system books.
func (c eventCase) check(t *testing.T, opts book.Options, files map[string]string) {
	t.Helper()
	folder := t.TempDir()
	for name, text := range files {
		path := filepath.Join(folder, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	}
	opts.SystemBooks = filepath.Join(folder, "system")
	var signs, failures string
	require.NoError(t, book.RunText(t.Context(), filepath.Join(folder, "main.lisp"), c.text, opts, func(r book.Report) {
		if r.Theorem != "" {
			signs += map[bool]string{false: "+", true: "-"}[r.Failed]
		}
		if r.Failed && r.Message != "" {
			failures += fmt.Sprintf("%d: %s\n", r.Line, r.Message)
		}
	}))
	assert.Equal(t, c.signs, signs, failures)
	if first, _, _ := strings.Cut(failures, "\n"); c.failure == "" {
		assert.Empty(t, failures)
	} else {
		assert.Contains(t, first, c.failure)
	}
}

func checkAll(t *testing.T, cases map[string]eventCase) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) { c.check(t, book.Options{}, nil) })
	}
}

const (
	// positive constrains p to return a positive integer. The prover can learn of q only from the theorem p-is-q.
	positive = `(encapsulate (((p *) => *)) (local (defun p (x) (declare (ignore x)) 1))
		(defthm p-positive (and (integerp (p x)) (< 0 (p x))) :rule-classes nil))`

	// sums proves a theorem about any associative operation.
	sums = `(encapsulate ((op (x y) t)) (local (defun op (x y) (+ x y)))
		  (defthm op-associates (equal (op (op x y) z) (op x (op y z)))))
		(defun fold (x a) (if (consp x) (op (car x) (fold (cdr x) a)) a))
		(defthm fold-op (equal (op (fold x a) b) (fold x (op a b))) :rule-classes nil)`
)

func TestConstrainedFunctions(t *testing.T) {
	checkAll(t, map[string]eventCase{
		"constraints are exported": {
			positive + `(thm (< 0 (p 3)) :hints (("Goal" :use (:instance p-positive (x 3)))))`,
			"++",
			"",
		},
		"the witness is not": {positive + "(thm (equal (p x) 1)) (thm (equal (p 1) (p 2)))", "+--", ""},
		"nor is its type": {
			"(encapsulate ((f (x) t)) (local (defun f (x) (len x)))) (thm (integerp (f x)))",
			"-",
			"",
		},
		"nor the type of a caller": {
			"(encapsulate ((f (x) t)) (local (defun f (x) (len x))) (defun g (x) (f x))) (thm (integerp (g x)))", "-", "",
		},
		"a local theorem is dropped": {
			"(encapsulate ((f (x) t)) (local (defun f (x) x)) (local (defthm a (equal (f x) x)))) (thm (equal (f x) x))", "+-", "",
		},
		"a false constraint": {
			"(encapsulate ((f (x) t)) (local (defun f (x) x)) (defthm a (consp (f x)))) (thm (consp (f 1)))",
			"--",
			"",
		},
		"no witness": {
			"(encapsulate ((f (x) t)) (defthm a (equal x x) :rule-classes nil))",
			"+",
			"f needs a local definition",
		},
		"a witness of another arity": {
			"(encapsulate ((f (x) t)) (local (defun f (x y) (cons x y))))",
			"",
			"f needs a local definition",
		},
		"a witness that is not local": {"(encapsulate ((f (x) t)) (defun f (x) x))", "", "must be local"},
		"a function that exists": {
			"(defun f (x) x) (encapsulate ((f (x) t)) (defthm a (equal (f x) x)))",
			"-",
			"it is in a",
		},
		"a bad signature": {
			"(encapsulate (((f *) -> *)) (local (defun f (x) x)))",
			"",
			"a signature is like",
		},
		"a repetition": {positive + positive, "++", ""},
		"stubs": {
			"(defstub f (x) t) (defstub f (x) t) (defstub g (* *) => (mv * *)) (thm (mv-let (a b) (g x y) (equal (f (cons a b)) (f (cons a b)))))" +
				"(thm (equal (f x) (f y)))", "+-", "",
		},
		"a stub is not redefined": {"(defstub f (x) t) (defstub f (x y) t)", "", "f is already defined"},
		"a constant needs a value": {
			"(encapsulate ((f (x) t)) (local (defun f (x) x)) (defconst *k* (f 1)))", "", "dropped after its encapsulate",
		},
		"a subversive recursion has its equation": {
			`(encapsulate ((next (x) t)) (local (defun next (x) (cdr x))) (defun walk (x) (if (consp x) (walk (next x)) t)))
			 (thm (implies (atom x) (walk x)) :hints (("Goal" :use walk)))`, "+", "",
		},
		"but no induction": {
			`(encapsulate ((next (x) t)) (local (defun next (x) (cdr x))) (defun walk (x) (if (consp x) (walk (next x)) t)))
			 (thm (walk x))`, "-", "",
		},
		"local rulers": {
			`(encapsulate () (local (set-ruler-extenders :all)) (local (defun f (x) (cons 1 (if (consp x) (f (cdr x)) 0))))
			   (local (set-ruler-extenders :basic)) (defun f (x) (cons 1 (if (consp x) (f (cdr x)) 0))))`, "", "dropped after its encapsulate",
		},
		"a local definition with fewer calls": {
			`(encapsulate () (local (defun f (x) (if (consp x) (f (cdr x)) 0)))
			   (defun f (x) (if (consp x) (f (cdr x)) (let ((y (f (cons x x)))) (declare (ignore y)) 0))))`, "", "dropped after its encapsulate",
		},
		"a local measure": {
			`(encapsulate () (local (defun up (i n) (declare (xargs :measure (nfix (- (nfix n) (nfix i)))))
			     (if (< (nfix i) (nfix n)) (up (1+ (nfix i)) n) i)))
			   (defun up (i n) (if (< (nfix i) (nfix n)) (up (1+ (nfix i)) n) i)))`, "", "up has another measure",
		},
	})
}

func TestFunctionalInstances(t *testing.T) {
	use := func(claim, instance string) string {
		return `(thm ` + claim + ` :hints (("Goal" :use (:functional-instance ` + instance + `))))`
	}
	const subtract = "(defun g (x a) (if (consp x) (- (car x) (g (cdr x) a)) a))"
	checkAll(t, map[string]eventCase{
		"a true instance": {
			sums + `(defun g (x a) (if (consp x) (append (car x) (g (cdr x) a)) a))
			(defthm associates (equal (append (append x y) z) (append x (append y z))))` +
				use("(equal (append (g x a) b) (g x (append a b)))", "fold-op (op binary-append) (fold g)"), "++++", "",
		},
		"a constraint is false": {
			sums + subtract + use(
				"(equal (- (g x a) b) (g x (- a b)))",
				"fold-op (op (lambda (x y) (- x y))) (fold g)",
			), "++-", "",
		},
		"a definition is a constraint": {
			sums + subtract + use("(equal (+ (g x a) b) (g x (+ a b)))", "fold-op (op binary-+) (fold g)"), "++-", "",
		},
		"even if its function stays": {
			sums + use("(equal (* (fold x a) b) (fold x (* a b)))", "fold-op (op binary-*)"),
			"++-",
			"",
		},
		"a free variable is not captured": {
			`(encapsulate ((id (x) t)) (local (defun id (x) x)) (defthm id-x (equal (id x) x))) (defthm id-y (equal (id y) y))` +
				use(
					"(equal x y)",
					"id-y (id (lambda (z) x))",
				), "++-", "",
		},
		"a corollary is a constraint": {
			`(encapsulate ((f (x) t)) (local (defun f (x) (len x)))
			   (defthm a (equal (f x) (f x)) :rule-classes ((:rewrite :corollary (integerp (f x))))))
			 (defthm b (integerp (f x)))` + use("(integerp x)", "b (f (lambda (x) x))"), "++-", "",
		},
		"a subversive definition is a constraint": {
			`(encapsulate ((next (x) t)) (local (defun next (x) (cdr x))) (defun flip (x) (if (consp x) (not (flip (next x))) t)))
			 (defthm moves (implies (consp x) (not (equal (next x) x))) :rule-classes nil :hints (("Goal" :use flip)))` +
				use(
					"(atom x)",
					"moves (next (lambda (x) x))",
				), "+-", "",
		},
		"an inner encapsulate constrains an outer function": {
			`(encapsulate ((f (x) t)) (local (defun f (x) (len x)))
			   (encapsulate ((g (x) t)) (local (defun g (x) (f x))) (defthm a (and (equal (g x) (f x)) (integerp (g x))) :rule-classes nil)))
			 (defthm b (integerp (f x)) :hints (("Goal" :use a)))` + use("(integerp x)", "b (f (lambda (x) x))"), "++-", "",
		},
		"an obligation cannot use its own lemma": {
			positive + `(thm (< 0 x) :hints (("Subgoal 1" :use (:functional-instance p-positive (p (lambda (x) x))))))`, "+-", "",
		},
		"the wrong arity": {
			positive + use("t", "p-positive (p (lambda (x y) x))"),
			"++",
			"must have 1 different arguments",
		},
		"a built-in is not replaced": {
			"(defthm a (consp (cons x y)) :rule-classes nil)" + use("(consp (+ x y))", "a (cons binary-+)"), "+-", "",
		},
	})
}

func TestHints(t *testing.T) {
	const use = `(thm (< 0 (p 3)) :hints (%s))`
	checkAll(t, map[string]eventCase{
		"without one": {positive + fmt.Sprintf(use, ""), "+-", ""},
		":by": {
			positive + `(thm (and (integerp (p 3)) (< 0 (p 3))) :hints (("Goal" :by p-positive)))`,
			"++",
			"",
		},
		"a false :by":   {positive + `(thm (< 1 (p x)) :hints (("Goal" :by p-positive)))`, "+-", ""},
		"for a subgoal": {positive + fmt.Sprintf(use, `("Goal'" :use (:instance p-positive (x 3)))`), "++", ""},
		"when stable": {
			positive + fmt.Sprintf(
				use,
				"(and stable-under-simplificationp '(:use (:instance p-positive (x 3))))",
			), "++", "",
		},
		"a false :theorem": {`(thm (consp x) :hints (("Goal" :use (:instance (:theorem (consp y)) (y x)))))`, "-", ""},
		"a failed lemma":   {`(defthm a (consp x)) (thm (consp x) :hints (("Goal" :use a)))`, "--", ""},
		"a theorem's own":  {`(defthm a (consp x) :hints (("Goal" :use a)))`, "-", "the hint names a"},
		"a function's own": {
			`(defun f (x) (declare (xargs :hints (("Goal" :use f)))) (not (f (cons x x))))`,
			"",
			"f is not admitted",
		},
		"an unproved guard": {
			`(encapsulate () (defun f (x) (declare (xargs :guard t)) (car x)))
			 (thm (listp x) :hints (("Goal" :use (:guard-theorem f))))`, "-", "the guard of f is not verified",
		},
		"a variable bound twice": {
			positive + fmt.Sprintf(use, `("Goal" :use (:instance p-positive (x 3) (x 4)))`),
			"+-",
			"x is bound twice",
		},
		"instructions are advice": {
			"(thm (equal (car (cons x y)) x) :instructions (:prove)) (thm x :instructions (:prove))",
			"+-",
			"",
		},
	})
}

func TestTheories(t *testing.T) {
	// Only the rule f-is-x proves the goal, since f is constrained.
	const rule = "(deflabel start) (encapsulate ((f (x) t)) (local (defun f (x) x)) (defthmd f-is-x (equal (f x) x)))"
	for _, theory := range []string{
		"(enable f-is-x)", "(enable (:rewrite f-is-x))", "(e/d () (len) (f-is-x))", "'(f-is-x)", "(enable mine)", "(theory 'mine)",
		"(universal-theory :here)", "(union-theories (theory 'minimal-theory) '(f-is-x))", "(cons 'f-is-x (theory 'ground-zero))",
		"(set-difference-theories (universal-theory :here) (current-theory 'start))", "(with-f)", "*runes*",
	} {
		text := rule + "(deftheory mine '(f-is-x)) (defmacro with-f () '(enable f-is-x)) (defconst *runes* '((:rewrite f-is-x)))" +
			`(thm (equal (f 1) 1) :hints (("Goal" :in-theory ` + theory + "))) (in-theory " + theory + ") (thm (equal (f 2) 2))"
		eventCase{text, "+++", ""}.check(t, book.Options{}, nil)
	}
	checkAll(t, map[string]eventCase{
		"an unknown rule":  {"(in-theory (enable nothing))", "", "the hint names nothing"},
		"an unknown label": {"(in-theory (current-theory 'nothing))", "", "the hint names nothing"},
		"not a designator": {"(in-theory (enable 3))", "", "3 does not name a rule"},
		"a repeated theory": {
			"(deftheory a '(len)) (deftheory a '(len) :redundant-okp t)\n(deftheory a nil :redundant-okp t)",
			"",
			"2: a is already",
		},
		"a name is taken":    {"(deflabel a) (deftheory a nil)", "", "a is already defined"},
		"a macro that loops": {"(defmacro m () '(union-theories (m) nil)) (in-theory (m))", "", "nested more than"},
	})
}

func TestRelations(t *testing.T) {
	const same = "(defun same (x y) (equal (len x) (len y)))"
	checkAll(t, map[string]eventCase{
		"true claims": {
			same + "(defequiv same) (defcong same same (cons a b) 2) (defun also (x y) (same y x)) (defequiv also) (defrefinement also same)" +
				"(in-theory (disable same-implies-same-cons-2 also-refines-same))", "++++", "",
		},
		"false claims": {
			same + "(defequiv <) (defequiv same) (defcong same equal (car a) 1) (defrefinement same equal)",
			"-+--",
			"",
		},
		"a bad position": {"(defcong equal equal (car a) 2)", "", "the position of one of its arguments"},
	})
}

func TestOtherEvents(t *testing.T) {
	checkAll(t, map[string]eventCase{
		"containers": {
			`(progn (with-output :off :all (thm t)) (defsection s :short "text" "more" (local (thm t)) (thm nil)))`,
			"++-",
			"",
		},
		"make-event": {
			"(make-event `(defconst *k* ,(+ 1 2))) (make-event (value `(thm (equal *k* ,*k*)))) (make-event '(thm nil))",
			"+-",
			"",
		},
		"a make-event that needs the state": {
			"(make-event (if (w state) '(thm nil) '(value-triple nil)))",
			"-",
			"",
		},
		"a make-event that loops": {"(defmacro m () '(make-event '(m))) (m)", "", "nested more than"},
		"assertions": {
			"(assert-event (< 1 2)) (value-triple nil)\n(value-triple nil :check t)",
			"",
			"2: the assertion is false",
		},
		"a table sets the mode": {
			"(table acl2-defaults-table :defun-mode :program) (defun f (x) (f x)) (logic) (thm (f 1))",
			"-",
			"program",
		},
		"a built-in theorem again": {
			"(defthm commutativity-of-+ (equal (+ x y) (+ y x))) (defthm commutativity-of-+ t)",
			"+-",
			"already defined",
		},
		"defexec": {
			`(defexec down (n) (declare (xargs :guard (natp n)) (exec-xargs :default-value 0))
			   (mbe :logic (if (zp n) 0 (down (1- n))) :exec (if (= n 0) 0 (down (1- n))))) (thm (equal (down 'a) 0))`, "+", "",
		},
		"a defexec that loops": {
			"(defexec f (n) (declare (xargs :guard t)) (mbe :logic (if (zp n) 0 (f (1- n))) :exec (f n)))", "", "f is not admitted",
		},
		"a trust tag":            {"(table acl2-defaults-table :ttag :mine)", "", "defttag"},
		"a macro hides an event": {"(defmacro defxdoc (x) `(thm ,x)) (defxdoc nil)", "-", ""},
		"an evaluator": {
			`(defevaluator ev1 ev1-list ((cons a b) (car a)))
			 (thm (equal (ev1 (list 'car (list 'cons x y)) a) (ev1 x a)))
			 (thm (equal (ev1 (list 'cdr (list 'cons x y)) a) (ev1 y a)))`, "+-", "",
		},
		"an evaluator of a macro": {"(defevaluator ev1 ev1-list ((+ a b)))", "", "not a call of a function"},
		"a false meta theorem": {
			"(defevaluator ev1 ev1-list ()) (defun m (x) (cdr x))" +
				"(defthm a (equal (ev1 x a) (ev1 (m x) a)) :rule-classes ((:meta :trigger-fns (car))))", "-", "",
		},
	})
}

var library = map[string]string{
	"one.lisp":   `(in-package "ACL2") (local (defun hidden () 1)) (defun one () 1) (local (include-book "absent")) (program)`,
	"two.lisp":   `(include-book "one") (deflabel once) (defun two () (+ (one) (one)))`,
	"false.lisp": "(defstub f (x) t)\n(defthm f-is-x (equal (f x) x))",
	"true.lisp":  "(local (defthm fact (equal (len (append x y)) (+ (len x) (len y))))) (defthm again (<= (len x) (len (append x y))))",
	"leaky.lisp": "(local (defun g () 1))\n(defthm g-is-1 (equal (g) 1))",
	"axiom.lisp": "\n\n(defaxiom a (consp x)) (defun after () 3)",
	"torn.lisp":  "(defun f (x)",
	"here.lisp":  `(include-book "there")`,
	"there.lisp": `(include-book "here")`,

	"system/cert.acl2":    `(ld "package.lsp") (certify-book "p" ? t) (defaxiom never nil)`,
	"system/package.lsp":  `(defconst *names* '(defun)) (defpkg "P" *names*)`,
	"system/p.lisp":       `(in-package "P") (defun car () 'car)`,
	"system/own.acl2":     `(defpkg "P" nil)`,
	"system/own.lisp":     `(in-package "P")`,
	"system/lacking.acl2": `(ld "absent.lsp")`,
	"system/lacking.lisp": `(defun f (x) x)`,
	"system/deep/up.lisp": `(include-book "../../one")`,
}

func TestIncludedBooks(t *testing.T) {
	for name, c := range map[string]eventCase{
		"each is loaded once":           {`(include-book "two") (include-book "./two") (include-book "deep/up" :dir :system) (thm (equal (two) 2))`, "+", ""},
		"local events and settings end": {`(include-book "one") (defun hidden () 2) (thm (equal (hidden) 2))`, "+", ""},
		"a local include ends":          {`(encapsulate () (local (include-book "one"))) (defun one () 2) (thm (equal (one) 2))`, "+", ""},
		"and may be repeated":           {`(encapsulate () (local (include-book "one"))) (include-book "one") (thm (equal (one) 1))`, "+", ""},
		"a conflict":                    {`(defun one () 2) (include-book "one") (thm (equal (one) 1))`, "-", "one is already defined"},
		"an unsupported event":          {"\n" + `(include-book "axiom") (thm (equal (after) 3)) (thm (consp 1))`, "+-", "2: axiom.lisp, line 3: unsupported"},
		"a missing book":                {`(include-book "absent")`, "", "there is no book"},
		"a book that is not Lisp":       {`(include-book "torn") (thm t)`, "+", "never closed"},
		"a cycle":                       {`(include-book "here")`, "", "includes itself"},
		"an unknown folder":             {`(include-book "one" :dir :mine)`, "", ":mine does not name a folder"},
		"a named folder":                {`(add-include-book-dir :mine "system/deep") (include-book "up" :dir :mine) (thm (one))`, "+", ""},
		"a package":                     {`(include-book "p" :dir :system) (thm (not (equal (p::car) 'car)))`, "+", ""},
		"a package cannot change":       {`(include-book "p" :dir :system) (include-book "own" :dir :system)`, "", "other imports"},
		"nor can it be local":           {`(encapsulate () (local (include-book "p" :dir :system))) (defpkg "P" nil)`, "", "other imports"},
		"a missing package file":        {`(include-book "lacking" :dir :system) (thm (f 1))`, "+", ""},
		"proofs are trusted":            {`(include-book "false") (thm (equal (f 1) 1))`, "+", ""},
	} {
		t.Run(name, func(t *testing.T) { c.check(t, book.Options{}, library) })
	}
}

func TestProvingIncludedBooks(t *testing.T) {
	for name, c := range map[string]eventCase{
		"a true book":      {`(defun fact (x) x) (include-book "true") (thm t :hints (("Goal" :use again)))`, "+", ""},
		"a false book":     {`(include-book "false") (thm (equal (f 1) 1))`, "-", "false.lisp, line 2: f-is-x is not proved"},
		"a local function": {`(defun g () 2) (include-book "leaky") (thm (equal (g) 1) :hints (("Goal" :use g-is-1)))`, "-", "leaky.lisp, line 2"},
		"a local include":  {`(include-book "two")`, "", "there is no book"},
		"a cycle":          {`(include-book "here")`, "", "includes itself"},
		"a package":        {`(include-book "p" :dir :system) (thm (p::car))`, "+", ""},
	} {
		t.Run(name, func(t *testing.T) { c.check(t, book.Options{ProveIncluded: true}, library) })
	}
}

func TestABooksOwnPortcullis(t *testing.T) {
	files := map[string]string{"main.acl2": `(defpkg "P" '(thm not equal quote))`, "cert.acl2": "(defaxiom a nil)"}
	eventCase{`(in-package "P") (thm (not (equal 'x 'acl2::x)))`, "+", ""}.check(t, book.Options{}, files)
	files["main.acl2"] = "(defthm a (consp x))"
	eventCase{"(thm (consp 1))", "-", "main.acl2, line 1: a is not proved"}.check(t, book.Options{}, files)
}

func TestAFailureInAPortcullisFailsTheBook(t *testing.T) {
	for _, c := range []struct {
		included string
		eventCase
	}{
		{"(unknown) (defun f () 1)", eventCase{"(thm (f))", "+", "other.lisp, line 1: unsupported: unknown"}},
		{"(defun f () 1) (defun f () 2) (defthm a (equal (f) 2))", eventCase{"(thm t)", "+", "f is already defined"}},
		{`(in-package "P") (defun f () 1)`, eventCase{`(in-package "P")`, "", "is not defined"}},
		{"(defaxiom a nil) (defthm b nil)", eventCase{"(thm t)", "+", "unsupported: defaxiom"}},
		{
			"(encapsulate ((f (x) t)) (local (defun f (x) (len x))) (unknown-theorem (natp (f x)))) (defthm a (integerp (f x)))",
			eventCase{`(thm (integerp x) :hints (("Goal" :use (:functional-instance a (f (lambda (x) x))))))`, "-", "unsupported"},
		},
	} {
		c.check(t, book.Options{}, map[string]string{"main.acl2": `(include-book "other")`, "other.lisp": c.included})
	}
}
