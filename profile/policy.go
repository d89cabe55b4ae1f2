package profile

import (
	"math/rand/v2"
	"slices"
)

// A Policy is a scheduling policy for [Profile.Simulate]: it chooses which ready strand an idle worker runs.
type Policy interface {
	// Name is what reports and errors call the policy.
	Name() string
	// NewQueue returns an empty queue, for one simulation of p.
	NewQueue(p *Profile, workers int) Queue
}

// A Queue holds the strands that are ready to run, by their indexes in the profile.
// Workers are numbered from zero.
type Queue interface {
	// Put adds the strands that worker has just made ready. They are in serial order, and
	// the slice is valid only during the call.
	Put(worker int, strands []int)
	// Take removes and returns the strand that the idle worker is to run. If Take reports false, it is called
	// for the worker again when another strand has ended.
	Take(worker int) (strand int, ok bool)
}

// The built-in policies are all greedy: no worker is idle while a strand is ready. Under them a discarded
// operand can keep several workers busy, because it is assumed to be as parallel as the operand that ran beside
// it.
var (
	// Default is the policy of an ordinary run. Non-speculative work comes first, under work stealing.
	// Speculative work is taken from the left, which means in serial order. After each time slice, a worker
	// with speculative work yields if other work is waiting further left.
	Default Policy = builtIn{"default", newLeftmostFirst}
	// BreadthFirst runs the strand that has been ready longest, like a program with a goroutine for every
	// operand.
	BreadthFirst Policy = builtIn{"breadth-first", func(*Profile, int) Queue { return new(fifo) }}
	// DepthFirst runs the ready strand that comes first in serial order.
	DepthFirst Policy = builtIn{"depth-first", func(*Profile, int) Queue { return new(serialQueue) }}
	// WorkStealing gives a worker its own newest strand, or else the oldest strand of another worker, whether
	// or not the strand is speculative. The other worker is chosen at random, with the same seed in every
	// simulation.
	WorkStealing Policy = builtIn{"work stealing", func(p *Profile, workers int) Queue { return newDeques(p, workers) }}
)

type builtIn struct {
	name     string
	newQueue func(p *Profile, workers int) Queue
}

func (b builtIn) Name() string                           { return b.name }
func (b builtIn) NewQueue(p *Profile, workers int) Queue { return b.newQueue(p, workers) }

// fifo is the queue of [BreadthFirst].
type fifo []int

func (q *fifo) Put(_ int, strands []int) { *q = append(*q, strands...) }

func (q *fifo) Take(int) (strand int, ok bool) {
	if ok = len(*q) > 0; ok {
		strand, *q = (*q)[0], (*q)[1:]
	}
	return strand, ok
}

// serialQueue is the queue of [DepthFirst].
type serialQueue struct{ minHeap[serialIndex] }

type serialIndex int

func (i serialIndex) Before(j serialIndex) bool { return i < j }

func (q *serialQueue) Put(_ int, strands []int) {
	for _, s := range strands {
		q.push(serialIndex(s))
	}
}

func (q *serialQueue) Take(int) (int, bool) {
	if q.Len() == 0 {
		return 0, false
	}
	return int(q.pop()), true
}

// deques is the queue of [WorkStealing].
type deques struct {
	strands  []Strand
	own      []deque // by worker
	puts     int     // how many strands have been put
	nonEmpty []int   // the workers whose deques are not empty
	indexOf  []int   // by worker, its index in nonEmpty
	random   *rand.Rand
}

// A deque has one worker's ready strands, oldest first. Wasted strands are kept apart, because the owner
// follows the serial program, which does not run them. A thief cannot tell them from the others.
type deque struct{ needed, wasted []dequeEntry }

// A dequeEntry is a strand, and its sequence number among all the strands that have been put.
type dequeEntry struct{ strand, sequence int }

func (d *deque) empty() bool { return len(d.needed)+len(d.wasted) == 0 }

func newDeques(p *Profile, workers int) *deques {
	return &deques{strands: p.Strands, own: make([]deque, workers), indexOf: make([]int, workers), random: rand.New(rand.NewPCG(1, 2))}
}

func (q *deques) Put(worker int, strands []int) {
	d := &q.own[worker]
	if d.empty() && len(strands) > 0 {
		q.indexOf[worker], q.nonEmpty = len(q.nonEmpty), append(q.nonEmpty, worker)
	}
	for _, s := range slices.Backward(strands) {
		list := &d.needed
		if q.puts++; q.strands[s].Fate == Wasted {
			list = &d.wasted
		}
		*list = append(*list, dequeEntry{s, q.puts})
	}
}

func (q *deques) Take(worker int) (int, bool) {
	if len(q.nonEmpty) == 0 {
		return 0, false
	}
	from := worker
	if q.own[worker].empty() {
		from = q.nonEmpty[q.random.IntN(len(q.nonEmpty))]
	}
	d := &q.own[from]
	list := &d.needed
	if len(d.needed) == 0 || from != worker && len(d.wasted) > 0 && d.wasted[0].sequence < d.needed[0].sequence {
		list = &d.wasted
	}
	taken := (*list)[0]
	if n := len(*list) - 1; from == worker {
		taken, *list = (*list)[n], (*list)[:n]
	} else {
		*list = (*list)[1:]
	}
	if d.empty() {
		last := q.nonEmpty[len(q.nonEmpty)-1]
		q.nonEmpty[q.indexOf[from]], q.indexOf[last] = last, q.indexOf[from]
		q.nonEmpty = q.nonEmpty[:len(q.nonEmpty)-1]
	}
	return taken.strand, true
}
