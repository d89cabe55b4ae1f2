package term

import (
	"strconv"
	"strings"
)

// maxPrinted is the length in bytes after which a printed term is truncated. A term that shares its subterms can
// be exponentially larger in print than in memory.
const maxPrinted = 4096

// String returns t in TPTP syntax. After 4096 bytes, the arguments that remain are shown as "...".
func (t *Term) String() string {
	var out strings.Builder
	t.print(&out)
	return out.String()
}

func (t *Term) print(out *strings.Builder) {
	if t.IsVar() {
		out.WriteString(varName(t.Index))
		return
	}
	out.WriteString(t.Symbol.Name)
	if len(t.Args) == 0 {
		return
	}
	separator := byte('(')
	for _, arg := range t.Args {
		out.WriteByte(separator)
		separator = ','
		if out.Len() > maxPrinted {
			out.WriteString("...")
			break
		}
		arg.print(out)
	}
	out.WriteByte(')')
}

func varName(index int) string {
	const letters = "XYZUVW"
	name := string(letters[index%len(letters)])
	if index >= len(letters) {
		name += strconv.Itoa(index / len(letters))
	}
	return name
}

// String returns l in TPTP syntax.
func (l Literal) String() string {
	switch isEquality := l.Atom.Symbol.IsEquality(); {
	case isEquality && l.Negated:
		return l.Atom.Args[0].String() + " != " + l.Atom.Args[1].String()
	case isEquality:
		return l.Atom.Args[0].String() + " = " + l.Atom.Args[1].String()
	case l.Negated:
		return "~" + l.Atom.String()
	default:
		return l.Atom.String()
	}
}

// String returns c in TPTP syntax.
func (c *Clause) String() string {
	if len(c.Literals) == 0 {
		return "$false"
	}
	literals := make([]string, len(c.Literals))
	for i, l := range c.Literals {
		literals[i] = l.String()
	}
	return strings.Join(literals, " | ")
}
