package tptp

import (
	"strings"

	"github.com/tarai/tarai/examples/logic/term"
)

var operatorText = map[Op]string{Not: "~", And: " & ", Or: " | ", Iff: " <=> ", ForAll: "!", Exists: "?"}

// String returns f in fof syntax, with its variables named by their indexes.
func (f *Formula) String() string {
	var out strings.Builder
	f.print(&out)
	return out.String()
}

func (f *Formula) print(out *strings.Builder) {
	switch {
	case f.Op == Atom:
		out.WriteString(term.Literal{Atom: f.Atom}.String())
	case f.Op == And && len(f.Operands) == 0:
		out.WriteString("$true")
	case f.Op == Or && len(f.Operands) == 0:
		out.WriteString("$false")
	case len(f.Operands) == 1:
		out.WriteString(f.prefix())
		f.Operands[0].print(out)
	default:
		separator := "("
		for _, operand := range f.Operands {
			out.WriteString(separator)
			separator = operatorText[f.Op]
			operand.print(out)
		}
		out.WriteString(")")
	}
}

// prefix returns what stands before the only operand of f.
func (f *Formula) prefix() string {
	if f.Op == Not {
		return operatorText[Not]
	}
	if len(f.Vars) == 0 {
		return ""
	}
	names := make([]string, len(f.Vars))
	for i, v := range f.Vars {
		names[i] = term.Var(v).String()
	}
	return operatorText[f.Op] + "[" + strings.Join(names, ",") + "]: "
}
