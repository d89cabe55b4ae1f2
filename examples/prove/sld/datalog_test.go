package sld_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tarai/tarai/examples/prove/sld"
)

// An atom of Datalog is three letters: a predicate and two arguments, of which capitals are variables.
type atom string

func (a atom) String() string { return fmt.Sprintf("%c(%c,%c)", a[0], a[1], a[2]) }

// A rule is a head and then its goals.
type rule []atom

func atoms(predicates, arguments string) *rapid.Generator[atom] {
	return rapid.Map(rapid.StringMatching(fmt.Sprintf("[%s][%s]{2}", predicates, arguments)), func(s string) atom { return atom(s) })
}

// groundings gives X, Y and Z all values. No program names the constant d, so only a variable can stand for it.
func groundings() (all []*strings.Replacer) {
	constants := []string{"a", "b", "c", "d"}
	for _, x := range constants {
		for _, y := range constants {
			for _, z := range constants {
				all = append(all, strings.NewReplacer("X", x, "Y", y, "Z", z))
			}
		}
	}
	return all
}

// leastModel applies every instance of every rule until nothing is new.
func leastModel(rules []rule, groundings []*strings.Replacer) map[string]bool {
	model := map[string]bool{}
	for size := -1; size < len(model); {
		size = len(model)
		for _, r := range rules {
			for _, g := range groundings {
				if !slices.ContainsFunc(r[1:], func(goal atom) bool { return !model[g.Replace(string(goal))] }) {
					model[g.Replace(string(r[0]))] = true
				}
			}
		}
	}
	return model
}

func TestAgreesWithBottomUpEvaluation(t *testing.T) {
	groundings := groundings()
	rapid.Check(t, func(t *rapid.T) {
		var rules []rule
		for _, fact := range rapid.SliceOfN(atoms("ep", "a-c"), 3, 9).Draw(t, "facts") {
			rules = append(rules, rule{fact})
		}
		for _, head := range rapid.SliceOfN(atoms("pq", "X-Za"), 2, 8).Draw(t, "heads") {
			rules = append(rules, append(rule{head}, rapid.SliceOfN(atoms("epq", "X-Zb"), 0, 3).Draw(t, "goals")...))
		}
		asked := rapid.SampledFrom([]atom{"pXY", "qXY", "qYX", "pXX", "qaY"}).Draw(t, "question")
		text := fmt.Sprintf("fof(q, question, ?[X,Y]: %v).\n", asked)
		for _, r := range rules {
			text += "cnf(r, axiom, " + r[0].String()
			for _, goal := range r[1:] {
				text += " | ~" + goal.String()
			}
			text += ").\n"
		}

		result := solve(t, text, sld.Options{})
		model, want, got := leastModel(rules, groundings), map[string]bool{}, map[string]bool{}
		for _, g := range groundings {
			if model[g.Replace(string(asked))] {
				want[g.Replace("[X,Y]")] = true
			}
			for _, answer := range result.Answers {
				got[g.Replace(answer)] = true
			}
		}
		require.Equal(t, slices.Sorted(maps.Keys(want)), slices.Sorted(maps.Keys(got)), text)
		require.True(t, result.Complete)
		require.Equal(t, len(want) == 0, result.Verdict == sld.Disproved)
		require.IsIncreasing(t, result.Answers)
	})
}
