package book_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/examples/waterfall/book"
)

func ExampleRunText() {
	text := `
		(defthm len-append (equal (len (append x y)) (+ (len x) (len y))))
		(defthm append-commutes (equal (append x y) (append y x)))`
	_ = book.RunText(context.Background(), "book.lisp", text, book.Options{}, func(r book.Report) { fmt.Println(r.Theorem, !r.Failed) })
	// Output:
	// len-append true
	// append-commutes false
}

// verdicts runs a book, and returns + or - for each theorem, and all the messages.
func verdicts(t *testing.T, text string) (signs, messages string) {
	t.Helper()
	require.NoError(t, book.RunText(t.Context(), "book.lisp", text, book.Options{}, func(r book.Report) {
		if r.Theorem != "" {
			signs += map[bool]string{false: "+", true: "-"}[r.Failed]
		}
		messages += fmt.Sprintf("%d: %s%s\n", r.Line, r.Message, r.Outcome.Reason)
	}))
	return signs, messages
}

func TestBuiltInsMeanWhatTheyDoInACL2(t *testing.T) {
	for _, theorem := range []string{
		"(and (equal (car 3) nil) (equal (cdr 'a) nil) (equal (+ 'a 2) 2) (< nil 1) (equal (* '(1) 5) 0))",
		"(equal (list (+) (*) (- 5) (- 5 7) (1+ 1) (1- 1) (floor -7 2) (mod -7 2)) '(0 1 -5 -2 2 0 -4 1))",
		"(equal (* 4294967296 4294967296 2) 36893488147419103232)",
		"(equal (let ((x 1) (y x)) (list x y)) (list 1 x))",
		"(equal (let* ((x 1) (y x)) (declare (ignorable y)) (list x y)) '(1 1))",
		"(equal (list (and) (or) (and 1 2) (or nil 3) (cond (nil 1) (4)) (cond)) '(t nil 2 3 4 nil))",
		"(equal (list (case 2 (1 'a) ((2 3) 'b)) (case 9 (1 'a) (otherwise :c))) '(b :c))",
		"(equal (caddar '((1 2 3 . 4))) (cdr (list* 0 3)))",
		"(equal (acl2-count '(-3 a . 2)) 7)",
		"(EQUAL (Append nil '(A) 'b) '(a . B))",
		"(implies (and (integerp x) (< 0 x) (< x 2)) (equal x 1))",
		"(implies (integerp x) (<= 0 (* x x)))",
		"(implies (and (<= x y) (<= y z) (< w x)) (< w z))",
	} {
		signs, messages := verdicts(t, "(thm "+theorem+")")
		assert.Equal(t, "+", signs, theorem+messages)
	}
	// Each of these holds of every value that a book can write, and is false in ACL2.
	for _, claim := range []string{
		"(or (consp x) (symbolp x) (integerp x))", "(integerp (+ x y))", "(implies (< 0 x) (<= 1 x))",
		"(<= 0 (* x x))", "(true-listp (reverse x))", "(equal (length x) (len x))",
	} {
		signs, _ := verdicts(t, "(thm "+claim+")")
		assert.Equal(t, "-", signs, claim)
	}
}

// hard is true, but the prover needs the lemma.
const (
	lemma = "(equal (revappend (revappend x y) z) (revappend y (append x z)))"
	hard  = "(thm (implies (true-listp x) (equal (reverse (reverse x)) x)))"
)

// slowEvents names the cases of TestEvents that take seconds under the race detector.
var slowEvents = []string{
	"a thm makes no rule", "no rule classes make no rule", "a defthmd makes no rule", "a corollary replaces the theorem",
	"long constants that differ at the end", "too deep to evaluate",
}

