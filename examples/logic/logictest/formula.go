// Package logictest helps to test provers. It generates random formulas, and finds their small models by brute
// force.
package logictest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// A Language is the atoms from which random formulas are built. In each atom, "_" is a placeholder for a term.
type Language []string

// Formula returns a random closed fof formula, with connectives nested at most depth deep. Its terms are
// variables and the constant a. It has quantifiers only if some atom has a placeholder.
func (l Language) Formula(r *rand.Rand, depth int) string { return l.formula(r, depth, []string{"a"}) }

func (l Language) formula(r *rand.Rand, depth int, terms []string) string {
	firstOrder := slices.ContainsFunc(l, func(atom string) bool { return strings.Contains(atom, "_") })
	switch n := r.IntN(10); {
	case depth == 0 || n == 0:
		return l.atom(r, terms)
	case n == 1:
		return "~" + l.formula(r, depth-1, terms)
	case n < 6 && firstOrder:
		name := pick(r, "X", "Y", "Z")
		return fmt.Sprintf("%s[%s]: %s", pick(r, "!", "?"), name, l.formula(r, depth-1, append(terms, name, name)))
	default:
		connective := pick(r, "&", "&", "|", "|", "=>", "<=", "<=>", "<~>", "~|", "~&")
		return fmt.Sprintf("(%s %s %s)", l.formula(r, depth-1, terms), connective, l.formula(r, depth-1, terms))
	}
}

// Clause returns a random cnf formula with length literals, whose arguments are chosen from terms.
func (l Language) Clause(r *rand.Rand, length int, terms ...string) string {
	literals := make([]string, length)
	for i := range literals {
		literals[i] = pick(r, "", "~") + l.atom(r, terms)
	}
	return strings.Join(literals, " | ")
}

func (l Language) atom(r *rand.Rand, terms []string) string {
	atom := pick(r, l...)
	for strings.Contains(atom, "_") {
		atom = strings.Replace(atom, "_", pick(r, terms...), 1)
	}
	return atom
}

func pick(r *rand.Rand, choices ...string) string { return choices[r.IntN(len(choices))] }
