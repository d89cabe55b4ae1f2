package term_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tarai/tarai/examples/logic/term"
)

func TestSymbolsDifferByArityAndKind(t *testing.T) {
	var sig term.Signature
	f := sig.Symbol("f", 1, term.Function)
	assert.Same(t, f, sig.Symbol("f", 1, term.Function))
	assert.NotSame(t, f, sig.Symbol("f", 2, term.Function))
	assert.NotSame(t, f, sig.Symbol("f", 1, term.Predicate))
}

func TestFreshAvoidsANameInUseAtAnyArity(t *testing.T) {
	var sig term.Signature
	sig.Symbol("sk1", 0, term.Function)
	sig.Symbol("sk2", 3, term.Predicate)
	assert.Equal(t, "sk3", sig.Fresh("sk", 0, term.Function).Name)
}

func TestSubstituteSharesGroundSubterms(t *testing.T) {
	var sig term.Signature
	f, a := sig.Symbol("f", 2, term.Function), term.New(sig.Symbol("a", 0, term.Function))
	ground := term.New(f, a, a)
	open := term.New(f, ground, term.Var(0))

	closed := open.Substitute(func(int) *term.Term { return a })

	assert.False(t, open.Ground())
	assert.True(t, closed.Ground())
	assert.Same(t, ground, closed.Args[0])
	assert.True(t, closed.Equal(term.New(f, term.New(f, a, a), a)))
	assert.False(t, closed.Equal(open))
}

func TestClausesPrintAsTPTP(t *testing.T) {
	var sig term.Signature
	equation := term.Literal{Atom: term.New(sig.Equality(), term.Var(0), term.Var(7))}
	p := term.Literal{Atom: term.New(sig.Symbol("p", 0, term.Predicate))}
	clause := &term.Clause{Literals: []term.Literal{equation, equation.Not(), p, p.Not()}}
	assert.Equal(t, "X = Y1 | X != Y1 | p | ~p", clause.String())
	assert.Equal(t, "$false", new(term.Clause).String())
}

func TestAnExponentialTermIsCutShortInPrint(t *testing.T) {
	var sig term.Signature
	huge := term.Var(0)
	for range 100 {
		huge = term.New(sig.Symbol("f", 2, term.Function), huge, huge)
	}
	text := huge.String()
	assert.Less(t, len(text), 5000)
	assert.Contains(t, text, "...")
	assert.Equal(t, strings.Count(text, "("), strings.Count(text, ")"))
}
