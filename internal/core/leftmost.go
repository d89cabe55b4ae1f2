package core

import (
	"time"

	"github.com/tarai/tarai/internal/lockfree"
)

// A waitList holds waiting work, sorted by position. A waitEntry is one piece of that work.
type (
	waitList[T any]  = lockfree.List[*position, T]
	waitEntry[T any] = lockfree.ListEntry[*position, T]
)

// Leftmost order.
//
// Work stealing takes a worker's oldest fork, because that has the most work under it. But the oldest fork is
// also the rightmost in the serial program, and a search for the leftmost solution seldom gets that far.
// Thieves would spend their time on work that is then discarded.
//
// So the scheduler tells two kinds of work apart. Work is non-speculative if the serial program is sure to
// run it, failures aside. An idle worker takes that first, and steals the oldest. All other work is
// speculative. The further left it is, the likelier it is to be needed, so an idle worker takes the leftmost.
// This is the parallel depth-first schedule of Blelloch, Gibbons and Matias. Under DepthFirst all work counts
// as speculative, and under WorkStealing none does.
//
// The very leftmost operand is also the smallest, and is often not worth a steal. Its size is unknown. But it
// has waited for as long as the work to its left has run, and the operands of one fork are often alike. So an
// operand becomes eligible once it has waited for one time slice. An idle worker takes the leftmost eligible
// operand, and takes another only if none is eligible.
//
// This file chooses among the waiting work. The other parts of the mechanism are:
//
//	leftmost_position.go   comparing two pieces of stolen work in serial order
//	leftmost_pending.go    reaching operands that are not the oldest in their deque
//	leftmost_timeslice.go  reading the clock, and choosing the length of a time slice
//	leftmost_yield.go      pausing a worker in favour of work further left
//	leftmost_stall.go      resuming paused workers if one of them may hold a lock
//	leftmost_cutoff.go     giving up the order in searches, such as game trees, that it does not suit
//	leftmost_unwinding.go  reversing the order while a solution returns

// isEligible reports whether the operand has waited long enough to be worth a steal.
func (s *scheduler) isEligible(operand pendingOperand, pass *stealPass) bool {
	return !operand.isOrdered() || pass.time()-operand.eligibleAt >= s.eligibilityDelay()
}

// A stealPass is one worker's pass over the deques of the others.
type stealPass struct {
	at           time.Duration // the clock, read at most once in a pass; zero until it is needed
	addedPending bool          // the pass has added a pending operand
}

func (pass *stealPass) time() time.Duration {
	if pass.at == 0 {
		pass.at = now()
	}
	return pass.at
}

// visit steals victim's cells, oldest first. If it comes to a non-speculative one, it returns that. It makes
// the speculative ones pending, and stops after the first that is not eligible yet or has no position of its
// own.
func (pass *stealPass) visit(victim *worker, force bool) (_ pendingOperand, found bool) {
	for stolen := victim.steal(force); stolen != nil; stolen = victim.steal(false) {
		operand := newPendingOperand(stolen, victim)
		if operand.isNonSpeculative() {
			return operand, true
		}
		victim.scheduler.addPending(operand)
		pass.addedPending = true
		if !operand.isOrdered() || !victim.scheduler.isEligible(operand, pass) {
			break
		}
	}
	return pendingOperand{}, false
}

// finish makes sure that a worker comes for the operands that the pass has left pending.
func (pass *stealPass) finish(s *scheduler, from *env) {
	if pass.addedPending && s.pending.First() != nil {
		s.notify(from)
	}
}

// bestPending returns the leftmost pending operand that is eligible, or else the one that has waited longest,
// or nil. While s is unwinding, only the operands that are listed with a nil position are eligible (see
// addPending).
func (s *scheduler) bestPending(pass *stealPass) (best *waitEntry[pendingOperand], eligible bool) {
	unwinding, rightmost := s.isUnwinding(), s.prefersRightmost()
	for e := range s.pending.All() {
		if e.Key == nil || !unwinding && s.isEligible(e.Value, pass) {
			return e, true
		}
		if best == nil || e.Value.eligibleAt < best.Value.eligibleAt ||
			rightmost && e.Value.eligibleAt == best.Value.eligibleAt {
			best = e
		}
	}
	return best, false
}

// chooseNext returns the pending operand or the yielder that should run next, or neither. A yielder goes
// first unless an eligible operand is to its left.
func (s *scheduler) chooseNext(pass *stealPass) (*waitEntry[pendingOperand], *waitEntry[yielder]) {
	e, eligible := s.bestPending(pass)
	if !eligible && s.prefersRightmost() {
		if y := s.yielders.Last(); y != nil && (e == nil || e.Key.Before(y.Key)) {
			return nil, y
		}
	} else if y := s.yielders.First(); y != nil && (!eligible || !e.Key.Before(y.Key)) {
		return nil, y
	}
	return e, nil
}

// takeLeftmost claims the work that chooseNext picks: a job for w, or a yielder that is to get w's slot.
func (w *worker) takeLeftmost(pass *stealPass) (*Job, *yielder) {
	s := w.scheduler
	for {
		switch e, y := s.chooseNext(pass); {
		case y != nil:
			if y.Claim() {
				return nil, &y.Value
			}
		case e == nil:
			return nil, nil
		case e.Claim():
			return w.beginStolen(e.Value), nil
		}
	}
}

// hasWorkBefore reports whether waiting work should run before w's own. That is non-speculative work, or a
// yielder or an eligible operand to w's left. t is the task that w is running.
func (w *worker) hasWorkBefore(t *Task) bool {
	s, pass := w.scheduler, stealPass{at: w.clock}
	s.stealList.visit(w.jobs, func(victim *worker) bool {
		if victim == w {
			return false
		}
		operand, found := pass.visit(victim, false)
		if found {
			s.addPending(operand)
			pass.addedPending = true
		}
		return found
	})
	pass.finish(s, t.env)
	if y := s.yielders.First(); y != nil && y.Key.Before(w.position) {
		return true
	}
	e, eligible := s.bestPending(&pass)
	return eligible && e.Key.Before(w.position)
}
