package term

// A Literal is an atom, which is a term headed by a predicate, or the negation of one.
type Literal struct {
	Atom    *Term
	Negated bool
}

// Not returns the complement of l.
func (l Literal) Not() Literal { return Literal{l.Atom, !l.Negated} }

// A Clause is a disjunction of literals that holds for all values of its variables.
type Clause struct {
	Literals []Literal
	Vars     int    // the variables have the indexes 0 to Vars-1
	Source   string // where the clause comes from, for a reader of the proof
	Goal     bool   // whether the clause comes from the negated conjecture
}
