package dpll

import (
	"context"

	"github.com/tarai/tarai/specmv"
)

// Serial returns the leftmost model that extends the assignment, by plain recursion.
func (s *Solver) Serial() (Model, bool) {
	first, ok := s.Choose()
	if !ok {
		return s.Model(), true
	}
	mark := s.Mark()
	for _, l := range [...]Literal{first, first.Not()} {
		if s.Assume(l) {
			if model, found := s.Serial(); found {
				s.Undo(mark)
				return model, true
			}
		}
		s.Undo(mark)
	}
	return nil, false
}

// Parallel returns the same model as [Solver.Serial], with a fork at every choice.
func (s *Solver) Parallel(ctx context.Context) (Model, bool, error) {
	first, ok := s.Choose()
	if !ok {
		return s.Model(), true, nil
	}
	return specmv.Backtrack(ctx, s, []Literal{first, first.Not()}, branch)
}

func branch(ctx context.Context, s *Solver, l Literal) (Model, bool, error) {
	if !s.Assume(l) {
		return nil, false, nil
	}
	return s.Parallel(ctx)
}
