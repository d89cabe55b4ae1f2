package prover

// A budget bounds the work that a proof spends on plans that fail. A goal's plans are tried one after another, so the
// work of its earlier plans is the same on every run. The subgoals of one plan may run in parallel, so each gets the
// plan's whole budget.
type budget struct {
	allowed int
	spent   int    // on the goal itself and, once it is proved, on its subgoals
	plans   []plan // until it is proved
	planned int    // which of its parent's plans the goal is in
	proved  bool

	isOptional bool // the proof has another way to try, or has tried one
}

var (
	firstBudget = 4_000_000 // for a proof as hinted
	laterBudget = 700_000   // for each variation on the hints
)

const (
	goalCost    = 500   // the work on a goal that its steps do not count
	testingCost = 8_000 // of a search for a counterexample to a subgoal
)

// allot gives g its share of what its parent has left, and returns how many steps g itself may take. A plan leaves a
// third for the plans after it. A goal that has no alternative is not held to its budget.
func (g *Goal) allot() int {
	if p := g.parent; p != nil {
		if g.allowed = p.allowed - p.workBefore(g.planned); g.planned < len(p.plans)-1 {
			g.allowed -= g.allowed / 3
		}
		g.isOptional = p.isOptional || len(p.plans) > 1
	}
	if !g.isOptional {
		return maxSteps
	}
	return min(g.allowed, maxSteps)
}

// workBefore returns the work on g and on its first n plans. It leaves out the subgoals after one that failed.
func (g *Goal) workBefore(n int) int {
	work := g.spent
	for _, p := range g.plans[:n] {
		for _, sub := range p.subgoals {
			if work = min(work+sub.workBefore(len(sub.plans)), 1<<29); !sub.proved {
				break
			}
		}
	}
	return work
}

// setPlans stores the plans of g.
func (g *Goal) setPlans(plans []plan) {
	g.plans = plans
	for i, p := range plans {
		for _, sub := range p.subgoals {
			sub.planned = i
		}
	}
}

// setProved records that g is proved, and frees its plans. The plans that were not tried count as no work.
func (g *Goal) setProved() { g.spent, g.plans, g.proved = g.workBefore(len(g.plans)), nil, true }
