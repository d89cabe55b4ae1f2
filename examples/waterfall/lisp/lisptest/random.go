// Package lisptest makes random values of every kind, for tests.
package lisptest

import (
	"math/rand/v2"

	"github.com/tarai/tarai/examples/waterfall/lisp"
)

// Arguments returns n values. They are often of one kind, or the same, as the hypotheses of a claim tend to require.
func Arguments(rng *rand.Rand, n int) []lisp.Value {
	args, kind := make([]lisp.Value, n), rng.IntN(kinds)
	for i := range args {
		switch choice := rng.IntN(8); {
		case choice == 0 && i > 0:
			args[i] = args[rng.IntN(i)]
		case choice < 5:
			args[i] = ofKind(rng, kind, 2)
		default:
			args[i] = Value(rng)
		}
	}
	return args
}

// Value returns a small value.
func Value(rng *rand.Rand) lisp.Value { return ofKind(rng, rng.IntN(kinds), 2) }

const atomKinds, kinds = 8, 13

func ofKind(rng *rand.Rand, kind, depth int) lisp.Value {
	if depth == 0 || kind < atomKinds {
		return atom(rng, kind%atomKinds)
	}
	list, elementKind := lisp.Nil, rng.IntN(kinds)
	if kind == atomKinds {
		list = atom(rng, rng.IntN(atomKinds))
	}
	for range rng.IntN(4) {
		if kind == atomKinds+1 {
			elementKind = rng.IntN(kinds)
		}
		list = lisp.Cons(ofKind(rng, elementKind, depth-1), list)
	}
	return list
}

var (
	texts = []string{
		"", "a", "A", "ab", "Ab", "b|\"", "CAR", "1", "ACL2", "KEYWORD", "COMMON-LISP", "ACL2-USER", "\xe9",
	}
	symbols = []string{
		"nil", "nil", "t", "a", "b", ":a", ":nil", "|a|", "||", "list", "string", "quote", "car", "acl2-pc::a", "*a*",
	}
)

func atom(rng *rand.Rand, kind int) lisp.Value {
	small := func() lisp.Value { return lisp.Int(rng.Int64N(9) - 3) }
	switch kind {
	case 0:
		return small()
	case 1:
		return lisp.Int(rng.Int64N(400) - 100)
	case 2:
		return lisp.Divide(small(), small())
	case 3:
		return lisp.Complex(lisp.Divide(small(), small()), small())
	case 4:
		return lisp.Char([]byte{'a', 'A', '0', byte(rng.IntN(128)), byte(rng.IntN(256))}[rng.IntN(5)])
	case 5:
		return lisp.Str(texts[rng.IntN(len(texts))])
	}
	return lisp.Symbol(symbols[rng.IntN(len(symbols))])
}
