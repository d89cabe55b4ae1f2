package core

// Unwinding.
//
// A solution returns through one fork after another. Each fork aborts its stolen operands and waits for them
// to stop, which frees their workers. If those workers took the leftmost work, they would take the very
// operands that the next fork aborts, and the solution would wait for a leaf at every level.
//
// So a scheduler is unwinding from the moment that non-speculative work discards a stolen operand until that
// work goes on to another operand. Meanwhile idle workers take the outermost work, and no worker yields to a
// pending operand.

// beginUnwinding is called before w waits for the stolen operand c, which it is discarding.
func (w *worker) beginUnwinding(c *cellHeader) {
	if isLeftmostFirst(c.eligibleAt) && !w.unwinding && w.position.isNonSpeculative() {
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

func (s *scheduler) isUnwinding() bool { return s.unwinders.Load() > 0 }

// prefersRightmost reports whether s is unwinding and the search may be about to end. After local cut-offs
// that is seldom so, and a worker that went far to the right would stay there (see leftmost_cutoff.go).
func (s *scheduler) prefersRightmost() bool { return s.isUnwinding() && s.eligibilityDelay() == 0 }
