package core

import (
	"time"

	"github.com/tarai/tarai/internal/lockfree"
)

// waitList is waiting work in serial order, and waitEntry is one piece of that work.
type (
	waitList[T any]  = lockfree.List[*position, T]
	waitEntry[T any] = lockfree.ListEntry[*position, T]
)

// Work is certain if the serial program is sure to run it, failures aside. An idle worker takes certain work
// first, and of that the oldest fork, which has the most work under it. The rest is speculative, and the further
// left it is, the likelier it is to be needed. So the worker takes the leftmost: an offer (see offer.go), or the work of a
// worker that has yielded (see yield.go). This is the parallel depth-first schedule of Blelloch, Gibbons and Matias.
// Under DepthFirst all work counts as speculative, and under WorkStealing none does.
//
// The very leftmost operand is the smallest too, and often not worth a steal. Its size is not known, but the work to its
// left has taken as long as it has waited, and operands of one fork are often alike. So an operand is ripe once
// it has waited for one quantum, and others are taken only if nothing is ripe.

func (p *scheduler) isEligible(o pendingOperand, s *stealPass) bool {
	return !o.isOrdered() || s.time()-o.eligibleAt >= p.eligibilityDelay()
}

// stealPass is one look at the stacks of a pool's workers.
type stealPass struct {
	at           time.Duration // the clock; zero until it is needed
	addedPending bool          // whether it has listed an offer
}

func (s *stealPass) time() time.Duration {
	if s.at == 0 {
		s.at = now()
	}
	return s.at
}

// visit lists victim's ripe speculative cells, and one more. It stops at a certain cell, and returns that.
func (s *stealPass) visit(victim *worker, force bool) (_ pendingOperand, found bool) {
	for op := victim.steal(force); op != nil; op = victim.steal(false) {
		o := newPendingOperand(op, victim)
		if o.isNonSpeculative() {
			return o, true
		}
		victim.scheduler.addPending(o)
		if s.addedPending = true; !o.isOrdered() || !victim.scheduler.isEligible(o, s) {
			break
		}
	}
	return pendingOperand{}, false
}

// finish announces the offers that were listed.
func (s *stealPass) finish(p *scheduler, from *env) {
	if s.addedPending && p.pending.First() != nil {
		p.notify(from)
	}
}

// bestPending returns the leftmost offer that is ripe, or else the oldest, or nil. While p is unwinding, only certain ones are ripe.
func (p *scheduler) bestPending(s *stealPass) (best *waitEntry[pendingOperand], ripe bool) {
	unwinding, rightmost := p.isUnwinding(), p.prefersRightmost()
	for e := range p.pending.All() {
		if e.Key == nil || !unwinding && p.isEligible(e.Value, s) {
			return e, true
		}
		if best == nil || e.Value.eligibleAt < best.Value.eligibleAt || rightmost && e.Value.eligibleAt == best.Value.eligibleAt {
			best = e
		}
	}
	return best, false
}

// chooseNext returns the offer or the yielder that should go next, or neither.
func (p *scheduler) chooseNext(s *stealPass) (*waitEntry[pendingOperand], *waitEntry[yielder]) {
	e, ripe := p.bestPending(s)
	if !ripe && p.prefersRightmost() {
		if y := p.yielders.Last(); y != nil && (e == nil || e.Key.Before(y.Key)) {
			return nil, y
		}
	} else if y := p.yielders.First(); y != nil && (!ripe || !e.Key.Before(y.Key)) {
		return nil, y
	}
	return e, nil
}

// takeLeftmost claims the leftmost waiting work. That is a job for w, or a worker that is to have w's place.
func (w *worker) takeLeftmost(s *stealPass) (*Job, *yielder) {
	p := w.scheduler
	for {
		switch e, y := p.chooseNext(s); {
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

// hasWorkBefore reports whether certain work is waiting, or ripe work to the left of w's.
func (w *worker) hasWorkBefore(t *Task) bool {
	p, s := w.scheduler, stealPass{at: w.clock}
	p.stealList.visit(w.jobs, func(victim *worker) bool {
		if victim == w {
			return false
		}
		o, found := s.visit(victim, false)
		if found {
			p.addPending(o)
			s.addedPending = true
		}
		return found
	})
	s.finish(p, t.env)
	if y := p.yielders.First(); y != nil && y.Key.Before(w.position) {
		return true
	}
	e, ripe := p.bestPending(&s)
	return ripe && e.Key.Before(w.position)
}
