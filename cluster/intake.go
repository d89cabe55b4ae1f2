package cluster

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tarai/tarai/internal/remote"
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
	name   string
	seat   int // the one that it is for, or anySeat
	close  context.CancelFunc
	ready  []*attempt
	parked bool // it was empty, and a fetch is waiting; or one is waiting for a token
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
			s.feed(ctx, l, c)
		}
		s.dropLane(l)
	}) {
		in.lanes[name] = l
	}
}

func (s *session) dropLane(l *lane) {
	s.intake.Lock()
	left := l.ready
	delete(s.intake.lanes, l.name)
	s.intake.Unlock()
	for _, a := range left {
		a.giveBack(0)
	}
	s.wakeSeats() // a seat may have been waiting to hear from it
}

func (s *session) feed(ctx context.Context, l *lane, c jetstream.Consumer) {
	for {
		n, park := s.intake.awaitHunger(ctx, l)
		if n == 0 {
			return
		}
		if l.name[0] != 'b' {
			n = 1 // the next may need a token
		}
		msgs := s.fetch(ctx, c, n, park)
		if len(msgs) == 0 && !park { // it stays known to be empty only while a fetch waits
			s.settleLane(l, nil, true)
			msgs = s.fetch(ctx, c, n, true)
		}
		var ready []*attempt
		for _, msg := range msgs {
			if a := s.vetBriefly(l, msg); a != nil {
				ready = append(ready, a)
			}
		}
		s.settleLane(l, ready, len(msgs) == 0)
	}
}

// vetBriefly is vet, but leaves a unit whose holder is slow to answer, as a frozen one is, to
// join the lane later.
func (s *session) vetBriefly(l *lane, msg jetstream.Msg) *attempt {
	const brief = 10 * time.Millisecond
	waiting := func() { s.settleLane(l, nil, true) }
	if meta, err := msg.Metadata(); err != nil || meta.NumDelivered == 1 {
		return s.vet(s.take(msg), waiting)
	}
	taken, late := make(chan *lease), make(chan struct{})
	s.spawn(func() {
		lease := s.take(msg)
		select {
		case taken <- lease:
		case <-late:
			if a := s.vet(lease, func() {}); a != nil {
				s.addLate(l, a)
			}
		}
	})
	select {
	case lease := <-taken:
		return s.vet(lease, waiting)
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

// giveBackStale releases the units that have waited too long for a seat. It spares those
// that no other process could take, unless they keep something from the others.
func (s *session) giveBackStale() {
	in := &s.intake
	var stale []*attempt
	in.Lock()
	for _, l := range in.lanes {
		for len(l.ready) > 0 && time.Since(l.ready[0].fetchedAt) > holdFor && (l.seat == anySeat || l.ready[0].gated()) {
			stale, l.ready = append(stale, l.ready[0]), l.ready[1:]
		}
	}
	if len(stale) > 0 {
		in.changed.Broadcast()
	}
	in.Unlock()
	for _, a := range stale {
		a.giveBack(0)
	}
}
