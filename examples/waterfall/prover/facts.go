package prover

import (
	"slices"

	"github.com/tarai/tarai/examples/waterfall/term"
)

// A fact is an assumption about the types of a term. The facts of an attempt are what ACL2 calls the type-alist.
type fact struct {
	term       *term.Term
	key        uint32 // see keyOf
	serial     uint32 // different for every fact of an attempt
	types      term.Types
	difference *polynomial // for a comparison, its left side minus its right; computed when linear arithmetic needs it
	replaced   *term.Term  // for a true equivalence, the side that the simplifier replaces with the other

	// These are Bloom filters for this fact and all before it, so that a search that would find nothing is seldom made.
	keys         [4]uint64
	replacedKeys uint64
}

// keyOf returns a hash of t that ignores the order of the arguments of an equality.
func keyOf(t *term.Term) uint32 {
	if t.Fn == term.Equal {
		return (t.Args[0].Hash() + t.Args[1].Hash()) * 0x9e3779b1
	}
	return t.Hash() * 0x9e3779b1
}

func bitOf(key uint32) uint64 { return 1 << (key >> 24 & 63) }

func (f *fact) says(truth bool) bool { return f.types.Within(typesOfTruth(truth)) }

func typesOfTruth(truth bool) term.Types {
	if truth {
		return term.TypeAny &^ term.TypeNil
	}
	return term.TypeNil
}

// assumedTypes returns the types that the latest fact about t gives it.
func (a *attempt) assumedTypes(t *term.Term) term.Types {
	key, last := keyOf(t), len(a.facts)-1
	if last < 0 || a.facts[last].keys[key>>30]&bitOf(key) == 0 {
		return term.TypeAny
	}
	for i := last; i >= 0; i-- {
		if f := &a.facts[i]; f.key == key && (f.term.Equal(t) || t.Fn == term.Equal && isSwapped(f.term, t)) {
			return f.types
		}
	}
	return term.TypeAny
}

func isSwapped(t, u *term.Term) bool {
	return t.Fn == u.Fn && t.Args[0].Equal(u.Args[1]) && t.Args[1].Equal(u.Args[0])
}

// typesOf returns the types that t may have, given the facts.
func (a *attempt) typesOf(t *term.Term) term.Types {
	if t.IsConst() {
		return term.TypeOf(t.Value)
	}
	a.spend(1 + len(a.facts)/64)
	if t.Fn == nil {
		return a.assumedTypes(t)
	} else if a.caches == nil {
		return a.typesOfCall(t)
	}
	known := &a.caches.types[t.Hash()%memoCount]
	serial, depth := a.lastSerial(len(a.facts)), uint8(len(a.typing))
	if known.serial != serial || known.depth > depth || known.term == nil || !known.term.Equal(t) {
		*known = knownTypes{t, serial, depth, a.typesOfCall(t)}
	}
	return known.types
}

func (a *attempt) typesOfCall(t *term.Term) term.Types {
	ts := a.assumedTypes(t)
	if ts == term.TypeNil || ts == term.TypeT {
		return ts
	}
	e := a.entryOf(t.Fn)
	switch t.Fn {
	case term.If:
		const large = 100
		if a.goal != nil && t.Size() > large { // assuming each test would take too long
			return ts & (a.typesOf(t.Args[1]) | a.typesOf(t.Args[2]))
		}
		var either term.Types
		a.eachBranch(t, func(branch *term.Term) { either |= a.typesOf(branch) })
		return ts & either
	case term.Equal:
		ts &= a.typesOfEqual(t.Args[0], t.Args[1])
	case term.Less:
		ts &= a.typesOfLess(t.Args[0], t.Args[1])
	default:
		ts &= t.Fn.TypesOf(t.Args, e.result(a.ctx, t.Fn), a.typesOf)
	}
	if e.recognizers != nil {
		whenTrue, whenFalse := a.recognized(e)
		if arg := a.typesOf(t.Args[0]); arg&whenTrue == 0 {
			ts &= term.TypeNil
		} else if arg&whenFalse == 0 {
			ts &^= term.TypeNil
		}
	}
	if e.relation != 0 {
		if ts &= term.TypeBoolean; t.Args[0].Equal(t.Args[1]) {
			ts &= term.TypeT
		}
	}
	if e.prescriptions != nil {
		return a.prescribed(e.prescriptions, t, ts)
	}
	return ts
}

func (a *attempt) typesOfEqual(x, y *term.Term) term.Types {
	if x.Equal(y) {
		return term.TypeT
	}
	switch xTypes, yTypes := a.typesOf(x), a.typesOf(y); {
	case xTypes&yTypes == 0 || x.IsConst() && y.IsConst():
		return term.TypeNil
	case xTypes == yTypes && onlyValue(xTypes) != nil:
		return term.TypeT
	}
	return term.TypeBoolean
}

// eachBranch calls fn on each reachable branch of the if t, with the test assumed true or false accordingly.
func (a *attempt) eachBranch(t *term.Term, fn func(branch *term.Term)) {
	for i, truth := range []bool{true, false} {
		mark := len(a.facts)
		if a.assume(t.Args[0], truth) {
			fn(t.Args[1+i])
		}
		a.facts = a.facts[:mark]
	}
}

func (a *attempt) truthOf(t *term.Term) (truth, known bool) {
	ts := a.typesOf(t)
	return ts&term.TypeNil == 0, ts&term.TypeNil == 0 || ts == term.TypeNil
}

