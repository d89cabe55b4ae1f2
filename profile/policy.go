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

// The built-in policies are all greedy: no worker is idle while a strand is ready. Under them a discarded
// operand can keep several workers busy, as if it were like the one that it ran beside.
var (
	// Default is what an ordinary run does. Work that is certain to be needed comes first, under work stealing.
	// Speculative work is taken from the left, and a worker that is far to the right moves after each time slice.
	Default Policy = builtIn{"default", newLeftmostFirst}
	// BreadthFirst runs the strand that has been ready longest, as a goroutine for every branch would.
	BreadthFirst Policy = builtIn{"breadth-first", func(*Profile, int) Queue { return new(fifo) }}
	// DepthFirst runs the ready strand that comes first in serial order.
	DepthFirst Policy = builtIn{"depth-first", func(*Profile, int) Queue { return new(earliest) }}
	// Under WorkStealing a worker runs its own newest strand, or else the oldest of another's,
	// speculative or not. Victims are chosen at random, the same way every time.
	WorkStealing Policy = builtIn{"work stealing", func(p *Profile, workers int) Queue { return newDeques(p, workers) }}
)

type builtIn struct {
	name     string
	newQueue func(p *Profile, workers int) Queue
}

func (b builtIn) Name() string                           { return b.name }
func (b builtIn) NewQueue(p *Profile, workers int) Queue { return b.newQueue(p, workers) }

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
	strands []Strand
	own     []deque
	puts    int
	stocked []int // the workers whose deques are not empty
	place   []int // where each of those is in stocked
	random  *rand.Rand
}

// A deque keeps wasted strands apart. Thieves cannot tell them from the others, but its
// owner goes on with the serial program, which never comes to them. The oldest are first.
type deque struct{ needed, wasted []dated }

type dated struct{ strand, date int }

func (d *deque) empty() bool { return len(d.needed)+len(d.wasted) == 0 }

func newDeques(p *Profile, workers int) *deques {
	return &deques{strands: p.Strands, own: make([]deque, workers), place: make([]int, workers), random: rand.New(rand.NewPCG(1, 2))}
}

func (q *deques) Put(worker int, strands []int) {
	d := &q.own[worker]
	if d.empty() && len(strands) > 0 {
		q.place[worker], q.stocked = len(q.stocked), append(q.stocked, worker)
	}
	for _, s := range slices.Backward(strands) {
		list := &d.needed
		if q.puts++; q.strands[s].Fate == Wasted {
			list = &d.wasted
		}
		*list = append(*list, dated{s, q.puts})
	}
}

func (q *deques) Take(worker int) (int, bool) {
	if len(q.stocked) == 0 {
		return 0, false
	}
	from := worker
	if q.own[worker].empty() {
		from = q.stocked[q.random.IntN(len(q.stocked))]
	}
	d := &q.own[from]
	list := &d.needed
	if len(d.needed) == 0 || from != worker && len(d.wasted) > 0 && d.wasted[0].date < d.needed[0].date {
		list = &d.wasted
	}
	taken := (*list)[0]
	if n := len(*list) - 1; from == worker {
		taken, *list = (*list)[n], (*list)[:n]
	} else {
		*list = (*list)[1:]
	}
	if d.empty() {
		last := q.stocked[len(q.stocked)-1]
		q.stocked[q.place[from]], q.place[last] = last, q.place[from]
		q.stocked = q.stocked[:len(q.stocked)-1]
	}
	return taken.strand, true
}
