package term

import (
	"slices"
	"strings"

	"github.com/tarai/tarai/examples/waterfall/lisp"
)

// String prints t as a book would write it, on one line.
func (t *Term) String() string {
	head, args := t.sugared()
	if t.Fn == nil {
		return head
	}
	parts := []string{head}
	for _, arg := range args {
		parts = append(parts, arg.String())
	}
	return "(" + strings.Join(parts, " ") + ")"
}

// Pretty formats t to start at the given column, and breaks long lines. A very large term is truncated.
func (t *Term) Pretty(column int) string {
	var b strings.Builder
	t.pretty(&b, column)
	return b.String()
}

func (t *Term) pretty(b *strings.Builder, column int) {
	const width, maxLength = 100, 20_000
	if b.Len() > maxLength {
		b.WriteString("...")
		return
	}
	if t.Size() < width {
		if line := t.String(); len(t.Args) == 0 || len(line) <= max(width-column, width/2) {
			b.WriteString(line)
			return
		}
	}
	head, args := t.sugared()
	b.WriteString("(" + head + " ")
	column += len(head) + 2
	for i := 0; i < len(args) && b.Len() <= maxLength; i++ {
		if i > 0 {
			b.WriteString("\n" + strings.Repeat(" ", column))
		}
		args[i].pretty(b, column)
	}
	b.WriteByte(')')
}

// sugared returns the head and arguments with which to print t. It restores macros such as and, or and list at
// the top of t.
func (t *Term) sugared() (head string, args []*Term) {
	if t.Fn == nil {
		head = t.Value.String()
		if t.IsConst() && TypeOf(t.Value)&(TypeCons|TypeOtherSymbol) != 0 && !t.Value.IsKeyword() {
			head = "'" + head
		}
		return head, nil
	}
	switch args = t.Args; {
	case isAnd(t):
		return "and", spine(t, 1, isAnd)
	case isOr(t):
		return "or", spine(t, 2, isOr)
	case t.Fn == If && args[2] == T && isAnd(args[1]) && args[1].Args[1] == T:
		return "implies", []*Term{args[0], args[1].Args[0]}
	case t.Fn == Not && args[0].Fn == Less:
		return "<=", []*Term{args[0].Args[1], args[0].Args[0]}
	case t.Fn == Plus || t.Fn == Times || t.Fn.Name == "binary-append":
		return strings.TrimPrefix(t.Fn.Name, "binary-"), spine(t, 1, func(u *Term) bool { return u.Fn == t.Fn })
	case t.Fn == Minus:
		return "-", args
	case t.Fn == Reciprocal:
		return "/", args
	case t.Fn == Cons:
		items := spine(t, 1, func(u *Term) bool { return u.Fn == Cons })
		if last := len(items) - 1; items[last] == Nil {
			return "list", items[:last]
		}
	case t.Fn == Car || t.Fn == Cdr:
		for head = "c"; (t.Fn == Car || t.Fn == Cdr) && len(head) < len("cxxxx"); t = t.Args[0] {
			head += t.Fn.Name[1:2]
		}
		return head + "r", []*Term{t}
	}
	return t.Fn.Name, args
}

func isAnd(t *Term) bool { return t.Fn == If && t.Args[2] == Nil }
func isOr(t *Term) bool  { return t.Fn == If && t.Args[0].Equal(t.Args[1]) }

// spine flattens a chain of calls that are nested at argument i. It returns the first argument of each call,
// followed by the term that ends the chain.
func spine(t *Term, i int, continues func(*Term) bool) (items []*Term) {
	for ; continues(t); t = t.Args[i] {
		items = append(items, t.Args[0])
	}
	return append(items, t)
}

// And returns the translation of (and ts...).
func And(ts ...*Term) *Term {
	return Nest(ts, T, func(a, b *Term) *Term { return If.Of(a, b, Nil) })
}

// Implies returns the translation of (implies p q).
func Implies(p, q *Term) *Term { return If.Of(p, If.Of(q, T, Nil), T) }

// Int returns a constant.
func Int(n int64) *Term { return Const(lisp.Int(n)) }

// Nest folds ts from the right with join. If ts has no terms, it returns empty.
func Nest(ts []*Term, empty *Term, join func(a, b *Term) *Term) *Term {
	if len(ts) == 0 {
		return empty
	}
	nested := ts[len(ts)-1]
	for _, t := range slices.Backward(ts[:len(ts)-1]) {
		nested = join(t, nested)
	}
	return nested
}

// Brief is like String, but abbreviates a term that is too large for one line.
func (t *Term) Brief() string {
	if t.Size() > 100 {
		return "(" + t.Fn.Name + " ...)"
	}
	return t.String()
}
