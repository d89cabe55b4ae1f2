package lisp_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/lisp/lisptest"
)

// reprint returns the value of the last form of text, or why that has none.
func reprint(t *testing.T, text string) string {
	t.Helper()
	r, err := lisp.NewReader(text)
	require.NoError(t, err)
	r.Packages, err = r.Packages.With("P", []lisp.Value{lisp.Symbol("car"), lisp.Symbol(":key")})
	require.NoError(t, err)
	r.Constant = func(name string) (lisp.Value, bool) { return lisp.ListOf(lisp.Int(7)), name == "*c*" }
	var last lisp.Form
	for f, err := r.Next(); err == nil; f, err = r.Next() {
		last = f
	}
	v, failure := last.Value()
	if failure != nil {
		return failure.Message
	}
	return v.String()
}

func TestTheReaderAgreesWithACL2(t *testing.T) {
	for _, c := range [][2]string{
		{"(4/6 -4/2 +1. #c(1 0) #C(1/2 -2))", "(2/3 -2 1 1 #c(1/2 -2))"},
		{"(#x-1f/a #b101 #o17 #3r12 #u1_000)", "(-31/10 5 15 5 1000)"},
		{`(#\a #\A #\( #\  #\space #\Newline "a\"b\\c\d")`, `(#\a #\A #\( #\Space #\Space #\Newline "a\"b\\cd")`},
		{`(|CAR| |car| a\b a|b c|d || |1| 1+ - a.b |A:B| :|a|)`, `(car |car| |Ab| |Ab cD| || |1| 1+ - a.b |A:B| :|a|)`},
		{"(acl2::car common-lisp::car common-lisp:car keyword::a)", "(car car car :a)"},
		{"(common-lisp::len acl2-user::len acl2-user::x)", "(common-lisp::len len acl2-user::x)"},
		{`(in-package "P") (car cdr key acl2::cdr #!acl2(cdr) () nil)`, "(car p::cdr :key cdr (cdr) nil p::nil)"},
		{"(a . (b . (c . nil)))", "(a b c)"},
		{"(#+acl2 a #-acl2 q::b #+(or x (not y)) c #+(and acl2 x) ,d #'e #.*c* #-hons f)", "(a c (function e) (7))"},
		{"`(a ,b ,@c)", "(cons (quote a) (cons b c))"},
		{"`(,@a 1 . ,b)", "(append a (cons (quote 1) b))"},
		{"``,,a", "a"},
		{"``(,',a)", "(cons (quote cons) (cons (cons (quote quote) (cons a (quote nil))) " +
			"(quote ((quote nil)))))"},
		{"`(a (b) ,c d . e)", "(cons (quote a) (cons (quote (b)) (cons c (quote (d . e)))))"},

		{"1.5", "unsupported: the number 1.5"},
		{"1/0", "unsupported: the number 1/0"},
		{"q::a", "unsupported: the symbol q::a, whose package is not defined"},
		{"p:a", "unsupported: the token p:a, which needs two colons"},
		{"a::b::c", "unsupported: the token a::b::c"},
		{"(a . b c)", "unsupported: a dot in this place"},
		{",a", "unsupported: a comma outside a backquote"},
		{"`,@a", "unsupported: ,@ in this place"},
		{`#\ab`, `unsupported: the character #\ab`},
		{"#.(f)", "unsupported: #. before anything but a defined constant"},
	} {
		assert.Equal(t, c[1], reprint(t, c[0]), c[0])
	}
}

func TestEachByteOfAStringIsACharacter(t *testing.T) {
	forms, err := lisp.Read("; \xff\n\"\xe9\" \"\xe8\" \"é\"")
	require.NoError(t, err)
	texts := []string{forms[0].Atom.Text(), forms[1].Atom.Text(), forms[2].Atom.Text()}
	assert.Equal(t, []string{"\xe9", "\xe8", "\xc3\xa9"}, texts)
}

func TestNestedBackquotesCannotExhaustTheMemory(t *testing.T) {
	_, err := lisp.Read(strings.Repeat("`(", 40) + strings.Repeat(",", 40) + "a" + strings.Repeat(")", 40))
	assert.ErrorContains(t, err, "more than 1000000 atoms and lists")
}

func TestAValueSurvivesPrintingAndConversion(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		v := lisptest.Value(rng)
		converted, failure := lisp.FormOf(v, 1).Value()
		require.Nil(t, failure)
		require.True(t, converted.Equal(v), v)
		if text := v.String(); !strings.Contains(text, "<") { // which shows a byte that is not text
			require.Equal(t, text, reprint(t, text))
		}
	}
}

func TestOrderIsLexorder(t *testing.T) {
	forms, err := lisp.Read(`(-1 1/2 1 #c(0 1) #c(0 2) #\A #\a "" "a" a :a b |a| (1) (1 2) (2))`)
	require.NoError(t, err)
	list, _ := forms[0].Value()
	values := list.Elements()
	slices.Reverse(values)
	slices.SortFunc(values, lisp.Order)
	assert.Equal(t, list.String(), lisp.ListOf(values...).String())
}

func TestAPackageHasOneMeaning(t *testing.T) {
	a, b := lisp.Symbol("a"), lisp.Symbol("b")
	packages, err := lisp.BuiltInPackages().With("P", []lisp.Value{a, b})
	require.NoError(t, err)
	_, err = packages.With("P", []lisp.Value{b, a, b})
	require.NoError(t, err)
	_, err = packages.With("P", []lisp.Value{a})
	require.ErrorContains(t, err, "already defined")
	_, err = packages.With("Q", []lisp.Value{a, lisp.Symbol(":a")})
	require.ErrorContains(t, err, "cannot import both")
	assert.False(t, lisp.BuiltInPackages().Has("P"))
}
