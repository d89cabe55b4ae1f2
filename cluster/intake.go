package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tarai/tarai/internal/shared/remote"
)

// JetStream has no priorities, so units go into lanes, each with a consumer: five bands of
// priority, five more for each limited kind, and one for each worker that is a target.
// A process fetches only while it has an idle seat, and gives that the best of what
// the lanes have next.
type intake struct {
	sync.Mutex
	changed sync.Cond
	lanes   map[string]*lane
	hungry  []bool // by seat
	idle    int
	pace    time.Duration // of recent handlers
}

type lane struct {
	name     string
	seat     int // the one that it is for, or anySeat
	close    context.CancelFunc
	consumer jetstream.Consumer
	ready    []*attempt
	batch    int  // how many units its parcels have had of late; only its feeder uses this
	parked   bool // it was empty, and a fetch is waiting; or one is waiting for a token
}

const (
	anySeat = -1
	bands   = 5
	// fetchAhead is how much work a fetch takes beyond what the idle seats need.
	fetchAhead, maxFetch = 5 * time.Millisecond, 64
	// holdFor is how long a unit may wait for a seat here, when another process may have one.
	holdFor = 100 * time.Millisecond
)

func bandOf(priority int) int {
	band, _ := slices.BinarySearch([]int{-100, -1, 0, 99}, priority)
	return band
}

// laneOf returns the lane of a kind's band. Each limited kind has its own, so that a unit
// that waits for a token is in no other's way.
func (l *runLog) laneOf(kind, band int) string {
	if kind < 0 || l.Kinds[kind].Limit < 0 {
		return fmt.Sprint("b", band)
	}
	return fmt.Sprintf("k%db%d", kind, band)
}

// isBandLane reports whether a lane is for any unit of a band, with no limit or target.
func isBandLane(name string) bool { return name[0] == 'b' }

func workerLane(number int) string { return fmt.Sprint("w", number) }

// strandedLane has no consumer.
const strandedLane = "none"

func (in *intake) init(seats int) {
	in.changed.L, in.lanes, in.hungry, in.pace = in, map[string]*lane{}, make([]bool, seats), time.Second
}

func (in *intake) wakeLanes() {
	in.Lock()
	defer in.Unlock()
	in.changed.Broadcast()
}

func (s *session) openLanes() {
	for kind := -1; kind < len(s.Kinds); kind++ {
		for band := range bands {
			if kind < 0 || s.Kinds[kind].Limit > 0 {
				s.openLane(s.laneOf(kind, band), anySeat)
			}
		}
	}
}

// openLane starts to fetch from a lane, unless this process already does.
func (s *session) openLane(name string, seat int) {
	in := &s.intake
	in.Lock()
	defer in.Unlock()
	if in.lanes[name] != nil {
		return
	}
	l := &lane{name: name, seat: seat}
	ctx, cancel := context.WithCancel(context.Background())
	l.close = cancel
	if s.spawn(func() {
		defer context.AfterFunc(s.ctx, cancel)()
		defer context.AfterFunc(ctx, in.wakeLanes)()
		if c, err := s.consumer(ctx, name, "unit."+name+".>"); ctx.Err() == nil && s.ok(err) {
			l.consumer = c
			s.feed(ctx, l)
		}
		s.dropLane(l)
	}) {
		in.lanes[name] = l
	}
}

func (s *session) dropLane(l *lane) {
	s.intake.Lock()
	left := l.ready
	l.ready = nil
	delete(s.intake.lanes, l.name)
	s.intake.Unlock()
	for _, a := range left {
		a.giveBack(0)
	}
	s.wakeSeats() // a seat may have been waiting to hear from it
}

func (s *session) feed(ctx context.Context, l *lane) {
	for {
		n, park := s.intake.awaitHunger(ctx, l)
		if n == 0 {
			return
		}
		if n = max(n/max(l.batch, 1), 1); !isBandLane(l.name) {
			n = 1 // the next may need a token
		}
		msgs := s.fetch(ctx, l.consumer, n, park)
		if len(msgs) == 0 && !park { // it stays known to be empty only while a fetch waits
			s.settleLane(l, nil, true)
			msgs = s.fetch(ctx, l.consumer, n, true)
		}
		var ready []*attempt
		for _, msg := range msgs {
			attempts := s.acceptBriefly(l, msg)
			ready, l.batch = append(ready, attempts...), len(attempts)
		}
		s.settleLane(l, ready, len(msgs) == 0)
		s.offerToShare(l, ready)
	}
}

// offerToShare watches for demand for each batch among the attempts, which are ready.
func (s *session) offerToShare(l *lane, attempts []*attempt) {
	for _, a := range attempts {
		if a.index == 1 {
			s.spawn(func() { a.delivery.shareOnDemand(l) })
		}
	}
}

// acceptBriefly is accept, but leaves a parcel whose holder is slow to answer, as a frozen one is, to
// join the lane later.
func (s *session) acceptBriefly(l *lane, msg jetstream.Msg) []*attempt {
	const brief = 10 * time.Millisecond
	waiting := func() { s.settleLane(l, nil, true) }
	if meta, err := msg.Metadata(); err != nil || meta.NumDelivered == 1 {
		return s.accept(s.take(msg), waiting)
	}
	taken, late := make(chan *lease), make(chan struct{})
	s.spawn(func() {
		lease := s.take(msg)
		select {
		case taken <- lease:
		case <-late:
			for _, a := range s.accept(lease, func() {}) { // one at most, since a lost batch is divided
				s.addLate(l, a)
			}
		}
	})
	select {
	case lease := <-taken:
		return s.accept(lease, waiting)
	case <-time.After(brief):
		close(late)
		return nil
	}
}

