package term

import "github.com/tarai/tarai/examples/waterfall/lisp"

// A Cache builds terms, and returns a term that it has built before in place of a copy. A rewriter builds the same
// few terms again and again, so this saves most of its allocation.
//
// A Cache belongs to one goroutine at a time. A nil Cache remembers nothing.
type Cache struct{ terms [1 << cacheBits]*Term } // by hash; a new term evicts an old one

const cacheBits = 13

// Of returns a call of f, like [Function.Of].
func (c *Cache) Of(f *Function, args ...*Term) *Term {
	if c == nil {
		return f.Of(args...)
	}
	hash := hashOfCall(f, args)
	slot := &c.terms[hash>>(32-cacheBits)]
	if t := *slot; t == nil || t.hash != hash || t.Fn != f || !plainlyEqual(t.Args, args) {
		*slot = f.Of(args...)
	}
	return *slot
}

// Const returns a constant, like [Const].
func (c *Cache) Const(v lisp.Value) *Term {
	if c == nil {
		return Const(v)
	}
	slot := &c.terms[v.Hash()*0x9e3779b1>>(32-cacheBits)]
	if t := *slot; t == nil || t.Value != v || !t.IsConst() {
		*slot = Const(v)
	}
	return *slot
}

// plainlyEqual reports whether the arguments of two calls of a function are equal. It does not look inside large ones.
func plainlyEqual(ts, us []*Term) bool {
	const small = 32
	for i, t := range ts {
		if u := us[i]; t != u && (t.size > small || !t.Equal(u)) {
			return false
		}
	}
	return true
}

// Apply returns t with the replacements of s made. What does not change is not copied.
func (c *Cache) Apply(s Substitution, t *Term) *Term {
	if replacement := s.Lookup(t); replacement != nil {
		return replacement
	}
	if t.Fn == nil || len(s) == 0 {
		return t
	}
	args, changed := make([]*Term, 0, 8), false
	for _, arg := range t.Args {
		args = append(args, c.Apply(s, arg))
		changed = changed || args[len(args)-1] != arg
	}
	if !changed {
		return t
	}
	return c.Of(t.Fn, args...)
}

// Negate returns a term that is true exactly when t is false.
func (c *Cache) Negate(t *Term) *Term {
	switch {
	case t.Fn == Not:
		return t.Args[0]
	case t.IsConst():
		return Bool(t == Nil)
	}
	return c.Of(Not, t)
}
