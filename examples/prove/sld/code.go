package sld

import (
	"encoding/binary"
	"slices"

	"github.com/tarai/tarai/examples/logic/term"
	"github.com/tarai/tarai/examples/logic/unify"
)

// maxSymbols limits the size of a code, and so the time and the stack that one resolution takes.
const maxSymbols = 100_000

// A code is a clause encoded as a string: its goals, and then its head, each in prefix order. A symbol is the
// varint of twice its ID. A variable is the varint of twice its number, plus one.
//
// Variables are numbered in order of first appearance. So clauses that differ only in the names of their
// variables have the same code, and the code of a clause's first goal is a prefix of the clause's code. A code
// takes about a byte for each symbol, and has no pointers for the garbage collector to follow.
type code string

// A limitSet is a set of limits that have made the search cut (drop) a branch.
type limitSet uint32

const (
	tooDeep limitSet = 1 << iota
	tooLarge
)

// An encoder writes codes, with the bindings applied.
type encoder struct {
	bindings *unify.Bindings
	maxDepth int
	bytes    []byte
	symbols  int
	numbers  map[int]int // the number given to each unbound variable that has been written
}

// encode returns the code of the atoms, and the length of the first atom's part of it. If the atoms exceed a
// limit, it returns only that limit.
func (e *encoder) encode(atoms []unify.Ref) (c code, first int, passed limitSet) {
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

func (e *encoder) write(r unify.Ref, depth int) limitSet {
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

// A decoder converts codes back to clauses.
type decoder struct {
	program   *Program
	variables []*term.Term // a cache, indexed by number
	rest      []byte       // the unread part of the current code
	vars      int          // how many variables the current code has had so far
	args      []*term.Term // the arguments of the terms being read, innermost last

	// recent is a cache of ground terms, indexed by hash. The branches of a unit have most of their ground terms
	// in common, and allocating each anew would make the garbage collector the bottleneck. Terms with variables
	// are not cached, because sharing them would change the steps that unification counts, and so let the
	// schedule decide what is cut.
	recent [2048]*term.Term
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
	symbol, start := d.program.symbols[n], len(d.args)
	for range symbol.Arity {
		arg := d.read()
		d.args = append(d.args, arg)
	}
	t := d.apply(symbol, d.args[start:])
	d.args = d.args[:start]
	return t
}

func (d *decoder) apply(symbol *term.Symbol, args []*term.Term) *term.Term {
	hash := uint32(symbol.ID)
	for _, arg := range args {
		if !arg.Ground() {
			return term.New(symbol, slices.Clone(args)...)
		}
		hash = 31*hash + arg.Hash()
	}
	slot := &d.recent[hash%uint32(len(d.recent))]
	if t := *slot; t == nil || t.Symbol != symbol || !slices.Equal(t.Args, args) {
		*slot = term.New(symbol, slices.Clone(args)...)
	}
	return *slot
}
