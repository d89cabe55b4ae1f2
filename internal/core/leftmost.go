package core

import "time"

// Work is certain if the serial program is sure to run it, failures aside. An idle worker takes certain work
// first, and of that the oldest fork, which has the most work under it. The rest is speculative, and the further
// left it is, the likelier it is to be needed. So the worker takes the leftmost: an offer (see offer.go), or the work of a
// worker that has yielded (see yield.go). This is the parallel depth-first schedule of Blelloch, Gibbons and Matias.
// Under DepthFirst all work counts as speculative, and under WorkStealing none does.
//
// The very leftmost operand is the smallest too, and often not worth a steal. Its size is not known, but the work to its
// left has taken as long as it has waited, and operands of one fork are often alike. So an operand is ripe once
// it has waited for one quantum, and others are taken only if nothing is ripe.

func (p *scheduler) isRipe(o offer, s *survey) bool {
	return !o.isOrdered() || s.time()-o.ripeAt >= p.ripeningDelay()
}

// survey is one look at the stacks of a pool's workers.
type survey struct {
	at     time.Duration // the clock; zero until it is needed
	listed bool          // whether it has listed an offer
}

func (s *survey) time() time.Duration {
	if s.at == 0 {
		s.at = now()
	}
	return s.at
}

// visit lists victim's ripe speculative cells, and one more. It stops at a certain cell, and returns that.
func (s *survey) visit(victim *worker, force bool) (_ offer, found bool) {
	for op := victim.steal(force); op != nil; op = victim.steal(false) {
		o := offerOf(op, victim)
		if o.isCertain() {
			return o, true
		}
		victim.scheduler.listOffer(o)
		if s.listed = true; !o.isOrdered() || !victim.scheduler.isRipe(o, s) {
			break
		}
	}
	return offer{}, false
}

// finish announces the offers that were listed.
func (s *survey) finish(p *scheduler, from *env) {
	if s.listed && p.offers.first() != nil {
		p.notify(from)
	}
}

// bestOffer returns the leftmost offer that is ripe, or else the oldest, or nil. While p is unwinding, only certain ones are ripe.
func (p *scheduler) bestOffer(s *survey) (best *waitEntry[offer], ripe bool) {
	unwinding, rightmost := p.isUnwinding(), p.prefersRightmost()
	for e := range p.offers.all() {
		if e.order == nil || !unwinding && p.isRipe(e.value, s) {
			return e, true
		}
		if best == nil || e.value.ripeAt < best.value.ripeAt || rightmost && e.value.ripeAt == best.value.ripeAt {
			best = e
		}
	}
	return best, false
}

// choose returns the offer or the yielder that should go next, or neither.
func (p *scheduler) choose(s *survey) (*waitEntry[offer], *waitEntry[yielder]) {
	e, ripe := p.bestOffer(s)
	if !ripe && p.prefersRightmost() {
		if y := p.yielders.last(); y != nil && (e == nil || e.order.before(y.order)) {
			return nil, y
		}
	} else if y := p.yielders.first(); y != nil && (!ripe || !e.order.before(y.order)) {
		return nil, y
	}
	return e, nil
}

// takeLeftmost claims the leftmost waiting work. That is a job for w, or a worker that is to have w's place.
func (w *worker) takeLeftmost(s *survey) (*Job, *yielder) {
	p := w.scheduler
	for {
		switch e, y := p.choose(s); {
		case y != nil:
			if y.claim() {
				return nil, &y.value
			}
		case e == nil:
			return nil, nil
		case e.claim():
			return w.accept(e.value), nil
		}
	}
}

// hasWorkBefore reports whether certain work is waiting, or ripe work to the left of w's.
func (w *worker) hasWorkBefore(t *Task) bool {
	p, s := w.scheduler, survey{at: w.clock}
	p.stealList.visit(w.jobs, func(victim *worker) bool {
		if victim == w {
			return false
		}
		o, found := s.visit(victim, false)
		if found {
			p.listOffer(o)
			s.listed = true
		}
		return found
	})
	s.finish(p, t.env)
	if y := p.yielders.first(); y != nil && y.order.before(w.position) {
		return true
	}
	e, ripe := p.bestOffer(&s)
	return ripe && e.order.before(w.position)
}
