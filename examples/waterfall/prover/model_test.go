package prover_test

import (
	"fmt"
	"math/big"
	"math/rand/v2"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// This is a second evaluator, which shares no code with the prover's. Its values include the
// fractions and strings of ACL2: each is a *big.Rat, a symbol, a text or a *pair.
type (
	symbol string
	text   string
	pair   struct{ car, cdr any }
)

const null = symbol("nil")

func (p *pair) String() string { return fmt.Sprintf("(%v . %v)", p.car, p.cdr) }

func truth(b bool) any {
	if b {
		return symbol("t")
	}
	return null
}

func number(v any) *big.Rat {
	if n, ok := v.(*big.Rat); ok {
		return n
	}
	return new(big.Rat)
}

func halves(v any) pair {
	if p, ok := v.(*pair); ok {
		return *p
	}
	return pair{null, null}
}

func is[T any](v any) bool {
	_, ok := v.(T)
	return ok
}

func same(x, y any) bool {
	switch {
	case is[*pair](x) && is[*pair](y):
		return same(halves(x).car, halves(y).car) && same(halves(x).cdr, halves(y).cdr)
	case is[*big.Rat](x) && is[*big.Rat](y):
		return number(x).Cmp(number(y)) == 0
	}
	return x == y
}

var primitives = map[string]func(x, y any) any{
	"equal":        func(x, y any) any { return truth(same(x, y)) },
	"cons":         func(x, y any) any { return &pair{x, y} },
	"car":          func(x, _ any) any { return halves(x).car },
	"cdr":          func(x, _ any) any { return halves(x).cdr },
	"not":          func(x, _ any) any { return truth(x == null) },
	"consp":        func(x, _ any) any { return truth(is[*pair](x)) },
	"symbolp":      func(x, _ any) any { return truth(is[symbol](x)) },
	"stringp":      func(x, _ any) any { return truth(is[text](x)) },
	"acl2-numberp": func(x, _ any) any { return truth(is[*big.Rat](x)) },
	"integerp":     func(x, _ any) any { return truth(is[*big.Rat](x) && number(x).IsInt()) },
	"binary-+":     func(x, y any) any { return new(big.Rat).Add(number(x), number(y)) },
	"binary-*":     func(x, y any) any { return new(big.Rat).Mul(number(x), number(y)) },
	"unary--":      func(x, _ any) any { return new(big.Rat).Neg(number(x)) },
	"<":            func(x, y any) any { return truth(number(x).Cmp(number(y)) < 0) },
	"floor": func(x, y any) any {
		if number(y).Sign() == 0 {
			return new(big.Rat)
		}
		q := new(big.Rat).Quo(number(x), number(y))
		return new(big.Rat).SetInt(new(big.Int).Div(q.Num(), q.Denom()))
	},
	"rationalp":         func(x, _ any) any { return truth(is[*big.Rat](x)) },
	"complex-rationalp": func(any, any) any { return null },
	"numerator":         func(x, _ any) any { return new(big.Rat).SetInt(number(x).Num()) },
	"denominator":       func(x, _ any) any { return new(big.Rat).SetInt(number(x).Denom()) },
	"coerce": func(x, kind any) any { // a character is a byte
		if s, _ := x.(text); kind == symbol("list") {
			list := any(null)
			for i := range len(s) {
				list = &pair{s[len(s)-1-i], list}
			}
			return list
		}
		var chars []byte
		for ; is[*pair](x); x = halves(x).cdr {
			c, _ := halves(x).car.(byte)
			chars = append(chars, c)
		}
		return text(chars)
	},
}

func convert(v lisp.Value) any {
	if v.IsCons() {
		return &pair{convert(v.Car()), convert(v.Cdr())}
	}
	if n, ok := new(big.Rat).SetString(v.String()); ok && v.IsInteger() {
		return n
	}
	return symbol(v.String())
}

// A model evaluates terms, and uses one unit of fuel for each step. Once the fuel is negative, its results
// mean nothing.
type model struct{ fuel int }

func (m *model) eval(t *term.Term, env map[lisp.Value]any) any {
	switch m.fuel--; {
	case m.fuel < 0:
		return null
	case t.IsVar():
		return env[t.Value]
	case t.IsConst():
		return convert(t.Value)
	case t.Fn == term.If && m.eval(t.Args[0], env) != null:
		return m.eval(t.Args[1], env)
	case t.Fn == term.If:
		return m.eval(t.Args[2], env)
	}
	inner := map[lisp.Value]any{}
	var last any
	for i, arg := range t.Args {
		last = m.eval(arg, env)
		inner[t.Fn.Formals[i].Value] = last
	}
	if t.Fn.Body == nil {
		return primitives[t.Fn.Name](inner[t.Fn.Formals[0].Value], last)
	}
	return m.eval(t.Fn.Body, inner)
}

func randomValue(rng *rand.Rand, depth int) any {
	switch n := rng.IntN(10); {
	case n < 4 && depth > 0:
		list := any(null)
		if n == 0 {
			list = randomValue(rng, 0)
		}
		for range 1 + rng.IntN(3) {
			list = &pair{randomValue(rng, depth-1-rng.IntN(2)), list}
		}
		return list
	case n < 7:
		return big.NewRat(int64(rng.IntN(7)-2), 1)
	}
	return []any{null, null, symbol("t"), symbol("a"), text("ab"), big.NewRat(1, 2), big.NewRat(-3, 2)}[rng.IntN(7)]
}

// refute returns values that make t nil, if it finds any, and whether an evaluation did not end.
func refute(t *term.Term, trials int) (values map[lisp.Value]any, endless bool) {
	rng := rand.New(rand.NewPCG(5, 6))
	for range trials {
		values = map[lisp.Value]any{}
		for _, v := range term.Vars(t) {
			values[v.Value] = randomValue(rng, 2)
		}
		m := model{fuel: 200_000}
		if v := m.eval(t, values); m.fuel < 0 {
			return nil, true
		} else if v == null {
			return values, false
		}
	}
	return nil, false
}
