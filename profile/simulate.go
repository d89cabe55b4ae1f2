package profile

import (
	"fmt"
	"slices"
	"time"
)

// MaxWorkers is the largest machine that can be simulated.
const MaxWorkers = 1024

// TypicalSteal is about what it costs Tarai to move work to another worker.
const TypicalSteal = 2 * time.Microsecond

// A Machine is what a simulation runs on. Its workers are as fast as the one that
// recorded the profile, and do not slow each other down.
type Machine struct {
	Workers int
	// Steal is added to a strand that runs on another worker than the one that made it ready.
	Steal time.Duration
}

// A Schedule is the outcome of a simulation.
type Schedule struct {
	Time    time.Duration
	Speedup float64       // over the serial program
	Wasted  time.Duration // spent by workers on speculation that was discarded
	Steals  int64
	Order   []int // the strands that ran, in the order in which they started
	// Uncertain is set if [Default] fell back to stealing the oldest work, in a search that goes on after its cut-offs.
	// The time then depends on the sizes of discarded operands, which are guessed.
	Uncertain bool

	Peak    int64     // the most bytes in use at once
	Holders []Holding // who holds them then, largest first
	Space   []Usage   // bytes in use over time, in at most a thousand steps
}

// Simulate traverses the graph under a policy. It fails if the machine is out of range,
// or the policy takes a strand that is not ready or never takes one that is.
func (p *Profile) Simulate(policy Policy, m Machine) (*Schedule, error) {
	if m.Workers < 1 || m.Workers > MaxWorkers || m.Steal < 0 || m.Steal > time.Second {
		return nil, fmt.Errorf("profile: cannot simulate %d workers with steals of %v: need 1 to %d, and 0 to 1s", m.Workers, m.Steal, MaxWorkers)
	}
	s := newSimulation(p, policy.NewQueue(p, m.Workers), m)
	switch s.queue.(type) {
	case *leftmostFirst, *deques, *earliest, *fifo: // any other queue may expect each strand only once
		s.findSharedWaste()
	}
	s.Uncertain = s.leftmost != nil && m.Workers > 1 && slices.Contains(s.leftmost.oldestFirst, true)
	if err := s.run(); err != nil {
		return nil, fmt.Errorf("profile: the policy %q %w", policy.Name(), err)
	}
	var serial time.Duration
	for i := range p.Strands {
		if strand := &p.Strands[i]; strand.Fate != Wasted {
			serial += strand.Cost + strand.Summary.waiting()
		}
	}
	s.Speedup = ratio(serial, s.Time)
	s.Peak, s.Holders, s.Space = s.space.report(len(p.Sites), s.Time)
	schedule := s.Schedule
	return &schedule, nil
}

// A simulation is driven by the ends of strands.
type simulation struct {
	Schedule
	Machine
	strands    []Strand
	progress   []progress
	workers    []workerState
	successors lists
	victims    lists // the wasted strands that each one aborts
	queue      Queue
	leftmost   *leftmostFirst // the queue, if it is Default's
	queued     int
	idle       []int // a stack, so that a worker that has just ended a strand chooses first
	now        time.Duration
	events     minHeap[event]
	gangs      gangs
	wastes     wastes
	space      *space
	scratch    []int
}

type progress struct {
	began, ends time.Duration
	awaits      int32 // edges
	worker      int16 // that runs it, or else that made it ready
	stage       stage
	aborted     bool
}

type workerState struct {
	freeAt, owes time.Duration
	hasRun       bool
}

type stage uint8

const (
	blocked stage = iota
	queued
	running
	ended
)

type event struct {
	at     time.Duration
	strand int // negative for the end of a time slice; see sliceEvent
}

func (e event) Before(f event) bool { return e.at < f.at || e.at == f.at && e.strand < f.strand }

func newSimulation(p *Profile, queue Queue, m Machine) *simulation {
	n := len(p.Strands)
	s := &simulation{Machine: m, strands: p.Strands, progress: make([]progress, n), queue: queue, space: newSpace(p)}
	s.workers = make([]workerState, m.Workers)
	s.Order = make([]int, 0, n)
	s.successors = newLists(n, func(add func(key, value int)) {
		for i := range p.Strands {
			for _, e := range p.Strands[i].After {
				add(e.From, i)
			}
		}
	})
	s.victims = newLists(n, func(add func(key, value int)) {
		for i := range p.Strands {
			if p.Strands[i].Fate == Wasted {
				add(p.Strands[i].Until, i)
			}
		}
	})
	s.leftmost, _ = queue.(*leftmostFirst)
	for w := m.Workers - 1; w >= 0; w-- {
		s.idle = append(s.idle, w)
	}
	for i := range p.Strands {
		if s.progress[i].awaits = int32(len(p.Strands[i].After)); s.progress[i].awaits == 0 {
			s.scratch = append(s.scratch, i)
		}
	}
	s.release(0, s.scratch)
	return s
}

