package profile

import (
	"math"
	"slices"
	"time"

	"github.com/tarai/tarai/internal/core"
)

// A discarded operand is one strand in the graph, but in a real run it forks like any other. So under the built-in
// policies it is taken to be like the operand that it ran beside: as parallel, and with strands as long. Workers run it in time
// slices, and each one that joins leaves room for two more. If it was not seen to end, it lasts until it is aborted,
// unless it is several items of a loop: then each has as much work as the last that was needed.

// A sharedWaste is a wasted strand that several workers may run.
type sharedWaste struct {
	left    time.Duration // of its work
	beside  time.Duration // the work that it ran beside
	grain   time.Duration // the time between its forks, at which alone a worker can leave it
	width   int           // how many workers it can use
	offered int           // how many times it is in the queue, beyond the first
	workers []int
}

// A timeSlice is one worker's turn at a sharedWaste.
type timeSlice struct {
	waste       *sharedWaste // nil if it has none
	strand      int
	began, ends time.Duration
}

// wastes is the part of a simulation that runs shared waste.
type wastes struct {
	shared  map[int]*sharedWaste
	slices  []timeSlice // by worker
	offered int         // in all
	begun   int         // slices
}

// findSharedWaste describes the discarded operands that are taken to fork.
func (s *simulation) findSharedWaste() {
	if !slices.ContainsFunc(s.strands, func(s Strand) bool { return s.Fate == Wasted }) {
		return
	}
	d := depthsOf(s.strands)
	work, count := make([]time.Duration, len(s.strands)+1), make([]int64, len(s.strands)+1) // before each strand
	for i := range s.strands {
		work[i+1], count[i+1] = work[i], count[i]
		if strand := &s.strands[i]; strand.Fate != Wasted && !strand.Waits && strand.Cost > 0 {
			work[i+1], count[i+1] = work[i]+strand.Cost, count[i]+strand.count()
		}
	}
	s.wastes = wastes{shared: map[int]*sharedWaste{}, slices: make([]timeSlice, s.Workers)}
	for i := range s.strands {
		strand := &s.strands[i]
		isOperand := strand.Summary == nil && len(strand.After) == 1 && strand.After[0].Kind == ForkEdge && len(s.successors.of(i)) == 0
		if strand.Fate != Wasted || strand.Waits || !isOperand || strand.Until <= strand.After[0].From || s.strands[strand.Until].Fate == Wasted {
			continue
		}
		origin, last := strand.After[0].From, strand.Until
		beside := work[last+1] - work[origin+1]
		width := math.Ceil(ratio(beside, max(d.end[last]-d.end[origin], 0))) * float64(max(strand.Items, 1))
		strands := max(count[last+1]-count[origin+1], 1)
		if width <= 1 && strands == 1 {
			continue // it has no fork at which to yield
		}
		w := &sharedWaste{left: strand.Cost, beside: beside, grain: beside / time.Duration(strands), width: int(min(max(width, 1), MaxWorkers))}
		if strand.Guessed {
			w.left = maxTimeSum
			if strand.Items > 1 {
				w.left = time.Duration(min(float64(beside)*float64(strand.Items), maxTimeSum))
			}
		}
		s.wastes.shared[i] = w
	}
}

// startSlice has worker run the shared waste i, which it has just taken from the queue.
func (s *simulation) startSlice(i, worker int, w *sharedWaste) {
	if p := &s.progress[i]; p.stage == queued {
		p.stage, p.began, p.ends = running, -1, -1
		s.Order = append(s.Order, i)
		s.space.start(i, s.now)
	}
	// Slices grow if there are very many, so that a simulation's time stays in proportion to the graph.
	s.wastes.begun++
	quantum := core.MinSlice
	if s.isLeftmostFirst(i) {
		quantum = s.leftmost.quantum()
	} else if _, steals := s.queue.(*deques); steals || s.leftmost != nil {
		// A thief keeps what it has stolen until that ends, and later thieves find less.
		quantum = max(w.beside/time.Duration(4*(len(w.workers)+1)), quantum)
	}
	length := max(quantum<<min(s.wastes.begun/(4*len(s.strands)+1<<16), 32), w.grain)
	length = min(length, w.left)
	w.left, w.workers = w.left-length, append(w.workers, worker)
	s.wastes.slices[worker] = timeSlice{w, i, s.now, s.now + length}
	s.events.push(event{s.now + length, sliceEvent(worker)})
	s.offerWaste(i, worker, w, 2)
}

