package cluster

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tarai/tarai/internal/shared/delay"
)

// A delivery is a parcel that this process has leased. The lease ends when each of its units has
// been committed, handed back in another parcel, or given up.
type delivery struct {
	*chain
	lease    *lease
	record   *record
	attempts []*attempt    // by the index of their units
	lapses   atomic.Uint64 // the session's count when it last knew that it was the latest holder

	mu        sync.Mutex
	unsettled int  // units
	givenUp   bool // some are neither committed nor handed back
	finished  finished
}

// accept returns the attempts that are to run at a leased parcel now. It calls waiting before it waits for a token.
func (s *session) accept(l *lease, waiting func()) []*attempt {
	if l == nil {
		return nil
	}
	r := s.parse(l.msg.Subject(), must(l.msg.Metadata()).Sequence.Stream, l.msg.Headers(), l.msg.Data())
	d := &delivery{lease: l, record: r, unsettled: r.units}
	d.chain = newChain(s, r.parcel, d.lose)
	d.finished.init(r.units)
	d.lapses.Store(s.lapseCount())
	for index := range r.units {
		d.attempts = append(d.attempts, newAttempt(d, index))
	}
	switch {
	case !d.isBatch():
		if d.attempts[0].vet(waiting) {
			return d.attempts
		}
	case !s.ok(d.unpack()):
		d.giveUp(r.units, 0)
	case !l.again:
		return d.attempts
	default:
		s.commitInBackground(d.divide)
	}
	return nil
}

func (d *delivery) isBatch() bool { return d.record.units > 1 }

// unpack gives each attempt its unit.
func (d *delivery) unpack() error {
	units, err := d.s.unitsOf(d.s.ctx, d.record)
	if err != nil {
		return err
	}
	for i, a := range d.attempts {
		a.unit = &units[i]
	}
	return nil
}

// divide takes over a batch whose holder was lost. Each unit that is left goes into a parcel of its
// own, where its tries are counted: one of them may be what kills its workers.
func (d *delivery) divide() {
	h, err := d.takeOver(d.s.ctx, len(d.attempts))
	if !d.s.ok(err) {
		d.giveUp(len(d.attempts), 0)
		return
	}
	d.settle(len(h.closed))
	var left []*attempt
	var parcels []*parcel
	for _, a := range d.attempts {
		if !h.closed[a.index] {
			c := a.asChild()
			c.Released = h.released[a.index]
			left, parcels = append(left, a), append(parcels, &parcel{route: c.route, id: a.id, status: statusAgain, children: []child{c}})
		}
	}
	d.handBack(left, parcels)
}

// shareOnDemand hands back the units of a batch that have not started, once another process is waiting for
// work in their lane. Until then they stay, and so run in order.
func (d *delivery) shareOnDemand(l *lane) {
	const soonest, latest = 10 * time.Millisecond, 200 * time.Millisecond
	s := d.s
	for pause := soonest; delay.For(s.ctx, pause) && s.intake.holds(l, d); pause = min(2*pause, latest) {
		ctx, cancel := context.WithTimeout(s.ctx, attemptTimeout)
		info, err := l.consumer.Info(ctx)
		if cancel(); err != nil || info.NumWaiting == 0 {
			continue
		}
		s.commits.begin()
		defer s.commits.end(1)
		spare := s.intake.withdraw(l, func(a *attempt) bool { return a.delivery == d })
		children := make([]child, len(spare))
		for i, a := range spare {
			children[i] = a.asChild()
		}
		d.finished.expectFewer(len(spare))
		d.handBack(spare, s.pack(children, func(_ route, n int) int { return spreadOver(n) }))
		return
	}
}

// handBack moves units to new parcels, which hold them in the same order.
func (d *delivery) handBack(attempts []*attempt, parcels []*parcel) {
	for _, p := range parcels {
		n := len(p.children)
		if d.add(record{moved: n}, step{Closed: indexesOf(attempts[:n])}, p) != nil {
			d.giveUp(len(attempts), 0)
			return
		}
		d.settle(n)
		attempts = attempts[n:]
	}
}

func indexesOf(attempts []*attempt) []int {
	indexes := make([]int, len(attempts))
	for i, a := range attempts {
		indexes[i] = a.index
	}
	return indexes
}

// settle notes that the log has the outcome of n more units.
func (d *delivery) settle(n int) { d.account(n, false, 0) }

// giveUp notes that n units are to be delivered again, after a delay.
func (d *delivery) giveUp(n int, after time.Duration) { d.account(n, true, after) }

func (d *delivery) account(n int, givenUp bool, after time.Duration) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.givenUp = d.givenUp || givenUp
	switch d.unsettled -= n; {
	case n == 0 || d.unsettled > 0 || d.superseded.Load():
	case d.givenUp:
		d.s.release(d.lease, after)
	default:
		d.s.finish(d.lease)
	}
}

// lose aborts the handlers, since another process has taken over.
func (d *delivery) lose() {
	d.s.stopRenewing(d.lease)
	for _, a := range d.attempts {
		a.noteAbort(nil)
	}
}

// memberID returns the id of a unit, which it keeps when a lost batch is divided.
func (d *delivery) memberID(index int) string {
	if d.isBatch() {
		return fmt.Sprint(d.owner, "-", index)
	}
	return d.owner
}
