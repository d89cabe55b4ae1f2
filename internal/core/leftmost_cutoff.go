package core

import "time"

// The leftmost operand is the likeliest to be needed only if a fork that ends early ends those above it too, as in a
// search for one solution. In a game tree, or a prover's tree of goals, a cut-off discards the operands of one fork and
// the search goes on, so inner operands are the likelier to be wasted. A pool therefore notes how long such operands had
// been ripe, and delays the ripening of all others by many times that. Where cut-offs come at every scale, nothing
// is ripe, so nobody yields and thieves take the oldest operand. Each outermost search starts with no delay.

const cutOffFactor = 64

// noteCutOff is called when a fork has discarded operands that were to ripen at eligibleAt.
func (w *worker) noteCutOff(ripeAt time.Duration) {
	if ripeAt != 0 && (w.cutOffEligibleAt == 0 || ripeAt < w.cutOffEligibleAt) {
		w.cutOffEligibleAt = ripeAt
	}
}

// learnFromCutOff is called at a tick, which shows that the search has gone on.
func (w *worker) learnFromCutOff() {
	if w.cutOffEligibleAt == 0 {
		return
	}
	delay := cutOffFactor * (w.clock - w.cutOffEligibleAt)
	if w.cutOffEligibleAt = 0; w.searchBegan != 0 && delay > w.scheduler.eligibilityDelay() {
		w.scheduler.cutOffDelay.Store(uint64(delay))
	}
}

func (p *scheduler) eligibilityDelay() time.Duration { return time.Duration(p.cutOffDelay.Load()) }

func (w *worker) forgetCutOffs() {
	if w.cutOffEligibleAt = 0; w.scheduler.cutOffDelay.Load() != 0 {
		w.scheduler.cutOffDelay.Store(0)
	}
}
