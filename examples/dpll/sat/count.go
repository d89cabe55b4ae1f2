package sat

import (
	"context"
	"math/big"

	"github.com/tarai/tarai/specmv"
)

// CountSerial counts the models that extend the current assignment, by plain recursion. Each model gives a value
// to every variable.
func (s *Solver) CountSerial() *big.Int { return orZero(s.countSerial()) }

func (s *Solver) countSerial() (total *big.Int) {
	first, ok := s.Choose()
	if !ok {
		return s.completions()
	}
	mark := s.Mark()
	for _, l := range [...]Literal{first, first.Not()} {
		if s.Assume(l) {
			total = add(total, s.countSerial())
		}
		s.Undo(mark)
	}
	return total
}

// Count returns the same number as [Solver.CountSerial], but counts the two branches of every choice in
// parallel.
func (s *Solver) Count(ctx context.Context) (*big.Int, error) {
	total, err := s.count(ctx)
	if err != nil {
		return nil, err
	}
	return orZero(total), nil
}

// count is the parallel form of countSerial. BacktrackFold replaces the loop and its calls of Mark and Undo, and
// combines the counts of the branches with add.
func (s *Solver) count(ctx context.Context) (*big.Int, error) {
	first, ok := s.Choose()
	if !ok {
		return s.completions(), nil
	}
	return specmv.BacktrackFold(ctx, s, []Literal{first, first.Not()}, countWith, add)
}

// countWith counts the models in the branch that makes l true.
func countWith(ctx context.Context, s *Solver, l Literal) (*big.Int, error) {
	if !s.Assume(l) {
		return nil, nil
	}
	return s.count(ctx)
}

// completions counts the models when no choice is left. Each unassigned variable may then have either value.
func (s *Solver) completions() *big.Int {
	if s.formula.refuted {
		return nil
	}
	return new(big.Int).SetBit(new(big.Int), s.formula.Variables()-len(s.trail), 1)
}

// add returns a + b, and may modify a. Within the search, nil stands for zero, so that a dead end allocates
// nothing.
func add(a, b *big.Int) *big.Int {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	}
	return a.Add(a, b)
}

func orZero(n *big.Int) *big.Int { return add(new(big.Int), n) }
