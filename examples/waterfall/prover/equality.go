package prover

import "github.com/tarai/tarai/examples/waterfall/term"

// rewriteEqual simplifies a call of equal by the built-in rules for equality.
func (a *attempt) rewriteEqual(t *term.Term) *term.Term {
	x, y := t.Args[0], t.Args[1]
	xTypes, yTypes := a.typesOf(x), a.typesOf(y)
	switch {
	case x.Equal(y):
		return term.T
	case xTypes&yTypes == 0:
		return term.Nil
	case xTypes.Within(term.TypeNumber) || yTypes.Within(term.TypeNumber):
		return a.rewriteEqualNumbers(t, xTypes, yTypes)
	}
	for range 2 {
		switch {
		case y == term.Nil:
			return a.rewriteOf(term.Not, x)
		case y == term.T && xTypes.Within(term.TypeBoolean):
			return x
		case x.Fn == term.Equal:
			return a.makeIf(x, a.rewriteOf(term.Equal, y, term.T), a.rewriteOf(term.Not, y), false)
		case x.Fn == term.Cons:
			if result := a.rewriteEqualCons(x, y); result != nil {
				return result
			}
			return t
		}
		x, y, xTypes = y, x, yTypes
	}
	return t
}

// rewriteEqualCons simplifies (equal x y), where x is a call of cons, by comparing the cars and the cdrs. It
// returns nil if that does not help.
func (a *attempt) rewriteEqualCons(x, y *term.Term) *term.Term {
	if isPartOf(y, x) {
		return term.Nil
	}
	car := a.rewriteOf(term.Car, y)
	cars := a.rewriteOf(term.Equal, x.Args[0], car)
	if cars == term.Nil {
		return term.Nil
	}
	cdr := a.rewriteOf(term.Cdr, y)
	both := a.makeIf(cars, a.rewriteOf(term.Equal, x.Args[1], cdr), term.Nil, false)
	// Unless both parts of y are known, two undecided comparisons are no simpler than the original one.
	if _, _, explicit := y.Halves(); explicit || both == term.Nil {
		return both
	} else if both == term.T || max(car.Size(), cdr.Size()) < y.Size() {
		return a.makeIf(a.rewriteOf(term.Consp, y), both, term.Nil, false)
	}
	return nil
}

func isPartOf(part, whole *term.Term) bool {
	return whole.Equal(part) ||
		whole.Fn == term.Cons && (isPartOf(part, whole.Args[0]) || isPartOf(part, whole.Args[1]))
}
