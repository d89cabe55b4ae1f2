package tableau

// A strategy is one way to order and bound the search.
type strategy struct {
	name      string
	start     startRule
	measure   measure
	reversed  bool // take a clause's goals from right to left
	failFirst bool // take first the goal with the fewest alternatives
	greedy    bool // keep the first refutation of each goal, which loses proofs but reaches far deeper
}

// portfolio is the strategies that share every search. The best strategy varies from problem to problem, and
// their times differ by orders of magnitude, so running all of them beats running any one.
var portfolio = []strategy{
	{name: "size", start: negative, measure: bySize},
	{name: "depth", start: negative, measure: byDepth},
	{name: "fail-first", start: negative, measure: byOpenDepth, failFirst: true},
	{name: "goal-directed", start: conjecture, measure: byBreadth, failFirst: true, reversed: true},
	{name: "greedy", start: conjecture, measure: byDepth, failFirst: true, greedy: true},
	{name: "forward", start: positive, measure: byOpenDepth, reversed: true},
	{name: "forward greedy", start: positive, measure: byDepth, greedy: true},
	{name: "forward greedy fail-first", start: positive, measure: byDepth, failFirst: true, greedy: true},
}

// A measure is what iterative deepening bounds.
type measure uint8

const (
	byDepth     measure = iota // the clauses on a path
	byOpenDepth                // the same, but not counting finite connections
	byBreadth                  // the goals that the clauses on a path introduce
	bySize                     // the goals of the whole tableau
)

// cost returns how much of the bound an extension uses up.
func (s *strategy) cost(via *connection) int32 {
	switch {
	case s.measure == byOpenDepth && via.finite:
		return 0
	case s.measure == byDepth, s.measure == byOpenDepth:
		return min(via.goals, 1)
	default:
		return via.goals
	}
}

// complete reports whether s is a complete strategy: if s runs out of moves without reaching its bound, the
// clauses are satisfiable.
func (s *strategy) complete() bool { return !s.greedy && s.start != conjecture }
