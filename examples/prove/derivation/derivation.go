// Package derivation describes, checks and prints refutations by resolution and paramodulation. It shares no
// code with the search that finds them, so a bug in the search cannot also be in the check.
package derivation

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/tarai/tarai/examples/logic/term"
)

// A Derivation is a list of clauses that ends with the empty clause. Each clause is an input, or follows from
// earlier ones.
type Derivation []Step

// A Step is a clause and the inference that justifies it.
//
// The conclusion of a rule has the remaining literals of the Main premise, in order, followed by the remaining
// literals of each link's premise. Its variables are numbered in order of first appearance. Clause must contain
// all those literals, but may omit repeats.
type Step struct {
	Clause *term.Clause
	Rule   Rule
	Input  *term.Clause // for the rule Input
	Main   int          // for the other rules: the index of the main premise's step
	Links  []Link       // one, or for Resolution one or more
}

// A Link says where a rule applies. The comment on each rule says which fields the rule uses.
type Link struct {
	Target int // a literal of the main premise
	At     int // a subterm of that literal's atom, numbered in written order; 0 is the atom itself

	Premise int  // the index of another step
	Literal int  // a literal of that step's clause
	Flipped bool // whether that literal is an equation to be read from right to left
}

// A Rule is an inference rule.
type Rule uint8

// The rules.
const (
	// Input takes a clause of the problem.
	Input Rule = iota
	// Resolution unifies each link's Target with the complement of its Literal, and drops both.
	Resolution
	// UnitDeletion is Resolution with a unit clause, used to shorten a clause.
	UnitDeletion
	// Factoring unifies Target with Literal, which is also in the main premise.
	Factoring
	// Paramodulation unifies the subterm At with the left side of the equation Literal, and replaces the subterm
	// with the right side.
	Paramodulation
	// Demodulation is Paramodulation, used to simplify a clause.
	Demodulation
	// EqualityResolution unifies the sides of the negated equation Target, and drops it.
	EqualityResolution
	// EqualityFactoring reads Target as s = t, where s is the subterm At. It reads Literal, which is also in the
	// main premise, as u = v. It unifies s and u, and replaces Target with t != v.
	EqualityFactoring
)

var ruleNames = [...]string{
	"input", "resolution", "unit deletion", "factoring", "paramodulation", "demodulation",
	"equality resolution", "equality factoring",
}

// String returns the rule's name.
func (r Rule) String() string {
	if int(r) >= len(ruleNames) {
		return "rule " + strconv.Itoa(int(r))
	}
	return ruleNames[r]
}

// HasSidePremises reports whether the links of this rule name other steps.
func (r Rule) HasSidePremises() bool {
	return r == Resolution || r == UnitDeletion || r == Paramodulation || r == Demodulation
}

// String lists the steps, numbered from 1. The derivation must have passed [Check].
func (d Derivation) String() string {
	var out strings.Builder
	width := len(strconv.Itoa(len(d)))
	for i, step := range d {
		fmt.Fprintf(&out, "  %*d  %v    [%s]\n", width, i+1, step.Clause, step.reason())
	}
	return out.String()
}

func (s Step) reason() string {
	if s.Rule == Input {
		return s.Input.Source
	}
	name, premises := s.Rule.String(), []string{strconv.Itoa(s.Main + 1)}
	if len(s.Links) > 1 {
		name = "hyper" + name
	}
	if s.Rule.HasSidePremises() {
		for _, l := range s.Links {
			premises = append(premises, strconv.Itoa(l.Premise+1))
		}
	}
	return name + " " + strings.Join(premises, ", ")
}