func (s *simulation) isLeftmostFirst(i int) bool {
	return s.leftmost != nil && !s.leftmost.oldestFirst[i]
}

// sliceEvent turns a worker into the strand of an event, and back.
func sliceEvent(worker int) int { return -1 - worker }

func (s *simulation) offerWaste(i, worker int, w *sharedWaste, most int) {
	for ; most > 0 && w.left > 0 && len(w.workers)+w.offered < min(w.width, s.Workers); most-- {
		w.offered++
		s.wastes.offered++
		s.queue.Put(worker, []int{i})
	}
}

// endSlice is called when worker's slice is due to end, unless an abort has ended it.
func (s *simulation) endSlice(worker int) {
	slice := s.wastes.slices[worker]
	w := slice.waste
	if w == nil || slice.ends != s.now {
		return
	}
	s.leaveWaste(worker)
	w.workers = slices.DeleteFunc(w.workers, func(other int) bool { return other == worker })
	if w.left == 0 && len(w.workers) == 0 {
		s.end(slice.strand)
	} else if w.left > 0 {
		if len(w.workers) > 0 {
			worker = w.workers[0] // so that the worker must steal it again, or something else
		}
		s.putBackWaste(slice.strand, worker, w)
	}
}

// putBackWaste returns the shared waste i to the queue. Under Default it is ripe at once, as a worker that has yielded is.
func (s *simulation) putBackWaste(i, worker int, w *sharedWaste) {
	if s.progress[i].stage == queued {
		s.queued++
	} else {
		w.offered++
		s.wastes.offered++
	}
	if s.isLeftmostFirst(i) {
		s.leftmost.ripe.push(serialIndex(i))
	} else {
		s.queue.Put(worker, []int{i})
	}
}

// takeAgain notes that w, which has started before, has been taken from the queue, and reports whether it has work left.
func (s *simulation) takeAgain(w *sharedWaste) bool {
	if w.offered > 0 { // or else it has ended
		w.offered--
		s.wastes.offered--
	}
	return w.left > 0
}

func (s *simulation) leaveWaste(worker int) {
	slice := &s.wastes.slices[worker]
	s.addWaste(s.now - slice.began)
	slice.waste, s.idle = nil, append(s.idle, worker)
	s.workers[worker].freeAt, s.workers[worker].hasRun = s.now, true
}

// waitForWaste puts off the end of strand i if that aborts running waste, which stops only at its next fork, and
// reports whether it did. Leaves that are longer than a quantum are taken to check for abort.
func (s *simulation) waitForWaste(i int) bool {
	var delay time.Duration
	for _, victim := range s.victims.of(i) {
		if w := s.wastes.shared[int(victim)]; w != nil && len(w.workers) > 0 && !s.progress[victim].aborted {
			s.progress[victim].aborted, w.left = true, 0
			delay = max(delay, min(w.grain, core.MinSlice))
		}
	}
	if delay > 0 {
		s.endAt(i, s.now+delay)
	}
	return delay > 0
}

// endWaste frees the workers of w, which may be nil.
func (s *simulation) endWaste(w *sharedWaste) {
	if w != nil {
		for _, worker := range w.workers {
			s.leaveWaste(worker)
		}
		s.wastes.offered -= w.offered
		*w = sharedWaste{}
	}
}

// addWaste does not overflow, although many workers may each waste the whole run.
func (s *simulation) addWaste(d time.Duration) { s.Wasted += min(d, math.MaxInt64-s.Wasted) }
