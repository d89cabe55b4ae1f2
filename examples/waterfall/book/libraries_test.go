package book_test

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/examples/waterfall/book"
	"github.com/tarai/tarai/examples/waterfall/lisp"
)

func TestWhatAnIncludedBookMayLeaveUnsupported(t *testing.T) {
	files := map[string]string{
		"programs.lisp": `(defun show (x) (declare (xargs :mode :program)) (if x (untranslate x nil nil) 1))
			(defmacro m (x) (show x))`,
		"output.lisp": `(defun say (x state) (declare (xargs :stobjs state :verify-guards nil))
			  (princ$ x *standard-co* state))
			(defun say-twice (x state) (declare (xargs :stobjs state :verify-guards nil))
			  (pprogn (say x state) (say x state)))`,
		"sizes.lisp":     "(defun gap (s) (- (big-clock-entry s) (file-clock s)))",
		"undefined.lisp": "(defun f (x) (g x))",
		"hidden.lisp": `(defun up (i n) (declare (xargs :measure (:? i n)))
			(if (and (natp i) (natp n) (< i n)) (up (+ i 1) n) t))`,
		"attach.lisp": "(defstub f (x) t) (defun g (x) (declare (xargs :guard t)) x) (defattach f g)",
	}
	for name, c := range map[string]eventCase{
		"a path that is not taken": {`(include-book "programs") (thm (equal (m nil) 1))`, "+", ""},
		"a path that is taken":     {`(include-book "programs") (thm (m t))`, "-", "unsupported: untranslate"},
		"a program in the logic":   {`(include-book "programs") (thm (show nil))`, "-", "in program mode"},
		"another definition": {
			`(include-book "programs") (defun show (x) (declare (xargs :mode :program)) x)`, "", "already defined",
		},
		"the book's own program": {
			"(defun f (x) (declare (xargs :mode :program)) (untranslate x nil nil))", "", "unsupported",
		},
		"an unknown built-in": {
			`(include-book "output") (thm (equal (say-twice x s) (say x (say x s)))) (thm (equal (say x s) s))`,
			"+-", "",
		},
		"an unknown built-in in the book": {"(thm (equal (princ$ x c s) (princ$ x c s)))", "-", "unsupported: princ$"},
		"two unknown built-ins":           {`(include-book "sizes") (thm (equal (gap s) 0)) (thm (<= (gap s) 0))`, "--", ""},
		"an undefined function":           {`(include-book "undefined")`, "", "unsupported: g"},
		"a hidden measure":                {`(include-book "hidden") (thm (up i n)) (thm (not (up i n)))`, "+-", ""},
		"a hidden measure in the book":    {files["hidden.lisp"], "", "unsupported"},
		"an attachment":                   {`(include-book "attach") (thm (equal (f 1) 1))`, "-", ""},
		"an attachment in the book":       {files["attach.lisp"], "", "unsupported: defattach"},
	} {
		t.Run(name, func(t *testing.T) { c.check(t, book.Options{}, files) })
	}
}

