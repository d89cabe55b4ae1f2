package profile

import (
	"math/rand/v2"
	"slices"
)

// A Policy is a way to traverse a graph with several workers.
type Policy interface {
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
	// Take removes the strand that the idle worker is to run. If it reports false, the
	// worker is asked again when another strand has ended.
	Take(worker int) (strand int, ok bool)
}

// The built-in policies are all greedy: no worker is idle while a strand is ready.
var (
	// BreadthFirst runs the strand that has been ready longest, as a goroutine for every branch would.
	BreadthFirst Policy = builtIn{"breadth-first", func(int) Queue { return new(fifo) }}
	// DepthFirst runs the ready strand that comes first in serial order.
	DepthFirst Policy = builtIn{"depth-first", func(int) Queue { return new(earliest) }}
	// WorkStealing is what Tarai does: a worker runs its own newest strand, or else the
	// oldest of another's. Victims are chosen at random, the same way every time.
	WorkStealing Policy = builtIn{"work stealing", newDeques}
)

type builtIn struct {
	name     string
	newQueue func(workers int) Queue
}

func (b builtIn) Name() string                           { return b.name }
func (b builtIn) NewQueue(_ *Profile, workers int) Queue { return b.newQueue(workers) }

type fifo []int

func (q *fifo) Put(_ int, strands []int) { *q = append(*q, strands...) }

func (q *fifo) Take(int) (strand int, ok bool) {
	if ok = len(*q) > 0; ok {
		strand, *q = (*q)[0], (*q)[1:]
	}
	return strand, ok
}

type earliest struct{ minHeap[serialIndex] }

type serialIndex int

func (i serialIndex) Before(j serialIndex) bool { return i < j }

func (q *earliest) Put(_ int, strands []int) {
	for _, s := range strands {
		q.push(serialIndex(s))
	}
}

func (q *earliest) Take(int) (int, bool) {
	if q.Len() == 0 {
		return 0, false
	}
	return int(q.pop()), true
}

type deques struct {
	own     [][]int // oldest first
	stocked []int   // the workers whose deques are not empty
	place   []int   // where each of those is in stocked
	random  *rand.Rand
}

func newDeques(workers int) Queue {
	return &deques{own: make([][]int, workers), place: make([]int, workers), random: rand.New(rand.NewPCG(1, 2))}
}

func (q *deques) Put(worker int, strands []int) {
	if len(q.own[worker]) == 0 && len(strands) > 0 {
		q.place[worker], q.stocked = len(q.stocked), append(q.stocked, worker)
	}
	for _, s := range slices.Backward(strands) {
		q.own[worker] = append(q.own[worker], s)
	}
}

func (q *deques) Take(worker int) (strand int, ok bool) {
	from := worker
	if own := q.own[worker]; len(own) > 0 {
		strand, q.own[worker] = own[len(own)-1], own[:len(own)-1]
	} else if len(q.stocked) > 0 {
		from = q.stocked[q.random.IntN(len(q.stocked))]
		strand, q.own[from] = q.own[from][0], q.own[from][1:]
	} else {
		return 0, false
	}
	if len(q.own[from]) == 0 {
		last := q.stocked[len(q.stocked)-1]
		q.stocked[q.place[from]], q.place[last] = last, q.place[from]
		q.stocked = q.stocked[:len(q.stocked)-1]
	}
	return strand, true
}
