package sld

import (
	"encoding/binary"

	"github.com/tarai/tarai/examples/logic/term"
	"github.com/tarai/tarai/examples/logic/unify"
)

// maxSymbols bounds the size of a code, and with it the time and the stack that one resolution takes.
const maxSymbols = 100_000

// A code is a clause written flat: its goals, then its head, each in prefix order. A symbol is the varint of twice its
// ID, and a variable that of twice its number plus one.
//
// Variables are numbered as they first appear. So clauses that differ only in the names of variables have one code,
// and the code of the first goal alone is a prefix of it. A code takes about a byte a symbol, and holds no pointers for
// the garbage collector to follow.
type code string

// A cut is a set of limits that have made the search drop a branch.
type cut uint32

const (
	tooDeep cut = 1 << iota
	tooLarge
)

// An encoder writes codes, with the bindings applied.
type encoder struct {
	bindings *unify.Bindings
	maxDepth int
	bytes    []byte
	symbols  int
	numbers  map[int]int // of the unbound variables that have been written
}

// encode returns the code of the atoms and the length of the part that is the first, or else the limit that they pass.
func (e *encoder) encode(atoms []unify.Ref) (c code, first int, passed cut) {
	e.bytes, e.symbols = e.bytes[:0], 0
	clear(e.numbers)
	for i, atom := range atoms {
		if passed := e.write(atom, 0); passed != 0 {
			return "", 0, passed
		}
		if i == 0 {
			first = len(e.bytes)
		}
	}
	return code(e.bytes), first, 0
}

func (e *encoder) write(r unify.Ref, depth int) cut {
	if depth > e.maxDepth {
		return tooDeep
	}
	r = e.bindings.Walk(r)
	if e.symbols++; e.symbols > maxSymbols || e.bindings.Exhausted() {
		return tooLarge
	}
	if r.Term.IsVar() {
		variable := r.Base + r.Term.Index
		number, known := e.numbers[variable]
		if !known {
			number = len(e.numbers)
			e.numbers[variable] = number
		}
		e.bytes = binary.AppendUvarint(e.bytes, uint64(2*number+1))
		return 0
	}
	e.bytes = binary.AppendUvarint(e.bytes, uint64(2*r.Term.Symbol.ID))
	for i := range r.Term.Args {
		if passed := e.write(r.Arg(i), depth+1); passed != 0 {
			return passed
		}
	}
	return 0
}

// A decoder reads codes back.
type decoder struct {
	program   *Program
	variables []*term.Term // by number, made once
	rest      []byte       // of the code being read
	vars      int          // met in it so far
}

func (d *decoder) decode(c code) clause {
	d.rest, d.vars = []byte(c), 0
	var goals []*term.Term
	atom := d.read()
	for len(d.rest) > 0 {
		goals, atom = append(goals, atom), d.read()
	}
	return clause{head: atom, goals: goals, vars: d.vars}
}

func (d *decoder) read() *term.Term {
	value, width := binary.Uvarint(d.rest)
	d.rest = d.rest[width:]
	n := int(value / 2)
	if value%2 == 1 {
		if n == len(d.variables) {
			d.variables = append(d.variables, term.Var(n))
		}
		d.vars = max(d.vars, n+1)
		return d.variables[n]
	}
	if constant := d.program.constants[n]; constant != nil {
		return constant
	}
	args := make([]*term.Term, d.program.symbols[n].Arity)
	for i := range args {
		args[i] = d.read()
	}
	return term.New(d.program.symbols[n], args...)
}
