package sat

import (
	"context"

	"github.com/tarai/tarai/specmv"
)

// Serial returns the leftmost model that extends the current assignment, by plain recursion. The leftmost model
// is the first one that a depth-first search reaches.
func (s *Solver) Serial() (Model, bool) {
	first, ok := s.Choose()
	if !ok {
		return s.leaf()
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

// Leftmost returns the same model as [Solver.Serial], but forks at every choice. Backtrack replaces the loop of
// Serial and its calls of Mark and Undo.
func (s *Solver) Leftmost(ctx context.Context) (Model, bool, error) {
	first, ok := s.Choose()
	if !ok {
		model, found := s.leaf()
		return model, found, nil
	}
	return specmv.Backtrack(ctx, s, []Literal{first, first.Not()}, leftmostWith)
}

// leftmostWith searches the branch that makes l true. If another worker has taken the branch, s is a clone.
func leftmostWith(ctx context.Context, s *Solver, l Literal) (Model, bool, error) {
	if !s.Assume(l) {
		return nil, false, nil
	}
	return s.Leftmost(ctx)
}

// Any returns whichever model is found first. It differs from [Solver.Leftmost] only in calling BacktrackAny.
func (s *Solver) Any(ctx context.Context) (Model, bool, error) {
	first, ok := s.Choose()
	if !ok {
		model, found := s.leaf()
		return model, found, nil
	}
	return specmv.BacktrackAny(ctx, s, []Literal{first, first.Not()}, anyWith)
}

// anyWith searches the branch that makes l true.
func anyWith(ctx context.Context, s *Solver, l Literal) (Model, bool, error) {
	if !s.Assume(l) {
		return nil, false, nil
	}
	return s.Any(ctx)
}

// leaf returns the model, if there is one, when no choice is left.
func (s *Solver) leaf() (Model, bool) {
	if s.formula.refuted {
		return nil, false
	}
	return s.Model(), true
}
