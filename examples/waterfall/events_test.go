package main

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// assertFails checks that each book fails, and says why. The fault is on its second line.
func assertFails(t *testing.T, books map[string]string) {
	t.Helper()
	for text, want := range books {
		if !strings.Contains(text, "\n") {
			text = "\n" + text
		}
		out, code := command(t, text)
		assert.Equal(t, exitFailed, code, text)
		assert.Contains(t, out, "line 2: "+want, text)
	}
}

const fact = "(equal (len (cons x y)) (+ 1 (len y)))"

func TestAnEventThatIsNotCheckedFailsTheBook(t *testing.T) {
	assertFails(t, map[string]string{
		"(defthn bad (equal 1 2))":                  "unsupported: defthn",
		`(include-book "missing")`:                  "there is no book",
		"(defaxiom bad (equal 1 2))":                "unsupported: defaxiom",
		"(assert-event (equal 1 2))":                "the assertion is false",
		"(skip-proofs (defun f (x) (f x)))":         "unsupported: skip-proofs",
		"(mutual-recursion (defun f (x) (f x)))":    "f is not admitted",
		"(in-theory (disable missing))":             "the hint names missing",
		"(encapsulate () (verify-guards f))":        "unsupported: f, which is not defined",
		"(encapsulate (((f *) => *)))":              "f needs a local definition",
		`(in-package "OTHER")`:                      `the package "OTHER" is not defined`,
		"#.(defthm bad (equal 1 2))":                "unsupported: #. before",
		"'(defthm bad (equal 1 2))":                 "unsupported: quote",
		"((defthm bad (equal 1 2)))":                "unsupported: this list",
		"defthm":                                    "unsupported: defthm",
		"(local (thm t) (thm nil))":                 "local cannot take 2",
		"(encapsulate)":                             "encapsulate cannot take 0",
		"(defconst *a* 1 (undefined))":              "a constant takes one value",
		"(thm (mbe :logic t :exec (undefined)))":    "unsupported: undefined",
		"(thm (case 1 (otherwise t) (1 nil)))":      "the clause for otherwise must be the last",
		"(defund f (x) (not (f x)))":                "f is not admitted",
		"(defun f (x) (declare (xarg :guard t)) x)": "unsupported: the declaration xarg",
	})
	for _, text := range []string{"(defthmd bad (equal 1 2))", "(defequiv <)"} {
		out, code := command(t, text)
		assert.Equal(t, exitFailed, code)
		assert.Contains(t, out, ": failed\n  stuck on")
	}
}

func TestAnOptionThatIsNotCheckedFailsTheBook(t *testing.T) {
	theorem := func(options string) string { return "(defthm a " + fact + " " + options + ")" }
	hint := func(hint string) string { return theorem(`:hints (("Goal" ` + hint + "))") }
	function := func(declaration string) string { return "(defun f (x) (declare " + declaration + ") (car x))" }
	const count = "(defun f (x) %s (if (atom x) 0 (f (cdr x))))"
	assertFails(t, map[string]string{
		theorem(":rule-classes ((:rewrite :corollary (equal (len x) 0)))"):            "its corollary is not proved",
		theorem(":rule-classes (:rewrite (:forward-chaining :corollary nil))"):        "its corollary is not proved",
		theorem(":rule-classes ((:linear :corollary t :corollary nil))"):              ":corollary is given twice",
		theorem(":rule-classes ((:rewrite :corolary nil))"):                           "unsupported: :corolary",
		theorem(":rule-class nil"):                                                    "unsupported: the option :rule-class",
		hint(":inducts t"):                                                            "unsupported: the hint :inducts",
		hint(":use (car-cons (:instance missing (x y)))"):                             "the hint names missing",
		hint(":in-theory (e/d (len) (missing))"):                                      "the hint names missing",
		hint(":expand ((missing x))"):                                                 "unsupported: missing",
		function("(xargs :guard (missing x) :verify-guards nil)"):                     "unsupported: missing",
		function("(xargs :well-founded-relation <)"):                                  "< is not known to be a well-founded relation",
		fmt.Sprintf(count+"\n"+count, "", "(declare (xargs :measure (len (car x))))"): "f is not admitted",
	})
}

