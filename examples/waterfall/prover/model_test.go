package prover_test

import (
	"cmp"
	"fmt"
	"math/big"
	"math/rand/v2"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// This is a second evaluator, which shares no code with the prover's. Each of its values is a number, a symbol, a
// text, a character or a *pair.
type (
	number    struct{ re, im *big.Rat }
	symbol    string
	text      string
	character byte
	pair      struct{ car, cdr any }
)

const null = symbol("nil")

var zero = new(big.Rat)

func (p *pair) String() string { return fmt.Sprintf("(%v . %v)", p.car, p.cdr) }

func (n number) String() string { return fmt.Sprintf("#c(%s %s)", n.re.RatString(), n.im.RatString()) }

func rational(r *big.Rat) number { return number{r, zero} }

func fraction(n, d int) number { return rational(big.NewRat(int64(n), int64(d))) }

func integer(n *big.Int) number { return rational(new(big.Rat).SetInt(n)) }

func truth(b bool) any {
	if b {
		return symbol("t")
	}
	return null
}

func asNumber(v any) number {
	if n, ok := v.(number); ok {
		return n
	}
	return rational(zero)
}

func isRational(v any) bool { return is[number](v) && asNumber(v).im.Sign() == 0 }

func asRational(v any) *big.Rat {
	if isRational(v) {
		return asNumber(v).re
	}
	return zero
}

func sum(x, y *big.Rat) *big.Rat { return new(big.Rat).Add(x, y) }

func product(x, y *big.Rat) *big.Rat { return new(big.Rat).Mul(x, y) }

func negative(x *big.Rat) *big.Rat { return new(big.Rat).Neg(x) }

func (n number) times(m number) number {
	re := sum(product(n.re, m.re), negative(product(n.im, m.im)))
	return number{re, sum(product(n.re, m.im), product(n.im, m.re))}
}

func (n number) inverse() number {
	norm := sum(product(n.re, n.re), product(n.im, n.im))
	if norm.Sign() == 0 {
		return n
	}
	return number{n.re, negative(n.im)}.times(rational(norm.Inv(norm)))
}

func (n number) compare(m number) int { return cmp.Or(n.re.Cmp(m.re), n.im.Cmp(m.im)) }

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
	case is[number](x) && is[number](y):
		return asNumber(x).compare(asNumber(y)) == 0
	}
	return x == y
}

// primitives has the primitives that do not concern packages.
var primitives = map[string]func(x, y any) any{
	"equal":             func(x, y any) any { return truth(same(x, y)) },
	"cons":              func(x, y any) any { return &pair{x, y} },
	"car":               func(x, _ any) any { return halves(x).car },
	"cdr":               func(x, _ any) any { return halves(x).cdr },
	"not":               func(x, _ any) any { return truth(x == null) },
	"consp":             func(x, _ any) any { return truth(is[*pair](x)) },
	"symbolp":           func(x, _ any) any { return truth(is[symbol](x)) },
	"stringp":           func(x, _ any) any { return truth(is[text](x)) },
	"characterp":        func(x, _ any) any { return truth(is[character](x)) },
	"acl2-numberp":      func(x, _ any) any { return truth(is[number](x)) },
	"rationalp":         func(x, _ any) any { return truth(isRational(x)) },
	"complex-rationalp": func(x, _ any) any { return truth(is[number](x) && !isRational(x)) },
	"integerp":          func(x, _ any) any { return truth(isRational(x) && asRational(x).IsInt()) },
	"binary-+": func(x, y any) any {
		return number{sum(asNumber(x).re, asNumber(y).re), sum(asNumber(x).im, asNumber(y).im)}
	},
	"binary-*":    func(x, y any) any { return asNumber(x).times(asNumber(y)) },
	"unary--":     func(x, _ any) any { return asNumber(x).times(fraction(-1, 1)) },
	"unary-/":     func(x, _ any) any { return asNumber(x).inverse() },
	"<":           func(x, y any) any { return truth(asNumber(x).compare(asNumber(y)) < 0) },
	"numerator":   func(x, _ any) any { return integer(asRational(x).Num()) },
	"denominator": func(x, _ any) any { return integer(asRational(x).Denom()) },
	"complex":     func(x, y any) any { return number{asRational(x), asRational(y)} },
	"realpart":    func(x, _ any) any { return rational(asNumber(x).re) },
	"imagpart":    func(x, _ any) any { return rational(asNumber(x).im) },
	"floor": func(x, y any) any {
		q := asRational(asNumber(x).times(asNumber(y).inverse()))
		return integer(new(big.Int).Div(q.Num(), q.Denom()))
	},
	"char-code": func(x, _ any) any {
		c, _ := x.(character)
		return fraction(int(c), 1)
	},
	"code-char": func(x, _ any) any {
		if n := asRational(x); n.IsInt() && n.Sign() > 0 && n.Num().BitLen() <= 8 {
			return character(n.Num().Int64())
		}
		return character(0)
	},
	"coerce": func(x, kind any) any {
		if s, _ := x.(text); kind == symbol("list") {
			list := any(null)
			for i := range len(s) {
				list = &pair{character(s[len(s)-1-i]), list}
			}
			return list
		}
		var chars []byte
		for ; is[*pair](x); x = halves(x).cdr {
			c, _ := halves(x).car.(character)
			chars = append(chars, byte(c))
		}
		return text(chars)
	},
}

