package prover

import "sync/atomic"

// This file bounds the work of a plan that has alternatives. The bound is on the total of its subgoals, and yet the
// outcome is the same however they are scheduled:
//
//   - A plan's limit depends only on the limits above it, and on the work of its goal's earlier plans.
//   - Once a plan has ended, charge adds up the work of its subgoals, from the left up to the first that failed. If the
//     sum reaches the limit, the plan fails and costs exactly its limit, whatever became of those subgoals.
//   - A goal stops early only if it runs out of fuel. That is what the limits above it leave after the work that has
//     been seen to its left. Work only grows, so the plan with the tightest of those limits is then sure to reach it,
//     or to fail further left.

// A budget is a goal's account of work, in steps.
type budget struct {
	effort  *effort
	allowed int  // for the goal and all that is below it
	isBound bool // its plans have limits; a goal that has no alternative needs none
	fuel    int

	spent  atomic.Int64 // on the goal's own steps and on its plans that have ended; goals to the right read it
	ranOut bool         // a limit has ended one of its plans, or a plan below it

	plans   []plan // until it is proved
	planned int    // which of its parent's plans the goal is in
}

// An effort says how much work an attempt at a proof may take.
type effort struct {
	hinted    int // for a proof as hinted
	variation int // for each variation on the hints, and for each plan but the first
	guess     int // for a subgoal that needs heuristics, such as a nested induction
}

// Most proofs need little guessing, and most wrong guesses go on for long. So every way to prove a conjecture gets a
// little effort before any gets much.
var efforts = []effort{
	{hinted: 10_000_000, variation: 300_000, guess: 60_000},
	{hinted: 30_000_000, variation: 2_000_000, guess: 1_500_000},
}

// lastEffort is for the best start that is still unfinished, and for the next that inducts. Where the definitions are
// large, a short proof takes this much.
var lastEffort = effort{hinted: 30_000_000, variation: 15_000_000, guess: 15_000_000}

const (
	unlimited   = 1 << 30
	goalCost    = 500   // the work on a goal that its steps do not count
	testingCost = 2_000 // of a search for a counterexample to a subgoal
	outOfFuel   = "the search takes too many steps"
)

// allot gives g its share of what its parent has left, and finds its fuel.
func (g *Goal) allot() {
	if g.fuel = unlimited; g.isBound {
		g.fuel = g.allowed
	}
	if p := g.parent; p != nil {
		if g.effort, g.allowed = p.effort, p.allowed; p.isBound {
			g.allowed = p.limitOf(g.planned)
		}
	}
	// The goals to the left of an ancestor may have done more work since that ancestor began.
	var seen int64
	for below, p := g, g.parent; p != nil; below, p = p, p.parent {
		for _, sub := range p.plans[below.planned].subgoals {
			if sub == below {
				break
			}
			seen += sub.spent.Load()
		}
		g.fuel = int(max(min(int64(g.fuel), int64(p.limitOf(below.planned))-seen), 0))
		seen += p.spent.Load()
	}
}

// limitOf returns the limit of g's current plan, which has index i. A plan leaves a third for the plans after it.
func (g *Goal) limitOf(i int) int {
	if !g.isBound {
		return unlimited - int(g.spent.Load())
	}
	left := max(g.allowed-int(g.spent.Load()), 0)
	if i > 0 {
		left = min(left, g.effort.variation)
	}
	if i < len(g.plans)-1 {
		return left - left/3
	}
	return left
}

// charge adds the work of plan i, which has ended, to that of g. It reports whether the plan has reached its limit.
func (g *Goal) charge(i int, culprit *Goal) (overspent bool) {
	work, limit := 0, g.limitOf(i)
	last := g.subgoalAbove(culprit)
	for _, sub := range g.plans[i].subgoals {
		if work += min(int(sub.spent.Load()), limit-work); sub == last {
			g.ranOut = g.ranOut || sub.ranOut
			break
		}
	}
	g.spent.Add(int64(work))
	if overspent = work == limit && len(g.plans[i].subgoals) > 0; overspent {
		g.ranOut, g.Reason = true, outOfFuel
	}
	return overspent
}

// setPlans stores the plans of g.
func (g *Goal) setPlans(plans []plan) {
	g.plans, g.isBound = plans, g.isBound || len(plans) > 1
	for i, p := range plans {
		for _, sub := range p.subgoals {
			sub.planned = i
		}
	}
}

// startGuessing limits the work on g, which simplification has not proved.
func (g *Goal) startGuessing() { g.allowed, g.isBound = min(g.allowed, g.effort.guess), true }