// assume adds the facts that follow from t having the given truth value. It reports false if that contradicts
// the facts.
func (a *attempt) assume(t *term.Term, truth bool) bool {
	t, positive := t.Atom()
	truth = truth == positive
	ts := a.typesOf(t) & typesOfTruth(truth)
	if ts == 0 || t.IsConst() || a.assumedTypes(t) == ts {
		return ts != 0
	}
	// The fact is added even if types imply it, because a hypothesis with free variables may need to match it.
	n := len(a.facts)
	if !a.addTypes(t, ts) {
		return false
	}
	switch e := a.entryOf(t.Fn); {
	case t.Fn == nil:
	case t.Fn.Recognizes != 0 && truth:
		return a.restrict(t.Args[0], t.Fn.Recognizes)
	case t.Fn.Recognizes != 0:
		return a.restrict(t.Args[0], ^t.Fn.Recognizes)
	case e.recognizers != nil:
		allowed, whenFalse := a.recognized(e)
		if !truth {
			allowed = whenFalse
		}
		return a.restrict(t.Args[0], allowed)
	case t.Fn == term.Equal:
		a.orient(&a.facts[n])
		return a.assumeEqual(t.Args[0], t.Args[1], truth) && a.assumeEqual(t.Args[1], t.Args[0], truth)
	case e.relation != 0:
		a.orient(&a.facts[n])
		return a.restrict(a.terms.Of(t.Fn, t.Args[1], t.Args[0]), ts)
	case t.Fn == term.Less:
		return a.assumeLess(t.Args[0], t.Args[1], truth)
	case t.Fn == term.If:
		return a.assumeIf(t, truth)
	}
	return true
}

func (a *attempt) assumeIf(t *term.Term, truth bool) bool {
	switch test, yes, no := branches(a.terms, t, truth); term.Nil {
	case no:
		return a.assume(test, true) && a.assume(yes, true)
	case yes:
		return a.assume(test, false) && a.assume(no, true)
	}
	return true
}

// orient decides which side of an equivalence to replace, if f says that it is true. f is the last fact.
func (a *attempt) orient(f *fact) {
	if !f.says(true) || f.term.HasIf() {
		return
	}
	x, y := f.term.Args[0], f.term.Args[1]
	if a.spend(f.term.Size() / 8); x.IsConst() || !y.IsConst() && termOrder(x, y) < 0 {
		x, y = y, x
	}
	if !x.Equal(y) {
		f.replaced, f.replacedKeys = x, f.replacedKeys|bitOf(keyOf(x))
	}
}

// branches returns the test and the branches of the if t or, if positive is false, of its negation. The results
// preserve only whether t is nil.
func branches(terms *term.Cache, t *term.Term, positive bool) (test, yes, no *term.Term) {
	test, yes, no = t.Args[0], t.Args[1], t.Args[2]
	if yes.Equal(test) {
		yes = term.T
	}
	if !positive {
		return test, terms.Negate(yes), terms.Negate(no)
	}
	return test, yes, no
}

func (a *attempt) assumeEqual(x, y *term.Term, truth bool) bool {
	ts := a.typesOf(y)
	if truth {
		return a.restrict(x, ts)
	}
	return onlyValue(ts) == nil || a.restrict(x, ^ts)
}

var termOne = term.Int(1)

// onlyValue returns the value of the types ts if they have exactly one value, and otherwise nil.
func onlyValue(ts term.Types) *term.Term {
	switch ts {
	case term.TypeNil:
		return term.Nil
	case term.TypeT:
		return term.T
	case term.TypeZero:
		return term.Zero
	case term.TypeOne:
		return termOne
	}
	return nil
}

// restrict adds the fact that t has one of the given types. It reports false if that contradicts the facts.
func (a *attempt) restrict(t *term.Term, types term.Types) bool {
	if term.TypeAny.Within(types) {
		return true
	}
	before := a.typesOf(t)
	ts := before & types
	if ts == 0 || ts == before {
		return ts != 0
	}
	return a.addTypes(t, ts)
}

func (a *attempt) addTypes(t *term.Term, ts term.Types) bool {
	a.serial++
	f := fact{term: t, key: keyOf(t), serial: a.serial, types: ts}
	if n := len(a.facts); n > 0 {
		f.keys, f.replacedKeys = a.facts[n-1].keys, a.facts[n-1].replacedKeys
	}
	f.keys[f.key>>30] |= bitOf(f.key)
	a.facts = append(a.facts, f)
	if t.Fn == term.Times && t.Args[0].IsConst() {
		return a.restrict(t.Args[1], typesOfFactor(t.Args[0].Value, ts))
	} else if t.Fn != term.Car && t.Fn != term.Cdr {
		return true
	}
	whole := term.TypeCons
	if t.Fn == term.Cdr {
		whole = ts.Consed()
	}
	if ts&term.TypeNil != 0 {
		whole |= ^term.TypeCons
	}
	return a.restrict(t.Args[0], whole)
}

// simplifyByFacts returns the simplest term that the facts show to be equal to t or, if truthOnly is true, to be nil
// exactly when t is.
func (a *attempt) simplifyByFacts(t *term.Term, truthOnly bool) *term.Term {
	return a.simplestUnder(t, a.underIffIf(truthOnly))
}

// simplestUnder returns the simplest term that the facts show to be equivalent to t.
func (a *attempt) simplestUnder(t *term.Term, under relations) *term.Term {
	ts := a.typesOf(t)
	if under.allows(iffRelation) && ts&term.TypeNil == 0 {
		return term.T
	} else if t.IsConst() {
		return t
	} else if value := onlyValue(ts); value != nil {
		return value
	}
	for i, bit := len(a.facts)-1, bitOf(keyOf(t)); i >= 0 && a.facts[i].replacedKeys&bit != 0; i-- {
		if f := &a.facts[i]; f.replaced != nil && f.replaced.Equal(t) && under.allows(a.entryOf(f.term.Fn).relation) {
			return a.simplestUnder(f.term.Args[1-slices.Index(f.term.Args, f.replaced)], under)
		}
	}
	return t
}