func convert(v lisp.Value) any {
	part := func(v lisp.Value) *big.Rat { return new(big.Rat).SetFrac(v.Numerator().Big(), v.Denominator().Big()) }
	switch {
	case v.IsCons():
		return &pair{convert(v.Car()), convert(v.Cdr())}
	case v.IsNumber():
		return number{part(v.RealPart()), part(v.ImagPart())}
	case v.IsString():
		return text(v.Text())
	case v.IsCharacter():
		return character(v.Code())
	}
	return symbol(v.String())
}

// A model evaluates terms, and uses one unit of fuel for each step. Once the fuel is negative, its results
// mean nothing.
type model struct{ fuel int }

// eval returns the value of t, where each of vars has the corresponding value.
func (m *model) eval(t *term.Term, vars []*term.Term, values []any) any {
	switch m.fuel--; {
	case m.fuel < 0:
		return null
	case t.IsVar():
		for i, v := range vars {
			if v.Equal(t) {
				return values[i]
			}
		}
		panic("unbound variable " + t.String())
	case t.IsConst():
		return convert(t.Value)
	case t.Fn == term.If && m.eval(t.Args[0], vars, values) != null:
		return m.eval(t.Args[1], vars, values)
	case t.Fn == term.If:
		return m.eval(t.Args[2], vars, values)
	}
	args := make([]any, len(t.Args))
	for i, arg := range t.Args {
		args[i] = m.eval(arg, vars, values)
	}
	if t.Fn.Body == nil {
		return primitives[t.Fn.Name](args[0], args[len(args)-1])
	}
	return m.eval(t.Fn.Body, t.Fn.Formals, args)
}

var someAtoms = []any{
	null, null, null, symbol("t"), symbol("a"), text("ab"), text(""), character('a'), character(0), character(255),
	fraction(1, 2), fraction(-3, 2), fraction(5, 3), fraction(-1, 3),
	number{zero, big.NewRat(1, 1)}, number{big.NewRat(1, 1), big.NewRat(-1, 1)}, number{zero, big.NewRat(-1, 2)},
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
	case n < 6:
		return fraction(rng.IntN(7)-2, 1)
	}
	return someAtoms[rng.IntN(len(someAtoms))]
}

// refute returns values that make t nil, if it finds any, and whether an evaluation did not end.
func refute(t *term.Term, trials int) (counterexample string, endless bool) {
	rng := rand.New(rand.NewPCG(5, 6))
	vars := term.Vars(t)
	for trial := range trials {
		values := make([]any, len(vars))
		for i := range values {
			values[i] = randomValue(rng, trial%2*2) // every other trial has only atoms
		}
		m := model{fuel: 200_000}
		if v := m.eval(t, vars, values); m.fuel < 0 {
			return "", true
		} else if v == null {
			return fmt.Sprint(vars, " = ", values), false
		}
	}
	return "", false
}