func TestReadingTheWorld(t *testing.T) {
	const size = "(make-event `(defconst *n* ,(len (table-alist 'sizes (w state)))))"
	holds := func(form string) string { return "(assert-event " + form + ")" }
	checkAll(t, map[string]eventCase{
		"a table": {
			`(table a 1 2) (table a 3 (table-alist 'a world)) (table a 1 5) (table b nil '((1 . 2) (1 . 3)) :clear)` +
				holds(`(equal (table-alist 'a (w state)) '((3 (1 . 2)) (1 . 5)))`) +
				holds(`(equal (table-alist 'b (w state)) '((1 . 2)))`),
			"", "",
		},
		"a local table event": {"(encapsulate () (local (table sizes 1 2)))" + size + "(thm (equal *n* 0))", "+", ""},
		"the first pass decides": {
			"(encapsulate () (local (table sizes 1 2)) " + size + ") (thm (equal *n* 1)) (thm (equal *n* 0))", "+-", "",
		},
		"a function": {
			"(defun f (x y) (declare (xargs :guard (and (natp x) (<= x 5)))) (mv x y))" +
				holds(`(equal (list (formals 'f (w state)) (stobjs-out 'f (w state)) (getpropc 'f 'guard))
					'((x y) (nil nil) (if (natp x) (not (< '5 x)) 'nil)))`) +
				holds("(not (function-symbolp 'g (w state)))"),
			"", "",
		},
		"an error":         {`(make-event (er soft 'top "No."))`, "", "signals an error"},
		"two values":       {"(make-event (mv 'value-triple nil))", "", "not 2 values"},
		"a built-in table": {holds("(not (table-alist 'untrans-table (w state)))"), "", "unsupported"},
		"an unknown property": {
			holds("(not (getpropc 'len 'lemmas))"), "", "unsupported: the property lemmas of len",
		},
		"an internal function": {holds("(not (function-symbolp 'translate (w state)))"), "", "unsupported"},
		"a global variable":    {holds("(not (@ guard-checking-on))"), "", "unsupported: the global variable"},
		"the world as a list":  {holds("(atom (w state))"), "", "the evaluation"},
		"the world as a value": {"(make-event `(defconst *w* ',(w state)))", "", "as a part of a value"},
		"the number of an event": {
			"(make-event `(defconst *n* ,(max-absolute-event-number (w state))))", "", "unsupported",
		},
	})
	files := map[string]string{"sizes.lisp": size + "(defthm none (equal *n* 0) :rule-classes nil)"}
	const text = `(table sizes 1 2) (include-book "sizes") (thm (equal *n* 0))`
	eventCase{text, "+", ""}.check(t, book.Options{}, files)
	eventCase{text, "+", ""}.check(t, book.Options{ProveIncluded: true}, files)
	files["sizes.lisp"] = "(local (table sizes 3 4)) (local (table sizes 5 6))" + size
	eventCase{text + "(thm (equal *n* 2))", "-+", ""}.check(t, book.Options{}, files)
	files["sizes.lisp"] = "(local (unknown))" + size
	eventCase{text, "-", "needs the book's local events"}.check(t, book.Options{}, files)
}

func TestTheLibrarysRuleSets(t *testing.T) {
	const text = `(defund f (x) x) (defmacro enable* (&rest names) names)
		(defun expand-ruleset (names world) (declare (xargs :mode :program))
		  (if (rule-name-designatorp (car names) (macro-aliases world) world) names '(f)))`
	checkAll(t, map[string]eventCase{
		"a set": {
			text + `(thm (equal (f x) x) :hints (("Goal" :in-theory (enable* my-rules))))`, "+", "",
		},
		"a rule": {
			text + `(assert-event (equal (expand-ruleset '((:d len)) (w state)) '((:d len))))`, "", "",
		},
		"a set without the star": {text + `(in-theory (enable my-rules))`, "", "my-rules, which is not defined"},
	})
}

func TestRecords(t *testing.T) {
	const records = "(defrec point (x y . z) t) (defrec box ((w . h) d) nil)"
	checkAll(t, map[string]eventCase{
		"their layout": {
			records + `(thm (equal (make point :x a :z b) (list* a nil b)))
				(thm (equal (change box (make box :w 1 :h 2 :d 3) :h a) (list 'box (cons 1 a) 3)))
				(thm (equal (access box b :d) (caddr b)))
				(thm (weak-box-p (make box))) (thm (weak-box-p (make point)))`,
			"++++-", "",
		},
		"an unknown field":  {records + "(thm (access point p :w))", "-", "the expansion of"},
		"an unknown record": {"(thm (make point))", "-", "unsupported"},
		"a guard": {
			records + "(defun f (p) (declare (xargs :guard t)) (access point p :x))", "", "not verified",
		},
		"a hidden variable": {"(defun f (x) (check-vars-not-free (x) x))", "", "binds for itself"},
	})
}

