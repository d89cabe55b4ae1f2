package profile

import (
	"fmt"
	"slices"
	"time"
)

// MaxWorkers is the most workers that can be simulated.
const MaxWorkers = 1024

// TypicalSteal is about what it costs Tarai to move work to another worker.
const TypicalSteal = 2 * time.Microsecond

// A Machine is what a simulation runs on. Its workers are as fast as the processor that recorded the profile,
// and do not slow each other down.
type Machine struct {
	Workers int
	// Steal is the time that is added to a strand if the worker that runs it is not the one that made it ready.
	Steal time.Duration
}

// A Schedule is the outcome of a simulation.
type Schedule struct {
	Time    time.Duration // how long the run takes
	Speedup float64       // the serial program's time, divided by Time
	Wasted  time.Duration // the time that workers spent on speculative work that was discarded
	Steals  int64         // how many strands moved to another worker
	Order   []int         // the strands that ran, in the order in which they started
	// Uncertain is set if [Default] fell back to stealing the oldest work, as it does in a search that
	// continues after it has discarded operands. Time then depends on the sizes of those operands, which are
	// only estimated.
	Uncertain bool

	Peak    int64     // the most bytes in use at once
	Holders []Holding // those bytes by call site, largest first
	Space   []Usage   // bytes in use over time, in at most a thousand steps
}

// Simulate predicts a run of the program on the machine m, under a policy. It fails if m is out of range, if
// the policy takes a strand that is not ready, or if the policy never takes a strand that is ready.
func (p *Profile) Simulate(policy Policy, m Machine) (*Schedule, error) {
	if m.Workers < 1 || m.Workers > MaxWorkers || m.Steal < 0 || m.Steal > time.Second {
		return nil, fmt.Errorf("profile: cannot simulate %d workers with steals of %v: need 1 to %d, and 0 to 1s", m.Workers, m.Steal, MaxWorkers)
	}
	s := newSimulation(p, policy.NewQueue(p, m.Workers), m)
	switch s.queue.(type) {
	case *leftmostFirst, *deques, *serialQueue, *fifo: // a user's queue may expect to be given each strand only once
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

// A simulation is one discrete-event run of a graph. The events are the ends of strands and of time slices.
// After the events of each instant, idle workers take strands from the policy's queue.
type simulation struct {
	Schedule
	Machine
	strands    []Strand
	progress   []progress // by strand
	workers    []workerState
	successors lists // the strands that depend on each strand
	aborts     lists // the wasted strands that are aborted when each strand ends
	queue      Queue
	leftmost   *leftmostFirst // the queue, if it is Default's
	queued     int            // how many strands are in the stage queued
	idle       []int          // a stack, so that a worker that has just ended a strand chooses first
	now        time.Duration
	events     minHeap[event]
	help       summaryHelp
	wastes     wasteState
	space      *space
	scratch    []int
}

// A progress is the state of one strand in a simulation.
type progress struct {
	began, ends time.Duration // began is negative for a strand that has had no worker to itself
	unmetEdges  int32         // how many of its edges come from strands that have not ended
	worker      int16         // the worker that runs it, or else the one that made it ready
	stage       stage
	aborted     bool
}

type workerState struct {
	freeAt, unpaidSteal time.Duration // when it last became idle; the cost of a steal that it has yet to pay
	hasRun              bool
}

type stage uint8

const (
	blocked stage = iota // it depends on a strand that has not ended
	queued               // it is ready, and in the policy's queue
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
	s.aborts = newLists(n, func(add func(key, value int)) {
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
		if s.progress[i].unmetEdges = int32(len(p.Strands[i].After)); s.progress[i].unmetEdges == 0 {
			s.scratch = append(s.scratch, i)
		}
	}
	s.makeReady(0, s.scratch)
	return s
}

func (s *simulation) run() error {
	for {
		if err := s.assignIdle(); err != nil {
			return err
		}
		if len(s.events) == 0 {
			break
		}
		if s.now = s.events[0].at; s.leftmost != nil {
			s.leftmost.now = s.now
		}
		// End all the strands that are due before starting any, so that their memory is free.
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

// assignIdle asks the policy for a strand for each idle worker. The workers that get none help with summaries.
func (s *simulation) assignIdle() error {
	for k := len(s.idle) - 1; k >= 0 && s.queued+s.wastes.copies > 0; {
		worker := s.idle[k]
		i, ok := s.queue.Take(worker)
		if !ok {
			k--
			continue
		}
		waste := s.wastes.shared[i]
		if waste != nil && s.progress[i].stage > queued {
			if !s.takeCopy(waste) {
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
		case s.isLeftmostFirst(i) && s.helpSummaryBefore(i, worker):
			s.putBackWaste(i, worker, waste)
		default:
			s.startSlice(i, worker, waste)
		}
	}
	s.helpSummaries()
	return nil
}

func (s *simulation) start(i, worker int) {
	strand, p := &s.strands[i], &s.progress[i]
	p.stage, p.began = running, s.now
	if w := &s.workers[worker]; !strand.Waits {
		// A strand of no cost only hands out a loop's items. A worker that has just finished an item takes the
		// next almost for free, so that is no steal. Any other steal of such a strand is charged to the item
		// that follows.
		if int(p.worker) != worker && (strand.Cost > 0 || !w.hasRun || w.freeAt < s.now) {
			s.Steals++
			w.unpaidSteal = s.Steal
		}
		if p.worker = int16(worker); strand.Cost > 0 {
			p.began, w.unpaidSteal = s.now+w.unpaidSteal, 0
		}
	}
	s.Order = append(s.Order, i)
	s.space.start(i, s.now)
	s.endAt(i, p.began+strand.timeOn(1))
	s.help.noteStart(i, strand)
}

// skip ends an aborted strand that has not started. That needs no worker.
func (s *simulation) skip(i int) {
	s.progress[i].stage, s.progress[i].began = running, -1
	s.endAt(i, s.now)
}

// endAt schedules the end of strand i. It supersedes any earlier event for the strand.
func (s *simulation) endAt(i int, at time.Duration) {
	s.progress[i].ends = at
	s.events.push(event{at, i})
}

func (s *simulation) end(i int) {
	strand, p := &s.strands[i], &s.progress[i]
	p.stage = ended
	s.space.end(i, s.now)
	if p.began >= 0 && !strand.Waits {
		s.idle = append(s.help.releaseHelpers(i, s.idle), int(p.worker))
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
	for _, wasted := range s.aborts.of(i) {
		v := &s.progress[wasted]
		if v.aborted = true; v.stage == running {
			s.endAt(int(wasted), s.now)
		}
	}
	s.scratch = s.scratch[:0]
	for _, next := range s.successors.of(i) {
		if s.progress[next].unmetEdges--; s.progress[next].unmetEdges == 0 {
			s.scratch = append(s.scratch, int(next))
		}
	}
	s.makeReady(int(p.worker), s.scratch)
}

// makeReady puts the strands that worker has made ready in the policy's queue, except those that need no
// worker.
func (s *simulation) makeReady(worker int, ready []int) {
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

// A lists maps each integer key below a bound to a list of values. It is stored in two flat arrays.
type lists struct{ starts, values []int32 }

// newLists builds a lists from the pairs of key and value that pairs adds. It calls pairs twice, and pairs must
// add the same each time.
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
