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

// An attempt is the state of the steps while they work on one goal. It belongs to one worker.
type attempt struct {
	*World
	ctx  context.Context
	goal *Goal

	facts []fact // the assumptions under which the current term is rewritten
	simplifier
	steps     int
	forgiven  int  // the steps that do not count towards maxSteps, because a rule looped
	nextCheck int  // the number of steps at which spend next looks at the limits
	mayUnroll bool // a call has been put off that Hints.unrolls would open
	terms     *term.Cache
	monomials []monomial // see reserve
	linearState
}

// simplifier is the state of the rewriter. Its stacks have the outermost item first.
type simplifier struct {
	clause      Clause         // the goal's clause, as far as it has been rewritten
	literal     *term.Term     // the one that is being rewritten
	contexts    [2]*lisp.Value // see rewriterContext
	nesting     int
	applying    []application
	opening     []opening
	expanding   []*Expansion
	backchain   []ancestor
	bindings    term.Substitution // see takeRoom
	typing      term.Set          // the calls for which the hypotheses of :type-prescription rules are being proved
	activations []*activation
	forced      term.Set // the forced hypotheses that kept rules from applying

	serial, frame uint32
	firstSerial   uint32  // stands for having no facts
	caches        *caches // nil in an attempt that only finds types
}

// These limits count work, never time, so that a proof is the same on every run.
const (
	maxSteps      = 20_000_000 // the work on one goal
	maxNesting    = 2000       // nested rules and definitions
	maxDepth      = 1000       // nested goals
	maxInductions = 4          // nested inductions
)

// plansAfter[n] is how many plans a goal may try if n of its ancestors had several plans. The product of these
// numbers bounds how often a proof can backtrack.
var plansAfter = []int{5, 3, 2, 2, 1}

// givenUp is the panic that ends an attempt at a limit. Using a panic saves every step from returning an error.
type givenUp string

// plansFor applies the steps of the waterfall to g, and returns the plans for g, best first. If there are none,
// it sets g.Reason.
func (w *World) plansFor(ctx context.Context, g *Goal) (plans []plan) {
	g.allot()
	a := w.reusedAttempt(ctx, g)
	defer func() {
		g.spent.Store(int64(min(goalCost+a.steps, unlimited)))
		a.recycle()
	}()
	defer catch(func(reason string) { plans, g.Reason, g.ranOut = nil, reason, reason == outOfFuel })
	a.checkLimits()
	plans = a.plans()
	for _, p := range plans {
		for _, sub := range p.subgoals {
			if sub.choices = g.choices; len(plans) > 1 && g.nextHeuristic == 0 && !g.hasLaterPlans {
				sub.choices++
			}
		}
	}
	g.setPlans(plans)
	return plans
}

const isFalseReason = "a subgoal is false"

// plans tries the steps in the order of the waterfall.
func (a *attempt) plans() (plans []plan) {
	g := a.goal
	switch {
	case g.depth > maxDepth:
		panic(givenUp(fmt.Sprintf("the proof goes %d steps deep", maxDepth)))
	case g.inductions > maxInductions:
		panic(givenUp("induction goes on without end"))
	case g.nextHeuristic > 0:
		return a.heuristicPlans()
	case g.isPastLaterPlans:
		return a.stablePlans()
	case g.hint != nil:
		return a.inductAsHinted()
	case g.retried:
		return a.inductOnTheorem()
	case g.unapplied != nil:
		return a.applyHints()
	case g.preprocesses:
		return a.preprocess()
	case g.isNewCase:
		if plans = g.plansForNewCase(); plans != nil {
			return plans
		}
	}

	// Simplification and destructor elimination never make a true goal false, so they need no alternative plan.
	if plans = a.simplify(); plans != nil {
		return plans
	}
	if plans = a.reasonFurther(); plans != nil {
		return plans
	}
	g.stable = true
	if g.hints.Later != nil && a.isFalse(g.Clause) { // no hint can help
		panic(givenUp(isFalseReason))
	}
	if plans = a.laterPlans(); plans == nil {
		return a.stablePlans()
	}
	// The other steps wait in a plan of their own, so that their small limits do not hold for the hints.
	rest := g.child(g.Clause)
	g.hasLaterPlans, rest.isPastLaterPlans = true, true
	return append(append(plans, plan{subgoals: []*Goal{rest}}), g.inductionAfterHint()...)
}

// stablePlans tries the steps that come after simplification.
func (a *attempt) stablePlans() []plan {
	if a.allows("eliminate-destructors") {
		if plans := a.destruct(); plans != nil {
			return plans
		}
	}
	return a.heuristicPlans()
}

// catch must be deferred. It recovers a givenUp panic, and passes the reason to fn.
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

// spend counts work. A step can run for long without forking, so spend also checks for abort.
func (a *attempt) spend(steps int) {
	if a.steps += steps; a.steps >= a.nextCheck {
		a.checkLimits()
	}
}

func (a *attempt) checkLimits() {
	const interval = 128
	switch a.nextCheck = a.steps + interval; {
	case a.goal != nil && goalCost+a.steps >= a.goal.fuel, abort.Requested(a.ctx):
		panic(givenUp(outOfFuel))
	case a.steps-a.forgiven > maxSteps:
		panic(givenUp("simplification takes too many steps"))
	}
}

// newAttempt returns an attempt that only finds types.
func (w *World) newAttempt(ctx context.Context) *attempt { return &attempt{World: w, ctx: ctx} }