func TestEvents(t *testing.T) {
	for name, c := range map[string]struct{ text, signs, message string }{
		"a theorem becomes a rule":         {hard + "(defthm l " + lemma + ")" + hard, "-++", "induction goes on without end"},
		"a thm makes no rule":              {"(thm " + lemma + ")" + hard, "+-", ""},
		"no rule classes make no rule":     {"(defthm l " + lemma + " :rule-classes nil)" + hard, "+-", ""},
		"a defthmd makes no rule":          {"(defthmd l " + lemma + ")" + hard, "+-", ""},
		"a corollary is the rule":          {"(defthm l (not (not " + lemma + ")) :rule-classes ((:rewrite :corollary " + lemma + ")))" + hard, "++", ""},
		"a corollary replaces the theorem": {"(defthm l " + lemma + " :rule-classes ((:rewrite :corollary (equal x x))))" + hard, "+-", ""},
		"a failure makes no rule":          {"(defthm bad (equal (len x) 0)) (thm (equal (len (cons a b)) 0))", "--", ""},
		"local ends with encapsulate":      {"(encapsulate () (local (defthm l " + lemma + "))" + hard + ")" + hard, "++-", ""},
		"other events outlast encapsulate": {"(encapsulate () (encapsulate nil (defthm l " + lemma + ")))" + hard, "++", ""},
		"a local function may be defined again": {
			"(encapsulate () (local (defun f () 1)) (defthm one (equal (f) 1))) (defun f () 2) (thm (equal (f) 1)) (thm (equal (f) 2))", "+-+", "",
		},
		"a local function may be exported later": {"(encapsulate () (local (defun f () 1)) (defun f () 1)) (thm (equal (f) 1))", "+", ""},
		"a user of a local function is dropped":  {"(encapsulate () (local (defun f () 1))\n(defun g () (f))) (thm (g))", "-", "2: this is dropped"},
		"a let makes its call at once":           {"(defun f (x) (let ((r (f (cdr x)))) (if (atom x) 0 r))) (thm (f 1))", "-", "no proof that it ends"},
		"long constants that differ at the end": {
			"(defun c (k x) (if (atom x) 0 (+ (if (equal k (car x)) 1 0) (c k (cdr x))))) (defconst *k* (take 510 nil))" +
				"(thm (equal (c (append *k* 1) x) (c (append *k* 2) x)))", "-", "",
		},
		"a measure that explodes": {
			fmt.Sprintf("(defun f (x) (declare (xargs :measure (len %s))) (if x (f %[1]s) 0))", "(let* ("+strings.Repeat("(x (cons x x))", 16)+") x)"),
			"", "too large",
		},
		"too many branches": {"(defun f (x) (cond " + strings.Repeat("((car x) (f (cdr x)))", 5000) + "))", "", "more than 1000 branches"},
		"too long a cadr":   {"(thm (atom (caaaaddddr 1))) (thm (atom (caaaadddddr 1)))", "+-", "caaaadddddr, which is not defined"},
		"too many uses of a large constant": {
			"(defconst *k* (take 10000 nil)) (defun f () (list " + strings.Repeat("*k* ", 4000) + "))", "", "more than 1048576 symbols",
		},
		"a huge integer is not printed": {
			"(defun f (n x) (if (zp n) x (f (1- n) (* x x)))) (defconst *k* (f 16 2)) (defun g (x) (declare (xargs :measure *k*)) (g x))",
			"", "#<an integer of 65537 bits>",
		},
		"too many bindings":                    {"(thm (let* (" + strings.Repeat("(x 1)", 5000) + ") x))", "-", "at most 1000 variables"},
		"other functions may not be redefined": {"(defun f (x) 1) (defun f (x) 1)\n(defun f (x) 2) (defun len (x) 0) (thm (equal (f x) 1))", "+", "2: f is already defined"},
		"constants":                            {"(defconst *k* (len '(a b))) (defun f () *k*) (thm (equal (f) 2)) (thm *j*)", "+-", "*j* is not defined"},
		"a hint": {
			`(defun even (n) (or (zp n) (and (< 1 n) (even (- n 2))))) (defun down (n) (or (zp n) (down (1- n))))
			 (thm (even (* 2 (nfix n)))) (thm (even (* 2 (nfix n))) :hints (("Goal" :induct (down n))))`, "-+", "",
		},
		"a useless hint": {`(thm (equal x x) :hints (("Goal" :induct (car x))))`, "+", ""},
		"a measure": {
			`(defun up (i n) (declare (xargs :measure (nfix (- n i)))) (if (and (natp i) (natp n) (< i n)) (up (1+ i) n) i))
			 (thm (implies (and (natp i) (natp n)) (equal (up i n) (max i n))))`, "+", "",
		},
		"an ordinal": {
			`(defun ack (m n) (declare (xargs :measure (make-ord 1 (1+ (nfix m)) (nfix n))))
			   (cond ((zp m) (1+ n)) ((zp n) (ack (1- m) 1)) (t (ack (1- m) (ack m (1- n))))))
			 (thm (equal (ack 2 3) 9))`, "+", "",
		},
		"a function with no end":   {"(defun f (x) (not (f x))) (thm (equal (f x) (f x)))", "-", "f was not admitted"},
		"a count that passes zero": {"(defun f (n) (if (equal n 0) 0 (f (1- n)))) (thm (f 0))", "-", "no proof that it ends"},
		"a measure with no floor": {
			"(defun f (n) (declare (xargs :measure (ifix n))) (if (integerp n) (f (1- n)) 0)) (thm (f 'a))", "-", "no proof that it ends",
		},
		"a free variable": {"(defun f (x)\n y) (thm (equal (f 1) 1))", "-", "2: the variable y is not bound"},
		"a looping rule": {
			"(defun f (x) (if (consp x) (f (cdr x)) x)) (defthm loops (equal (f x) (f (cons 1 x)))) (thm (equal (f y) 0))", "+-", "is false",
		},
		"a rule that doubles": {
			"(defun f (x) (if (consp x) (f (cdr x)) x)) (defthm grows (equal (f x) (f (cons x x)))) (thm (equal (f y) 0))", "+-", "is false",
		},
		"a rule that permutes": {"(defun f (x y) (+ x y)) (defthm swaps (equal (f x y) (f y x))) (thm (equal (f b a) (+ a b)))", "++", ""},
		"too deep to evaluate": {"(defun f (n) (if (zp n) 0 (1+ (f (1- n))))) (thm (equal (f 100000000) 1))", "-", "no step applies"},
		"a long loop":          {"(defun f (n) (if (zp n) 0 (f (1- n)))) (thm (equal (f 500000) 0))", "+", ""},
		"a let is evaluated once": {
			"(defun f (n) (if (zp n) 1 (let ((r (f (1- n)))) (+ r r)))) (thm (equal (f 64) 18446744073709551616))", "+", "",
		},
		"a value that doubles": {"(defun f (n) (if (zp n) 1 (let ((r (f (1- n)))) (cons r r))))\n(defconst *k* (f 99))", "", "2: the evaluation of f"},
		"unsupported events":   {"(thm t)\n(defaxiom m `(f ,x #\\) \"\\\"\"))\n(thm t)", "++", "2: unsupported: defaxiom"},
		"unsupported terms":    {"(thm (equal 1\n 1.5)) (thm (equal (quote p::a) 1)) (thm (sin 2)) (thm t)", "---+", "2: unsupported: the number 1.5"},
		"an axiom":             {"(defaxiom a (equal (len x) 0)) (skip-proofs (defthm b nil)) (thm (equal (len x) 0))", "--", "unsupported: defaxiom"},
	} {
		t.Run(name, func(t *testing.T) {
			if testing.Short() && slices.Contains(slowEvents, name) {
				t.Skip("it runs until one of the prover's limits stops it")
			}
			signs, messages := verdicts(t, c.text)
			assert.Equal(t, c.signs, signs, messages)
			assert.Contains(t, messages, c.message)
		})
	}
}