func TestAMissingFileOfPackages(t *testing.T) {
	files := map[string]string{
		"main.acl2":            `(include-book "portcullis")`,
		"portcullis.acl2":      `(ld "package.lsp")`,
		"portcullis.lisp":      `(in-package "P") (defun f () 1)`,
		"system/xdoc/top.lisp": `(in-package "XDOC")`,
	}
	for name, c := range map[string]eventCase{
		"not needed":  {"(thm t)", "+", ""},
		"its package": {`(in-package "P")`, "", "because there is no file package.lsp"},
		"its book":    {`(include-book "portcullis")`, "", "only a part of portcullis.lisp"},
		"documentation": {
			`(include-book "xdoc/top" :dir :system) (defxdoc a :long (xdoc::p)) (defsection b (thm t))`, "+", "",
		},
	} {
		t.Run(name, func(t *testing.T) { c.check(t, book.Options{}, files) })
	}
}

// serialize returns a value in ACL2's binary format. Its atoms must be natural numbers, strings and symbols.
func serialize(v lisp.Value) []byte {
	var kinds [4][]lisp.Value // numbers, strings, symbols and conses
	var collect func(lisp.Value)
	collect = func(v lisp.Value) {
		kind := 0
		switch {
		case v.IsString():
			kind = 1
		case v.IsSymbol():
			kind = 2
		case v.IsCons():
			collect(v.Car())
			collect(v.Cdr())
			kind = 3
		}
		kinds[kind] = append(kinds[kind], v)
	}
	collect(v)
	var out []byte
	number := func(n int) { out = binary.AppendUvarint(out, uint64(n)) }
	text := func(s string) { number(2 * len(s)); out = append(out, s...) }
	indexes, next := map[string]int{}, 2
	for kind, values := range kinds {
		number(len(values))
		for _, v := range values {
			switch kind {
			case 0:
				out = binary.AppendUvarint(out, v.Big().Uint64())
			case 1:
				text(v.Text())
			case 2:
				text(v.PackageName())
				number(1)
				text(v.SymbolName())
			default:
				number(2 * indexes[v.Car().String()])
				number(indexes[v.Cdr().String()])
			}
			indexes[v.String()], next = next, next+1
		}
		if kind == 0 {
			out = append(out, 0, 0, 0) // no other numbers, and no characters
		}
	}
	const magic = "\xac\x12\x0b\xc9"
	return fmt.Appendf(nil, "#Z%s%s%s\x00%[1]s\n", magic, binary.AppendUvarint(nil, uint64(indexes[v.String()])), out)
}

func TestCertificates(t *testing.T) {
	const source = `(in-package "ACL2") (make-event (if (getpropc 'len 'lemmas) '(defconst *n* 1) '(defconst *n* 2)))`
	folder, date := t.TempDir(), time.Unix(1_000_000_000, 0)
	write := func(name string, text []byte) {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), text, 0o600))
		require.NoError(t, os.Chtimes(filepath.Join(folder, name), date, date))
	}
	forms, err := lisp.Read(fmt.Sprintf(`(in-package "ACL2") "8.5" :begin-portcullis-cmds (defpkg "P" nil)
		:end-portcullis-cmds :expansion-alist ((1 defconst *n* 1)) nil
		(("a" "a" "a" nil (:book-length . %d) (:book-write-date . 3208988800))) 0`, len(source)))
	require.NoError(t, err)
	var certificate []byte
	for _, form := range forms {
		v, _ := form.Value()
		certificate = append(certificate, serialize(v)...)
	}
	write("a.acl2", []byte(`(ld "package.lsp")`))
	write("a.lisp", []byte(source))
	write("a.cert", certificate)
	text := fmt.Sprintf(`(include-book %q) (thm (equal *n* 1)) (thm (symbolp 'p::x))`, filepath.ToSlash(folder)+"/a")
	eventCase{text, "++", ""}.check(t, book.Options{}, nil)

	write("a.cert", certificate[:len(certificate)/2])
	eventCase{text, "--", "certificate cannot be read"}.check(t, book.Options{}, nil)
	write("a.cert", certificate)
	date = date.Add(time.Minute)
	write("a.lisp", []byte(source))
	eventCase{text, "--", "its present length and date"}.check(t, book.Options{}, nil)
}
