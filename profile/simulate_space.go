package profile

import (
	"cmp"
	"slices"
	"time"
)

// A Holding is an amount of memory that is attributed to one call site.
type Holding struct {
	Site  int
	Bytes int64
}

// A Usage is one step of a plot of memory: the most bytes in use from its Time until that of the next Usage.
type Usage struct {
	Time  time.Duration
	Bytes int64
}

// space tracks the memory in use during a simulation.
type space struct {
	heap    []Allocation
	touches lists   // the allocations that each strand can use
	users   []int32 // for each allocation, how many of the strands that can use it have not ended
	live    []bool  // for each allocation, whether one of those strands has started
	changes []change
}

type change struct {
	at    time.Duration
	bytes int64
	site  int
}

func newSpace(p *Profile) *space {
	s := &space{heap: p.Heap, users: make([]int32, len(p.Heap)), live: make([]bool, len(p.Heap))}
	s.touches = newLists(len(p.Strands), func(add func(key, value int)) {
		for k, a := range p.Heap {
			s.users[k] = int32(len(a.Users) + 1)
			add(a.By, k)
			for _, u := range a.Users {
				add(u, k)
			}
		}
	})
	return s
}

func (s *space) start(strand int, now time.Duration) {
	for _, k := range s.touches.of(strand) {
		if !s.live[k] {
			s.live[k] = true
			s.changes = append(s.changes, change{now, s.heap[k].Bytes, s.heap[k].Site})
		}
	}
}

func (s *space) end(strand int, now time.Duration) {
	for _, k := range s.touches.of(strand) {
		if s.users[k]--; s.users[k] == 0 && s.live[k] {
			s.changes = append(s.changes, change{now, -s.heap[k].Bytes, s.heap[k].Site})
		}
	}
}

// report returns the Peak, Holders and Space of a Schedule whose Time is length.
func (s *space) report(sites int, length time.Duration) (peak int64, holders []Holding, curve []Usage) {
	const steps = 499 // each may add two points
	step := length/steps + 1
	var live int64
	var untilPeak int
	curve = []Usage{{}}
	for i, c := range s.changes {
		last := &curve[len(curve)-1]
		if at := min(c.at, length) / step * step; at > last.Time {
			if settled := last.Time + step; settled < at && live != last.Bytes {
				curve = append(curve, Usage{settled, live})
			}
			curve = append(curve, Usage{at, live})
			if at == c.at && c.bytes < 0 {
				curve[len(curve)-1].Bytes = 0 // what is freed as a step begins is not in use during it
			}
			last = &curve[len(curve)-1]
		}
		if live += c.bytes; live > peak {
			peak, untilPeak = live, i+1
		}
		last.Bytes = max(last.Bytes, live)
	}

	holders = make([]Holding, sites)
	for _, c := range s.changes[:untilPeak] {
		holders[c.site] = Holding{c.site, holders[c.site].Bytes + c.bytes}
	}
	holders = slices.DeleteFunc(holders, func(h Holding) bool { return h.Bytes == 0 })
	slices.SortStableFunc(holders, func(a, b Holding) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return peak, holders, curve
}
