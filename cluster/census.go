package cluster

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/tarai/tarai/internal/shared/remote"
)

// What is running is not in the log. Each process tells the submitter in a beat, and the
// submitter calls the workers that have units. Both are repeated, so either may be lost.
const (
	beatSubject = "beat"
	callSubject = "call"
	// A live submitter answers here, so that a second is refused.
	submitterSubject = "submitter"
	// A worker says here what the server has refused it, since it cannot say so in the log.
	refusalSubject = "refusal"
)

// A beat is what one process is doing.
type beat struct {
	Process string
	Numbers []int
	Latest  uint64                   // it is true only of a log that has this record
	Counts  map[string]remote.Counts // Running and Waiting
	Waits   map[string][]string      // the units that each of its own, as PARCEL/INDEX, waits for, if none is running

	// Waits may not fit in one message, so a beat can have several pages. The later ones have only Waits.
	Serial      uint64 // the same on all of them
	Page, Pages int
}

// pages divides b into messages of at most size bytes.
func (b beat) pages(size int) []beat {
	const perWait = 160 // twice what one takes at most, which leaves room for the other fields
	room := size / perWait
	all, left := b.Waits, room
	b.Waits, b.Serial = map[string][]string{}, rand.Uint64()
	pages := []beat{b}
	for id, awaited := range all {
		for _, question := range awaited {
			if left == 0 {
				pages, left = append(pages, beat{Process: b.Process, Serial: b.Serial, Waits: map[string][]string{}, Page: len(pages)}), room
			}
			waits := pages[len(pages)-1].Waits
			waits[id], left = append(waits[id], question), left-1
		}
	}
	pages[0].Pages = len(pages)
	return pages
}

// extend adds the next page to b. One that is out of turn follows a loss, and is dropped.
func (b *beat) extend(page beat) {
	if page.Page == b.Page+1 && page.Serial == b.Serial {
		b.Page++
		for id, awaited := range page.Waits {
			b.Waits[id] = append(b.Waits[id], awaited...)
		}
	}
}

func (b *beat) whole() bool { return b.Page+1 >= b.Pages }

// A call names the workers for which there are units.
type call struct {
	Workers []int
	Dead    []int // those of them whose units anyone may take
	Whole   bool  // no others are dead
}

// A census is this process's attempts.
type census struct {
	sync.Mutex
	attempts map[*attempt]struct{}
	awaited  map[*question]struct{}
}

func (c *census) enter(a *attempt) {
	c.Lock()
	defer c.Unlock()
	if c.attempts == nil {
		c.attempts, c.awaited = map[*attempt]struct{}{}, map[*question]struct{}{}
	}
	c.attempts[a] = struct{}{}
}

func (c *census) leave(a *attempt) {
	c.Lock()
	defer c.Unlock()
	delete(c.attempts, a)
}

func (c *census) all() []*attempt {
	c.Lock()
	defer c.Unlock()
	return slices.Collect(maps.Keys(c.attempts))
}

func (c *census) await(q *question, awaited bool) {
	c.Lock()
	defer c.Unlock()
	if awaited {
		c.awaited[q] = struct{}{}
	} else {
		delete(c.awaited, q)
	}
}

func (s *session) takeCensus() beat {
	c := &s.census
	c.Lock()
	defer c.Unlock()
	b := beat{Process: s.process, Numbers: s.numbers, Counts: map[string]remote.Counts{}}
	begun, finished := s.commits.counts()
	quiet := begun == finished
	for a := range c.attempts {
		away := a.isAway()
		if quiet = quiet && away && !a.children.holdsAny(); a.kind < 0 {
			continue
		}
		counts := b.Counts[a.delivery.record.kind]
		if away {
			counts.Waiting++
		} else {
			counts.Running++
		}
		b.Counts[a.delivery.record.kind] = counts
	}
	if quiet {
		b.Waits = map[string][]string{}
		for q := range c.awaited {
			if _, running := c.attempts[q.asker]; running {
				asker := q.asker.chain.owner + "/" + strconv.Itoa(q.asker.index)
				b.Waits[asker] = append(b.Waits[asker], q.id)
			}
		}
	}
	b.Latest = s.latest.Load()
	return b
}

func (s *session) beat() {
	if s.ledger == nil {
		for _, page := range s.takeCensus().pages(s.c.bodyRoom()) {
			s.announce(beatSubject, page)
		}
	} else {
		s.announce(callSubject, s.ledger.call())
	}
}

func (s *session) announce(subject string, v any) {
	_ = s.c.nc.Publish(s.prefix+live+subject, must(encoder.Marshal(v)))
}

// callTarget has the worker that a stored parcel is for open its lane, which it does not until it is a target.
func (s *session) callTarget(r *record) {
	switch number, targeted := r.target(); {
	case !targeted || number < 0:
	case slices.Contains(s.numbers, number):
		s.heed(call{Workers: []int{number}})
	default:
		s.announce(callSubject, call{Workers: []int{number}})
	}
}

func (s *session) heedCall(m *nats.Msg) {
	var c call
	if decoder.Unmarshal(m.Data, &c) == nil && len(s.numbers) > 0 {
		s.heed(c)
	}
}

func (s *session) heed(c call) {
	for _, number := range c.Workers {
		if seat := slices.Index(s.numbers, number); seat >= 0 {
			s.openLane(workerLane(number), seat)
		} else if slices.Contains(c.Dead, number) {
			s.openLane(workerLane(number), anySeat)
		}
	}
	if !c.Whole {
		return
	}
	in := &s.intake
	in.Lock()
	defer in.Unlock()
	for name, l := range in.lanes {
		if name[0] == 'w' && l.seat == anySeat && !slices.ContainsFunc(c.Dead, func(n int) bool { return workerLane(n) == name }) {
			l.close()
		}
	}
}

// target returns the worker for which a unit is, if it is for one.
func (r *record) target() (int, bool) {
	number, err := strconv.Atoi(r.list)
	return number, err == nil
}
