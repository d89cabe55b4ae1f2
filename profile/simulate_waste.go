package profile

import (
	"math"
	"slices"
	"time"

	"github.com/tarai/tarai/internal/core"
)

// A discarded operand is one strand in the graph, but in a real run it forks like any other operand. So the
// built-in policies assume that it resembles the operand that ran beside it: it is as parallel, and its strands
// are as long. Workers run it in time slices. Each worker that takes it puts up to two more copies of it in the
// queue, for others.
//
// If the operand was not seen to end, it lasts until it is aborted. The exception is several items of a loop:
// each of those is assumed to have as much work as the last item that was needed.

// A sharedWaste is a wasted strand that several workers may run.
type sharedWaste struct {
	left    time.Duration // the work that remains
	beside  time.Duration // the work of the operand that ran beside it
	grain   time.Duration // the time between its forks; a worker can leave it only at a fork
	width   int           // how many workers it can use
	copies  int           // how many copies of it are in the queue, not counting the original
	workers []int         // the workers that are running it
}

// A timeSlice is one worker's turn at a sharedWaste.
type timeSlice struct {
	waste       *sharedWaste // nil if the worker is not running any
	strand      int
	began, ends time.Duration
}

// wasteState is the part of a simulation that runs each sharedWaste.
type wasteState struct {
	shared map[int]*sharedWaste // by strand
	slices []timeSlice          // by worker
	copies int                  // the sum of their copies
	begun  int                  // how many time slices have begun
}

// findSharedWaste makes a sharedWaste for each discarded operand that is assumed to fork.
func (s *simulation) findSharedWaste() {
	if !slices.ContainsFunc(s.strands, func(s Strand) bool { return s.Fate == Wasted }) {
		return
	}
	d := idealScheduleOf(s.strands)
	work, count := make([]time.Duration, len(s.strands)+1), make([]int64, len(s.strands)+1) // sums over all earlier strands
	for i := range s.strands {
		work[i+1], count[i+1] = work[i], count[i]
		if strand := &s.strands[i]; strand.Fate != Wasted && !strand.Waits && strand.Cost > 0 {
			work[i+1], count[i+1] = work[i]+strand.Cost, count[i]+strand.count()
		}
	}
	s.wastes = wasteState{shared: map[int]*sharedWaste{}, slices: make([]timeSlice, s.Workers)}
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

// startSlice makes worker run a time slice of the wasted strand i, which it has just taken from the queue.
func (s *simulation) startSlice(i, worker int, w *sharedWaste) {
	if p := &s.progress[i]; p.stage == queued {
		p.stage, p.began, p.ends = running, -1, -1
		s.Order = append(s.Order, i)
		s.space.start(i, s.now)
	}
	// Time slices get longer once there have been very many, so that simulating takes time in proportion to the
	// graph.
	s.wastes.begun++
	turn := core.MinSlice
	if s.isLeftmostFirst(i) {
		turn = s.leftmost.sliceLength()
	} else if _, steals := s.queue.(*deques); steals || s.leftmost != nil {
		// Under work stealing a thief keeps what it has stolen until that work ends, and later thieves find
		// smaller pieces.
		turn = max(w.beside/time.Duration(4*(len(w.workers)+1)), turn)
	}
	length := max(turn<<min(s.wastes.begun/(4*len(s.strands)+1<<16), 32), w.grain)
	length = min(length, w.left)
	w.left, w.workers = w.left-length, append(w.workers, worker)
	s.wastes.slices[worker] = timeSlice{w, i, s.now, s.now + length}
	s.events.push(event{s.now + length, sliceEvent(worker)})
	s.queueCopies(i, worker, w, 2)
}

// isLeftmostFirst reports whether strand i is scheduled as Default schedules speculative work.
func (s *simulation) isLeftmostFirst(i int) bool {
	return s.leftmost != nil && !s.leftmost.oldestFirst[i]
}

// sliceEvent encodes a worker as the strand of an event. It is its own inverse.
func sliceEvent(worker int) int { return -1 - worker }

// queueCopies puts up to most copies of the wasted strand i in the queue, if it can use more workers.
func (s *simulation) queueCopies(i, worker int, w *sharedWaste, most int) {
	for ; most > 0 && w.left > 0 && len(w.workers)+w.copies < min(w.width, s.Workers); most-- {
		w.copies++
		s.wastes.copies++
		s.queue.Put(worker, []int{i})
	}
}

// endSlice is called when worker's time slice is due to end. It does nothing if an abort has already ended the
// slice.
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
			worker = w.workers[0] // put it in another worker's deque, so that this one has to steal again
		}
		s.putBackWaste(slice.strand, worker, w)
	}
}

// putBackWaste returns the wasted strand i to the queue. Under Default it is eligible at once, like a worker
// that has yielded.
func (s *simulation) putBackWaste(i, worker int, w *sharedWaste) {
	if s.progress[i].stage == queued {
		s.queued++
	} else {
		w.copies++
		s.wastes.copies++
	}
	if s.isLeftmostFirst(i) {
		s.leftmost.eligible.push(serialIndex(i))
	} else {
		s.queue.Put(worker, []int{i})
	}
}

// takeCopy notes that a copy of w has been taken from the queue, and reports whether w has work left.
func (s *simulation) takeCopy(w *sharedWaste) bool {
	if w.copies > 0 { // otherwise w has ended
		w.copies--
		s.wastes.copies--
	}
	return w.left > 0
}

func (s *simulation) leaveWaste(worker int) {
	slice := &s.wastes.slices[worker]
	s.addWaste(s.now - slice.began)
	slice.waste, s.idle = nil, append(s.idle, worker)
	s.workers[worker].freeAt, s.workers[worker].hasRun = s.now, true
}

// waitForWaste delays the end of strand i if it aborts wasted work that is running, because that work stops
// only at its next fork. It reports whether there was a delay. The delay is at most a time slice: longer
// strands are assumed to check for abort.
func (s *simulation) waitForWaste(i int) bool {
	var delay time.Duration
	for _, wasted := range s.aborts.of(i) {
		if w := s.wastes.shared[int(wasted)]; w != nil && len(w.workers) > 0 && !s.progress[wasted].aborted {
			s.progress[wasted].aborted, w.left = true, 0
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
		s.wastes.copies -= w.copies
		*w = sharedWaste{}
	}
}

// addWaste adds to s.Wasted. It saturates, because many workers may each waste the whole run.
func (s *simulation) addWaste(d time.Duration) { s.Wasted += min(d, math.MaxInt64-s.Wasted) }
