package core

// A result returns through one fork after another, and each aborts its stolen operands and waits for them to stop.
// If the workers that this frees took the leftmost work, that would be the very next to be aborted, and the result
// would wait for a leaf at every level. So from the time that certain work discards a stolen operand until it
// goes on with another, its pool is unwinding: idle workers take the outermost work, and nobody yields to an offer.

// beginUnwinding is called before w waits for an operand that it has discarded.
func (w *worker) beginUnwinding(c *cellHeader) {
	if c.eligibleAt != 0 && !w.unwinding && w.position.isNonSpeculative() {
		w.unwinding, w.tickAt = true, 0
		w.scheduler.unwinders.Inc()
	}
}

// endUnwinding is called at a tick, and when a search or a job ends.
func (w *worker) endUnwinding() {
	if w.unwinding {
		w.unwinding = false
		w.scheduler.unwinders.Dec()
	}
}

func (p *scheduler) isUnwinding() bool { return p.unwinders.Load() > 0 }

// prefersRightmost reports whether the unwinding may be the end of the search. After local
// cut-offs it seldom is, and a worker that went far to the right would stay there (see cutoff.go).
func (p *scheduler) prefersRightmost() bool { return p.isUnwinding() && p.eligibilityDelay() == 0 }