func TestTextbookProofs(t *testing.T) {
	for name, theorems := range map[string]int{"insertion-sort": 3, "tree": 8, "perm": 10} {
		text, err := os.ReadFile("../../../../shared/data/acl2/" + name + ".lisp")
		if err != nil {
			t.Skip("the ACL2 community books are not here")
		}
		signs, messages := verdicts(t, string(text))
		assert.Equal(t, strings.Repeat("+", theorems), signs, messages)
	}
}

func FuzzRun(f *testing.F) {
	f.Add("(defun f (x y) (declare (xargs :measure (len x))) (cond ((atom x) y) (t (f (cdr x) (cons 1 y)))))(defthm a (equal (len (f x y)) (+ (len x) (len y))))")
	f.Add(`(encapsulate () (local (defconst *a* '(1 . b))) (thm (let* ((x *a*)) (case x (1 t) (t (< (- x) 2)))) :hints (("Goal" :induct t))))`)
	f.Add("(defthm a (iff (mbe :logic x :exec 1) (or x (the t nil))) :rule-classes (:rewrite)) #+a b #|c|# `(,@d)")
	f.Add("(defun f (x n) (declare (type (integer 0 *) n) (xargs :guard (consp x))) (let ((y (car x))) (declare (type t y)) (the (unsigned-byte 8) n)))")
	f.Fuzz(func(t *testing.T, text string) {
		err := book.RunText(t.Context(), "book.lisp", text, book.Options{Timeout: 50 * time.Millisecond}, func(r book.Report) {
			require.Positive(t, r.Line)
			require.False(t, !r.Failed && r.Outcome.Stuck != nil)
		})
		if err != nil {
			require.ErrorAs(t, err, new(*book.ReadError))
		}
	})
}