func TestANameHasOneMeaning(t *testing.T) {
	assertFails(t, map[string]string{
		"(defund f (x) x)\n(defun f (x) (cons x x))":                     "f is already defined",
		"(defthm a t)\n(defthm a " + fact + ")":                          "a is already defined",
		"(defthmd a t)\n(defthm a t :rule-classes nil)":                  "a is already defined",
		"(encapsulate () (defthm a t))\n(local (defthm a " + fact + "))": "a is already defined",
		"(defthm a t)\n(defun a (x) x)":                                  "a is already defined",
		"(defun a (x) x)\n(defthm a t)":                                  "a is already defined",
		"(defthm *a* t)\n(defconst *a* 1)":                               "*a* is already defined",
		"(defaxiom f t)\n(defun f (x) x)":                                "f is already defined, by the unsupported event at line 1",
		"(mutual-recursion (defun f (x) x))\n(defun f (x) 1)":            "f is already defined",
		"(defun rationalp (x) x)":                                        "rationalp is already defined",
		"(defun ACL2::Alistp (x) x)":                                     "alistp is already defined",
		"(defun sort (x) x)":                                             "sort is already defined in Common Lisp",
		"(defconst *standard-chars* 1)":                                  "*standard-chars* is already defined",
		"(defthm car-cons t)":                                            "car-cons is already defined",
		"(defthm append t)":                                              "append is already defined",
		"(defthm nil t)":                                                 "a defthm needs a name",
	})
}

func TestBooksThatAreCheckedInFull(t *testing.T) {
	for text, want := range map[string]string{
		"(defund f (x) x) (defun f (x) x) (defthmd a (equal (f x) x))":                      "a: proved\n",
		"(defthm a " + fact + ") (defthmd a " + fact + " :otf-flg t)":                       "a: proved\na: proved\n",
		"(encapsulate () (local (defthm a t))) (defthm a " + fact + ")":                     "a: proved\na: proved\n",
		"(defthm sort t) (defthm parts-are-smaller t)":                                      "sort: proved\nparts-are-smaller: proved\n",
		"(defthm append-to-nil (implies (true-listp x) (equal (append x nil) x)))":          "append-to-nil: proved\n",
		"(defun f (x) x) (in-theory (disable f))":                                           "",
		"(defun same (x y) (equal (len x) (len y))) (defequiv same)":                        "same-is-an-equivalence: proved\n",
		"(defun f (x) (declare (xargs :guard (consp x) :verify-guards nil)) (car x))":       "",
		"(defthm a " + fact + " :rule-classes ((:linear :corollary (< 0 (len (list x))))))": "a: proved\n",
		"(defthm a " + fact + " :rule-classes :forward-chaining)":                           "a: proved\n",
		`(thm t :hints (("Goal" :in-theory (disable len (len) (:definition nth)))))`:        "thm: proved\n",
	} {
		out, code := command(t, text)
		assert.Equal(t, []any{want, exitProved}, []any{out, code}, text)
	}
}

func TestAnEmptyBookIsRefused(t *testing.T) {
	out, code := command(t, "; (thm t)\n")
	assert.Equal(t, exitBadInput, code)
	assert.Contains(t, out, "the book has no events")
}

func TestSymbolsThatACL2TellsApart(t *testing.T) {
	for _, pair := range []string{"'é 'É", "'\u212a 'k", "'acl2::1 1", "'acl2:::a :a"} {
		out, code := command(t, "(thm (equal "+pair+"))")
		assert.Equal(t, exitFailed, code, out)
	}
}

func TestALongBookCannotGrowWithoutBound(t *testing.T) {
	constants := "(defun tree (n) (if (zp n) nil (let ((half (tree (1- n)))) (cons half half))))\n"
	for i := range 9 {
		constants += fmt.Sprintf("(defconst *c%d* (tree 20))", i)
	}
	assertFails(t, map[string]string{
		constants: "with *c8*, the constants have more than",
		strings.Repeat("(encapsulate ()", 201) + strings.Repeat(")", 201): "events are nested more than 200 deep",
	})
}

func TestEncapsulatesAndCorollariesDoNotCopyTheWorld(t *testing.T) {
	bytesFor := func(n int) uint64 {
		var text strings.Builder
		for i := range n {
			fmt.Fprintf(&text, "(encapsulate () (local (defun g () 1)) (defun f%d (x) x))", i)
			fmt.Fprintf(&text, "(defthm t%d (equal (f%[1]d x) x) :rule-classes ((:rewrite :corollary (equal (f%[1]d y) y))))", i)
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		out, code := command(t, text.String(), "-timeout", "0")
		runtime.ReadMemStats(&after)
		assert.Equal(t, exitProved, code, out)
		return after.TotalAlloc - before.TotalAlloc
	}
	assert.Less(t, bytesFor(1000), 20*bytesFor(100))
}
