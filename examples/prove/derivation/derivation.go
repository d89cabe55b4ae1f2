// Package derivation describes, checks and prints refutations by resolution and paramodulation. It shares no code with
// the search that finds them, so a fault there cannot hide itself here.
package derivation

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/tarai/tarai/examples/logic/term"
)

// A Derivation is a list of clauses, each given or following from earlier ones, of which the last is empty.
type Derivation []Step

// A Step is a clause and why it holds.
//
// A rule's conclusion has the literals that remain of Main, in order, and then those of each link's premise.
// Its variables are numbered as they first appear. Clause must have all of those literals, but may leave out repeats.
type Step struct {
	Clause *term.Clause
	Rule   Rule
	Input  *term.Clause // for the rule Input
	Main   int          // for the others: the index of the step whose clause is worked on
	Links  []Link       // one, or for Resolution one or more
}

// A Link says where a rule applies. Each rule says which fields it uses.
type Link struct {
	Target int // a literal of the main premise
	At     int // a subterm of its atom, counted in written order from 0, which is the atom

	Premise int  // the index of another step
	Literal int  // a literal of that step's clause
	Flipped bool // it is an equation, to be read from right to left
}

// A Rule is a way to get a clause.
type Rule uint8

// The rules.
const (
	// Input takes a clause of the problem.
	Input Rule = iota
	// Resolution unifies each link's Target with the complement of its Literal, and drops both.
	Resolution
	// UnitDeletion is Resolution, where it was used to shorten a clause.
	UnitDeletion
	// Factoring unifies Target with Literal, which is of the main premise too.
	Factoring
	// Paramodulation unifies the subterm At with the left side of the equation Literal, and puts in the right side.
	Paramodulation
	// Demodulation is Paramodulation, where it was used to simplify a clause.
	Demodulation
	// EqualityResolution unifies the sides of the negated equation Target, and drops it.
	EqualityResolution
	// EqualityFactoring takes Target as s = t, with s at At, and Literal, of the main premise too, as u = v.
	// It unifies s and u, and puts t != v in place of Target.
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