func (s *session) addLate(l *lane, a *attempt) {
	in := &s.intake
	in.Lock()
	open := in.lanes[l.name] == l
	if open {
		a.fetchedAt, l.ready = time.Now(), append(l.ready, a)
	}
	in.Unlock()
	if open {
		s.wakeSeats()
	} else {
		a.giveBack(0)
	}
}

// holds reports whether any of a parcel's units is waiting for a seat.
func (in *intake) holds(l *lane, d *delivery) bool {
	in.Lock()
	defer in.Unlock()
	return slices.ContainsFunc(l.ready, func(a *attempt) bool { return a.delivery == d })
}

// withdraw removes the chosen attempts from those that are waiting for a seat.
func (in *intake) withdraw(l *lane, chosen func(*attempt) bool) (withdrawn []*attempt) {
	in.Lock()
	defer in.Unlock()
	l.ready = slices.DeleteFunc(l.ready, func(a *attempt) bool {
		if !chosen(a) {
			return false
		}
		withdrawn = append(withdrawn, a)
		return true
	})
	if len(withdrawn) > 0 {
		in.changed.Broadcast()
	}
	return withdrawn
}

// awaitHunger returns how many units to fetch for l, once any are wanted, or zero if ctx
// ends. It also says whether the lane is known to be empty.
func (in *intake) awaitHunger(ctx context.Context, l *lane) (n int, empty bool) {
	in.Lock()
	defer in.Unlock()
	for ctx.Err() == nil && (len(l.ready) > 0 || in.idle == 0 || l.seat != anySeat && !in.hungry[l.seat]) {
		l.parked = false
		in.changed.Wait()
	}
	if ctx.Err() != nil {
		return 0, false
	}
	return min(in.idle+int(fetchAhead/max(in.pace, time.Microsecond)), maxFetch), l.parked
}

// settleLane notes what a fetch has brought.
func (s *session) settleLane(l *lane, ready []*attempt, parked bool) {
	in := &s.intake
	in.Lock()
	for _, a := range ready {
		a.fetchedAt = time.Now()
	}
	l.ready, l.parked = append(l.ready, ready...), parked
	in.Unlock()
	s.wakeSeats()
}

// wakeSeats wakes those that can now choose a unit.
func (s *session) wakeSeats() {
	in := &s.intake
	in.Lock()
	var woken []int
	spare := 0
	for _, l := range in.lanes {
		if l.seat == anySeat {
			spare += len(l.ready)
		}
	}
	for seat, hungry := range in.hungry {
		if !hungry {
			continue
		}
		if best := in.best(seat); best != nil && (best.seat == seat || spare > 0) {
			if in.setHungry(seat, false); best.seat != seat {
				spare--
			}
			woken = append(woken, seat)
		}
	}
	in.Unlock()
	for _, seat := range woken {
		s.host.Wake(seat)
	}
}

func (in *intake) setHungry(seat int, hungry bool) {
	if hungry == in.hungry[seat] {
		return
	}
	if in.hungry[seat] = hungry; hungry {
		in.idle++
	} else {
		in.idle--
	}
}

// best returns the lane whose next unit the seat should take, or nil if none has one or
// some have yet to say.
func (in *intake) best(seat int) (best *lane) {
	for _, l := range in.lanes {
		switch {
		case l.seat != seat && l.seat != anySeat:
		case len(l.ready) == 0:
			if !l.parked {
				return nil
			}
		case best == nil || l.seat == seat || best.seat != seat && l.ready[0].before(best.ready[0]):
			best = l
		}
	}
	return best
}

func (s *session) Next(seat int) remote.Attempt {
	in := &s.intake
	in.Lock()
	defer in.Unlock()
	l := in.best(seat)
	if in.setHungry(seat, l == nil); l == nil {
		in.changed.Broadcast()
		return nil
	}
	a := l.ready[0]
	if l.ready = l.ready[1:]; len(l.ready) == 0 && in.idle > 0 {
		in.changed.Broadcast()
	}
	return a
}

func (in *intake) notePace(took time.Duration) {
	in.Lock()
	defer in.Unlock()
	// It learns of long handlers at once, and of short ones by degrees.
	in.pace = max(took, in.pace/2)
}

// giveBackStale releases the units that have waited too long for a seat. It spares those that no other
// process could take, unless they keep something from the others; and batches, which are shared on demand.
func (s *session) giveBackStale() {
	in := &s.intake
	in.Lock()
	lanes := slices.Collect(maps.Values(in.lanes))
	in.Unlock()
	for _, l := range lanes {
		for _, a := range in.withdraw(l, func(a *attempt) bool {
			return !a.delivery.isBatch() && time.Since(a.fetchedAt) > holdFor && (l.seat == anySeat || a.gated())
		}) {
			a.giveBack(0)
		}
	}
}
