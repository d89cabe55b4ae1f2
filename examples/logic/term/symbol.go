package term

import (
	"iter"
	"slices"
	"strconv"
)

// A Kind says what sort of symbol a name denotes.
type Kind uint8

// The kinds of symbol.
const (
	Function  Kind = iota // constants included
	Predicate             // equality included
	Object                // a constant that is unequal to every other Object
	Number                // a constant written as a numeral
)

// equalsName is the name of the equality predicate.
const equalsName = "="

// A Symbol is a function or a predicate. Two symbols of one [Signature] are the same exactly if their pointers
// are equal.
type Symbol struct {
	Name  string // as printed, with any quotes
	Arity int
	ID    int // numbered consecutively from zero within the signature, for indexing tables
	Kind  Kind
	Fresh bool // made by [Signature.Fresh], not named by the problem
}

// IsEquality reports whether s is the equality predicate.
func (s *Symbol) IsEquality() bool { return s.Name == equalsName }

// A Signature holds the symbols of one problem. The zero value is empty and ready to use.
// It is not safe for concurrent use, though its symbols are.
type Signature struct {
	symbols map[symbolKey]*Symbol
	byID    []*Symbol
	names   map[string]bool
	fresh   int
}

type symbolKey struct {
	name  string
	arity int
	kind  Kind
}

// Symbol returns the symbol with this name, arity and kind, adding it if it is new.
// One name at two arities, or as both function and predicate, makes two unrelated symbols.
func (s *Signature) Symbol(name string, arity int, kind Kind) *Symbol {
	key := symbolKey{name, arity, kind}
	if sym, ok := s.symbols[key]; ok {
		return sym
	}
	if s.symbols == nil {
		s.symbols, s.names = map[symbolKey]*Symbol{}, map[string]bool{}
	}
	sym := &Symbol{Name: name, Arity: arity, ID: len(s.byID), Kind: kind}
	s.symbols[key], s.names[name] = sym, true
	s.byID = append(s.byID, sym)
	return sym
}

// All yields the symbols in the order in which they were added.
func (s *Signature) All() iter.Seq[*Symbol] { return slices.Values(s.byID) }

// Equality returns the equality predicate.
func (s *Signature) Equality() *Symbol { return s.Symbol(equalsName, 2, Predicate) }

// Fresh adds a symbol whose name is prefix followed by a number, and differs from the name of every earlier
// symbol.
func (s *Signature) Fresh(prefix string, arity int, kind Kind) *Symbol {
	for {
		s.fresh++
		if name := prefix + strconv.Itoa(s.fresh); !s.names[name] {
			sym := s.Symbol(name, arity, kind)
			sym.Fresh = true
			return sym
		}
	}
}
