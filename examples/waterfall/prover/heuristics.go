package prover

// heuristics are the steps that may turn a true goal into a false one, or lead nowhere, in the order in which they
// are tried. Each has its name in a :do-not hint.
var heuristics = []struct {
	name  string
	plans func(*attempt) []plan
}{
	{"fertilize", (*attempt).fertilize},
	{"generalize", (*attempt).generalize},
	{"eliminate-irrelevance", (*attempt).dropIrrelevance},
	{"induct", (*attempt).inductOrGeneralizeApart},
}

// heuristicPlans returns the plans of the first heuristic that applies to a goal that simplification cannot change.
// Finding a plan takes random tests, and the first plan usually works. So the other heuristics wait in a last plan,
// whose one subgoal has the same clause.
func (a *attempt) heuristicPlans() []plan {
	g, steps := a.goal, heuristics
	if !g.mayInduct {
		steps = steps[:1]
	}
	g.startGuessing()
	allowed := g.plansLeft
	if g.nextHeuristic == 0 {
		allowed = plansAfter[g.choices]
	}
	for i := g.nextHeuristic; ; i++ {
		if i == 1 && a.isFalse(g.Clause) { // fertilize has tested a more general goal, if it made a plan
			panic(givenUp(isFalseReason))
		}
		if i == len(steps) {
			g.Reason = "no step applies"
			return nil
		}
		if !a.allows(steps[i].name) {
			continue
		}
		switch plans := steps[i].plans(a); {
		case plans == nil:
		case len(plans) >= allowed || i+1 == len(steps):
			return plans[:min(len(plans), allowed)]
		default:
			rest := g.child(g.Clause)
			rest.nextHeuristic, rest.plansLeft = i+1, allowed-len(plans)
			return append(plans, plan{subgoals: []*Goal{rest}})
		}
	}
}
