package logictest

import (
	"slices"

	"github.com/tarai/tarai/examples/logic/term"
	"github.com/tarai/tarai/examples/logic/tptp"
)

// HasModel reports whether the closed formula f has a model with size individuals, in which "=" is identity. It
// takes exponential time.
func HasModel(f *tptp.Formula, size int) bool {
	w := world{size: size, tables: map[cell]int{}, vars: map[int]int{}}
	return w.search(f)
}

// Conjunction returns the formula that asserts all the clauses.
func Conjunction(clauses []*term.Clause) *tptp.Formula {
	all := tptp.Combine(tptp.And)
	for _, clause := range clauses {
		body := tptp.Combine(tptp.Or)
		for _, l := range clause.Literals {
			literal := &tptp.Formula{Atom: l.Atom}
			if l.Negated {
				literal = tptp.Combine(tptp.Not, literal)
			}
			body.Operands = append(body.Operands, literal)
		}
		closed := tptp.Combine(tptp.ForAll, body)
		for v := range clause.Vars {
			closed.Vars = append(closed.Vars, v)
		}
		all.Operands = append(all.Operands, closed)
	}
	return all
}

// A world is a partial interpretation. The search fills in the tables of its symbols as it needs them.
type world struct {
	size   int
	tables map[cell]int
	vars   map[int]int
	wanted cell // an empty cell that the last unknown result depends on
}

// A cell is one entry in the table of a symbol.
type cell struct {
	symbol *term.Symbol
	args   int // the arguments, encoded as the digits of one number
}

// The truth values of formulas. The value of a term is unknown or an individual, numbered from zero.
const (
	unknown = -1
	no      = 0
	yes     = 1
)

// search reports whether the tables can be completed so that f is true.
func (w *world) search(f *tptp.Formula) bool {
	if value := w.truth(f); value != unknown {
		return value == yes
	}
	wanted, choices := w.wanted, w.size
	if wanted.symbol.Kind == term.Predicate {
		choices = 2
	}
	defer delete(w.tables, wanted)
	for choice := range choices {
		if w.tables[wanted] = choice; w.search(f) {
			return true
		}
	}
	return false
}

func (w *world) truth(f *tptp.Formula) int {
	switch f.Op {
	case tptp.Atom:
		return w.value(f.Atom)
	case tptp.Not:
		return same(w.truth(f.Operands[0]), no)
	case tptp.Iff:
		return same(w.truth(f.Operands[0]), w.truth(f.Operands[1]))
	case tptp.And, tptp.Or:
		return w.fold(f.Op == tptp.Or, len(f.Operands), func(i int) int { return w.truth(f.Operands[i]) })
	default:
		return w.quantify(f, f.Vars)
	}
}

func (w *world) quantify(f *tptp.Formula, vars []int) int {
	if len(vars) == 0 {
		return w.truth(f.Operands[0])
	}
	return w.fold(f.Op == tptp.Exists, w.size, func(individual int) int {
		w.vars[vars[0]] = individual
		return w.quantify(f, vars[1:])
	})
}

// fold returns the disjunction or conjunction of n values.
func (w *world) fold(disjunction bool, n int, value func(i int) int) int {
	result, decisive := yes, no
	if disjunction {
		result, decisive = no, yes
	}
	wanted := w.wanted
	for i := range n {
		switch v := value(i); {
		case v == decisive:
			return decisive
		case v == unknown && result != unknown:
			result, wanted = unknown, w.wanted
		}
	}
	w.wanted = wanted
	return result
}

func (w *world) value(t *term.Term) int {
	if t.IsVar() {
		return w.vars[t.Index]
	}
	at := cell{symbol: t.Symbol}
	args := make([]int, len(t.Args))
	for i, arg := range t.Args {
		args[i] = w.value(arg)
		at.args = at.args*w.size + args[i]
	}
	if t.Symbol.IsEquality() {
		return same(args[0], args[1])
	}
	if slices.Contains(args, unknown) {
		return unknown
	}
	if value, ok := w.tables[at]; ok {
		return value
	}
	w.wanted = at
	return unknown
}

func same(a, b int) int {
	switch {
	case a == unknown || b == unknown:
		return unknown
	case a == b:
		return yes
	default:
		return no
	}
}
