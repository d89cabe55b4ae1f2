package core

import "time"

// Cut-offs.
//
// A cut-off is a fork that ends early and discards its remaining operands. Leftmost order assumes that a
// cut-off ends the forks above it too, as it does in a search for one solution. In a game tree, or a prover's
// tree of goals, a cut-off is local and the search goes on. There the inner operands, which are the leftmost,
// are the likeliest to be wasted.
//
// So when a search goes on after a cut-off, the scheduler notes how long the discarded operands had been
// eligible. From then on, every operand becomes eligible later, by cutOffFactor times that time. If cut-offs
// come at every scale, no operand is ever eligible. Then no worker yields to an operand, and thieves take the
// oldest, as in plain work stealing. Each search starts with no such delay.

const cutOffFactor = 64

// noteCutOff is called when a fork has discarded operands that were eligible from eligibleAt on.
func (w *worker) noteCutOff(eligibleAt time.Duration) {
	if isLeftmostFirst(eligibleAt) && (w.cutOffEligibleAt == 0 || eligibleAt < w.cutOffEligibleAt) {
		w.cutOffEligibleAt = eligibleAt
	}
}

// learnFromCutOff lengthens the scheduler's delay if w has seen a cut-off. It is called at a tick, which
// shows that the search has gone on.
func (w *worker) learnFromCutOff() {
	if w.cutOffEligibleAt == 0 {
		return
	}
	delay := cutOffFactor * (w.clock - w.cutOffEligibleAt)
	w.cutOffEligibleAt = 0
	if w.searchBegan != 0 && delay > w.scheduler.eligibilityDelay() {
		w.scheduler.cutOffDelay.Store(uint64(delay))
	}
}

// eligibilityDelay returns how long after its eligibleAt an operand really becomes eligible.
func (s *scheduler) eligibilityDelay() time.Duration { return time.Duration(s.cutOffDelay.Load()) }

func (w *worker) forgetCutOffs() {
	w.cutOffEligibleAt = 0
	if w.scheduler.cutOffDelay.Load() != 0 {
		w.scheduler.cutOffDelay.Store(0)
	}
}
