package proof

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tarai/tarai/examples/logic/term"
)

// Check replays p, and returns an error unless p shows that the clauses are unsatisfiable. It does no
// unification and no search: it only substitutes and compares.
func Check(p Proof, clauses []*term.Clause) error {
	if len(p) == 0 || p[0].Rule != Start {
		return errors.New("the proof has no start")
	}
	c := checker{
		proof:    p,
		given:    map[*term.Clause]bool{},
		above:    map[int]bool{},
		refuted:  map[int]assumptions{},
		numberOf: map[*term.Term]int{},
		numbers:  map[shape]int{},
	}
	for _, clause := range clauses {
		c.given[clause] = true
	}
	if _, err := c.replay(); err != nil {
		return err
	}
	if c.next < len(p) {
		return fmt.Errorf("step %d is not below its parent", c.next)
	}
	return nil
}

// assumptions is a set of steps on whose goals a refutation relies.
type assumptions map[int]bool

type checker struct {
	proof   Proof
	given   map[*term.Clause]bool
	next    int                 // the first step not yet replayed
	above   map[int]bool        // the steps on the current path, whose goals are assumed
	refuted map[int]assumptions // the finished steps, with the assumptions that each relied on

	numberOf map[*term.Term]int
	numbers  map[shape]int
}

// replay checks the next step and all the steps below it, and returns the assumptions that they rely on.
func (c *checker) replay() (assumptions, error) {
	i := c.next
	c.next++
	step := c.proof[i]
	if i > 0 && step.Goal.Atom == nil {
		return nil, fmt.Errorf("step %d has no goal", i)
	}
	switch {
	case step.Rule == Start && i == 0, step.Rule == Extension:
		return c.replayClause(i)
	case step.Rule == Reduction:
		if !c.above[step.Target] || c.key(c.proof[step.Target].Goal) != c.key(step.Goal.Not()) {
			return nil, fmt.Errorf("step %d: step %d does not assume the complement of %v", i, step.Target, step.Goal)
		}
		return assumptions{step.Target: true}, nil
	case step.Rule == Lemma:
		needs, ok := c.refuted[step.Target]
		if !ok || c.key(c.proof[step.Target].Goal) != c.key(step.Goal) {
			return nil, fmt.Errorf("step %d: step %d has not refuted %v", i, step.Target, step.Goal)
		}
		for assumed := range needs {
			if !c.above[assumed] {
				return nil, fmt.Errorf("step %d: step %d relies on step %d, which is not above", i, step.Target, assumed)
			}
		}
		return needs, nil
	default:
		return nil, fmt.Errorf("step %d: rule %d does not apply here", i, step.Rule)
	}
}

func (c *checker) replayClause(i int) (assumptions, error) {
	step := c.proof[i]
	if !c.given[step.Clause] || len(step.Values) != step.Clause.Vars || slices.Contains(step.Values, nil) {
		return nil, fmt.Errorf("step %d does not use an instance of a given clause", i)
	}
	impossible := map[literalKey]bool{}
	if step.Rule == Extension {
		impossible[c.key(step.Goal.Not())] = true
		c.above[i] = true
	}
	needs := assumptions{}
	for c.next < len(c.proof) && c.proof[c.next].Parent == i {
		child := c.next
		childNeeds, err := c.replay()
		if err != nil {
			return nil, err
		}
		c.refuted[child] = childNeeds
		impossible[c.key(c.proof[child].Goal)] = true
		maps.Copy(needs, childNeeds)
	}
	for _, l := range step.instance() {
		if !impossible[c.key(l)] {
			return nil, fmt.Errorf("step %d leaves the case %v open", i, l)
		}
	}
	delete(c.above, i)
	delete(needs, i)
	return needs, nil
}

type literalKey struct {
	atom    int
	negated bool
}

func (c *checker) key(l term.Literal) literalKey { return literalKey{c.number(l.Atom), l.Negated} }

// A shape identifies a term by the numbers of its arguments.
type shape struct {
	symbol   *term.Symbol
	variable int
	args     string
}

// number returns a number that two terms share exactly if they are equal. Comparing terms directly could take
// exponential time, because they share subterms.
func (c *checker) number(t *term.Term) int {
	if n, ok := c.numberOf[t]; ok {
		return n
	}
	var args []byte
	for _, arg := range t.Args {
		args = binary.AppendVarint(args, int64(c.number(arg)))
	}
	s := shape{t.Symbol, t.Index, string(args)}
	if _, ok := c.numbers[s]; !ok {
		c.numbers[s] = len(c.numbers)
	}
	c.numberOf[t] = c.numbers[s]
	return c.numbers[s]
}
