package prover

import (
	"context"
	"fmt"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// A plan is one way to prove a goal: if all the subgoals are theorems, so is the goal.
type plan struct {
	step     string
	subgoals []*Goal
}

// An attempt is the work of the steps on one goal.
type attempt struct {
	*World
	ctx  context.Context
	goal *Goal

	facts   []fact       // what is assumed at the term in hand
	opening term.Set     // the recursive calls that are being opened
	wanted  []*term.Term // the hypotheses of rules that are being proved, outermost first
	steps   int
	nesting int
	system  system // kept for its memory, as are the cells of its rows
	cells   []lisp.Value
	rows    [2][]row
	inLemma bool // linear arithmetic is proving the hypotheses of one of its lemmas
}

// Limits. They count work, never time, so that a proof is the same on every run.
const (
	maxSteps      = 20_000_000 // on one goal
	maxNesting    = 2000       // of rules and definitions within each other
	maxDepth      = 1000       // of goals
	maxInductions = 4          // one within another
)

// plansAfter is how many plans a goal may try, by how many goals above it had several. Their
// product bounds how often a proof can start again.
var plansAfter = []int{5, 3, 2, 2, 1}

// givenUp is the panic that ends an attempt at a limit. It spares each step an error result.
type givenUp string

// pour returns the plans for g, best first. If there are none, it notes why in g.
func (w *World) pour(ctx context.Context, g *Goal) (plans []plan) {
	defer catch(func(reason string) { plans, g.Reason = nil, reason })
	plans = w.newAttempt(ctx, g).plans()
	for _, p := range plans {
		for _, sub := range p.subgoals {
			if sub.choices = g.choices; len(plans) > 1 {
				sub.choices++
			}
		}
	}
	return plans
}

func (a *attempt) plans() (plans []plan) {
	g, limit := a.goal, plansAfter[a.goal.choices]
	switch {
	case g.depth > maxDepth:
		panic(givenUp(fmt.Sprintf("the proof goes %d steps deep", maxDepth)))
	case g.inductions > maxInductions:
		panic(givenUp("induction goes on without end"))
	case g.hint != nil:
		return a.inductAsHinted()
	case g.fresh:
		// What was done to the theorem without induction is seldom a good start for one.
		plans = a.induct()
		return append(plans[:min(len(plans), limit-1)], a.single("as it stands", g.Clause)...)
	}

	// These two lose nothing, so there is no need of another plan.
	if plans = a.simplify(); plans != nil {
		return plans
	}
	g.simplest = true
	if a.isFalse(g.Clause) {
		panic(givenUp("a subgoal is false"))
	}
	if plans = a.destruct(); plans != nil {
		return plans
	}
	steps := []func() []plan{a.fertilize, a.generalize, a.dropIrrelevance, a.induct}
	if !g.mayInduct {
		steps = steps[:1]
	}
	for ; len(steps) > 0 && len(plans) < limit; steps = steps[1:] {
		plans = append(plans, steps[0]()...)
		plans = plans[:min(len(plans), limit)]
	}
	if plans == nil {
		g.Reason = "no step applies"
	}
	return plans
}

// catch, when deferred, hands a givenUp to fn.
func catch(fn func(reason string)) {
	switch v := recover().(type) {
	case nil:
	case givenUp:
		fn(string(v))
	default:
		panic(v)
	}
}

// single returns a plan with one subgoal.
func (a *attempt) single(step string, c Clause) []plan {
	return []plan{{step, []*Goal{a.goal.child(c)}}}
}

// spend counts work. A step is a long leaf, so this is also where it notices an abort.
func (a *attempt) spend(steps int) {
	if a.steps += steps; a.steps > maxSteps || abort.Requested(a.ctx) {
		panic(givenUp("simplification takes too many steps"))
	}
}

func (w *World) newAttempt(ctx context.Context, g *Goal) *attempt {
	return &attempt{World: w, ctx: ctx, goal: g}
}
