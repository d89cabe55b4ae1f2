package prover

import (
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/tarai/tarai/examples/waterfall/lisp"
)

// commonValues has the first values of the first trials, for conjectures that have no constants of their own. Making
// values costs about as much as evaluating a small goal.
var commonValues = sync.OnceValue(func() [][]lisp.Value {
	g, values := newGenerator(0, nil), make([][]lisp.Value, commonTrials)
	for trial := range values {
		values[trial] = slices.Clone(g.fresh(trial, commonVariables))
	}
	for i, plainest := range []lisp.Value{lisp.Int(0), lisp.Nil} {
		values[i] = slices.Repeat([]lisp.Value{plainest}, commonVariables)
	}
	return values
})

const commonTrials, commonVariables = 100, 12

// A generator makes the random values of a trial.
type generator struct {
	*rand.Rand
	constants    []lisp.Value // the constants in the conjecture
	values       []lisp.Value // the values of this trial so far
	size, kinds  int
	favouredKind int // the kind of value that this trial favours
}

// The first trials use only integers, symbols and conses, which make the clearest counterexamples.
const plainKinds, allKinds = 5, 6

var (
	someSymbols = []lisp.Value{lisp.Nil, lisp.T, lisp.Symbol("a"), lisp.Symbol("b")}
	otherAtoms  = []lisp.Value{
		lisp.Divide(one, lisp.Int(2)), lisp.Divide(lisp.Int(-4), lisp.Int(3)), lisp.Complex(lisp.Int(0), one),
		lisp.Complex(one, minusOne), lisp.Str(""), lisp.Str("ab"), lisp.Char('a'), lisp.Char('b'),
	}
)

func newGenerator(seed int, constants []lisp.Value) *generator {
	return &generator{Rand: rand.New(rand.NewPCG(uint64(seed)+1, 1)), constants: constants}
}

// trial returns n values for the trial with the given number. Earlier trials have smaller values.
func (g *generator) trial(number, n int) []lisp.Value {
	if number < commonTrials && n <= commonVariables && (g.constants == nil || number%2 == 1) {
		return commonValues()[number][:n]
	}
	return g.fresh(number, n)
}

func (g *generator) fresh(number, n int) []lisp.Value {
	const trialsPerSize = 15
	g.values, g.size = g.values[:0], 1+min(number/trialsPerSize, 5)
	g.kinds = min(plainKinds+number/trialsPerSize, allKinds)
	g.favouredKind = g.IntN(g.kinds)
	for range n {
		g.values = append(g.values, g.value())
	}
	return g.values
}

func (g *generator) value() lisp.Value {
	kind := g.favouredKind
	if g.IntN(2) == 0 {
		kind = g.IntN(g.kinds)
	}
	switch {
	case kind == 0:
		return lisp.Int(int64(g.IntN(3*g.size) - g.size/2))
	case kind == 1:
		return g.atom()
	case kind == 2 && len(g.values) > 0: // hypotheses often require similar values
		return g.vary(g.values[g.IntN(len(g.values))])
	case kind == 3:
		return g.tree(g.size)
	}
	if kind == 5 && g.IntN(2) == 0 {
		return otherAtoms[g.IntN(len(otherAtoms))]
	}
	list, elements := lisp.Nil, g.IntN(3)
	for range g.IntN(g.size + 1) {
		element := lisp.Int(int64(g.IntN(g.size + 1)))
		if kind == 5 {
			element = g.element(elements)
		}
		list = lisp.Cons(element, list)
	}
	return list
}

// element returns an element for a list of symbols, of characters or of pairs.
func (g *generator) element(kind int) lisp.Value {
	switch kind {
	case 0:
		return someSymbols[g.IntN(len(someSymbols))]
	case 1:
		return lisp.Char(byte('a' + g.IntN(3)))
	}
	return lisp.Cons(g.atom(), g.atom())
}

func (g *generator) atom() lisp.Value {
	switch n := g.IntN(3); {
	case n == 0 && len(g.constants) > 0:
		c := g.constants[g.IntN(len(g.constants))]
		if c.IsInteger() {
			return lisp.Add(c, lisp.Int(int64(g.IntN(3)-1)))
		}
		return c
	case n == 1:
		return lisp.Int(int64(g.IntN(4) - 1))
	}
	return someSymbols[g.IntN(len(someSymbols))]
}

func (g *generator) tree(size int) lisp.Value {
	if size == 0 || g.IntN(4) == 0 {
		return g.atom()
	}
	left := g.IntN(size)
	return lisp.Cons(g.tree(left), g.tree(size-1-left))
}

// vary returns v, a part of it, or a list that differs from it a little.
func (g *generator) vary(v lisp.Value) lisp.Value {
	switch n := g.IntN(6); {
	case n == 0:
		return v.Car()
	case n == 1:
		return v.Cdr()
	case n == 2:
		return lisp.Cons(g.atom(), v)
	case n == 3 && v.Cdr().IsCons():
		return lisp.Cons(v.Cdr().Car(), lisp.Cons(v.Car(), v.Cdr().Cdr()))
	}
	return v
}

// isCommon reports whether v is among the atoms that all trials use.
func isCommon(v lisp.Value) bool {
	n, isSmall := v.Small()
	return v == lisp.Nil || v == lisp.T || isSmall && -1 <= n && n <= 1
}