func (s *simulation) run() error {
	for {
		if err := s.employIdle(); err != nil {
			return err
		}
		if len(s.events) == 0 {
			break
		}
		if s.now = s.events[0].at; s.leftmost != nil {
			s.leftmost.now = s.now
		}
		// All that ends now does so before anything starts, so that its memory is free.
		for len(s.events) > 0 && s.events[0].at == s.now {
			if i := s.events.pop().strand; i < 0 {
				s.endSlice(sliceEvent(i))
			} else if s.progress[i].stage == running && s.progress[i].ends == s.now && (s.leftmost == nil || !s.waitForWaste(i)) {
				s.end(i)
			}
		}
	}
	if s.queued > 0 {
		return fmt.Errorf("leaves %d ready strands that no worker takes", s.queued)
	}
	return nil
}

// employIdle offers work to each idle worker, and has the rest help with summaries.
func (s *simulation) employIdle() error {
	for k := len(s.idle) - 1; k >= 0 && s.queued+s.wastes.offered > 0; {
		worker := s.idle[k]
		i, ok := s.queue.Take(worker)
		if !ok {
			k--
			continue
		}
		waste := s.wastes.shared[i]
		if waste != nil && s.progress[i].stage > queued {
			if !s.takeAgain(waste) {
				continue
			}
		} else if i < 0 || i >= len(s.strands) || s.progress[i].stage != queued {
			return fmt.Errorf("takes strand %d, which is not in its queue", i)
		} else if s.queued--; s.progress[i].aborted {
			s.skip(i)
			continue
		}
		s.idle = slices.Delete(s.idle, k, k+1)
		switch k--; {
		case waste == nil:
			s.start(i, worker)
		case s.isLeftmostFirst(i) && s.helpGangBefore(i, worker):
			s.putBackWaste(i, worker, waste)
		default:
			s.startSlice(i, worker, waste)
		}
	}
	s.helpGangs()
	return nil
}

func (s *simulation) start(i, worker int) {
	strand, p := &s.strands[i], &s.progress[i]
	p.stage, p.began = running, s.now
	if w := &s.workers[worker]; !strand.Waits {
		// A strand that costs nothing only hands out a loop's items, which a worker that is
		// already at it takes for next to nothing. Its steal is charged to the item.
		if int(p.worker) != worker && (strand.Cost > 0 || !w.hasRun || w.freeAt < s.now) {
			s.Steals++
			w.owes = s.Steal
		}
		if p.worker = int16(worker); strand.Cost > 0 {
			p.began, w.owes = s.now+w.owes, 0
		}
	}
	s.Order = append(s.Order, i)
	s.space.start(i, s.now)
	s.endAt(i, p.began+strand.timeOn(1))
	s.gangs.found(i, strand)
}

// skip passes over an aborted strand that has not started, and needs no worker for that.
func (s *simulation) skip(i int) {
	s.progress[i].stage, s.progress[i].began = running, -1
	s.endAt(i, s.now)
}

func (s *simulation) endAt(i int, at time.Duration) {
	s.progress[i].ends = at
	s.events.push(event{at, i})
}

func (s *simulation) end(i int) {
	strand, p := &s.strands[i], &s.progress[i]
	p.stage = ended
	s.space.end(i, s.now)
	if p.began >= 0 && !strand.Waits {
		s.idle = append(s.gangs.disband(i, s.idle), int(p.worker))
		s.workers[p.worker].freeAt, s.workers[p.worker].hasRun = s.now, true
		if strand.Fate == Wasted {
			s.addWaste(max(s.now-p.began, 0))
		}
	}
	if strand.Fate != Wasted {
		s.Time = s.now
	}
	if strand.Fate == Wasted {
		s.endWaste(s.wastes.shared[i])
	}
	if s.leftmost != nil {
		s.leftmost.strandEnded(i)
	}
	for _, victim := range s.victims.of(i) {
		v := &s.progress[victim]
		if v.aborted = true; v.stage == running {
			s.endAt(int(victim), s.now)
		}
	}
	s.scratch = s.scratch[:0]
	for _, next := range s.successors.of(i) {
		if s.progress[next].awaits--; s.progress[next].awaits == 0 {
			s.scratch = append(s.scratch, int(next))
		}
	}
	s.release(int(p.worker), s.scratch)
}

// release hands the strands that worker has made ready to the policy, unless they need no worker.
func (s *simulation) release(worker int, ready []int) {
	forQueue := ready[:0]
	for _, i := range ready {
		p := &s.progress[i]
		switch p.worker = int16(worker); {
		case p.aborted:
			s.skip(i)
		case s.strands[i].Waits:
			s.start(i, worker)
		default:
			p.stage, forQueue = queued, append(forQueue, i)
		}
	}
	if len(forQueue) > 0 {
		s.queued += len(forQueue)
		s.queue.Put(worker, forQueue)
	}
}

// lists maps each key below a bound to some values, in two flat arrays.
type lists struct{ starts, values []int32 }

// newLists calls pairs twice, and it must add the same pairs each time.
func newLists(keys int, pairs func(add func(key, value int))) lists {
	l := lists{starts: make([]int32, keys+2)}
	pairs(func(key, _ int) { l.starts[key+2]++ })
	for k := 2; k < len(l.starts); k++ {
		l.starts[k] += l.starts[k-1]
	}
	l.values = make([]int32, l.starts[keys+1])
	pairs(func(key, value int) {
		l.values[l.starts[key+1]] = int32(value)
		l.starts[key+1]++
	})
	return l
}

func (l lists) of(key int) []int32 { return l.values[l.starts[key]:l.starts[key+1]] }
