package main

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// nodeTime is what a node of a search costs on a virtual core.
const nodeTime = 10 * time.Microsecond

// A simulation is a run on virtual cores. The real code runs in a synctest bubble, where each node
// sleeps for nodeTime and all else takes no time. So it shows what a schedule can gain from many
// cores, but neither the schedule's own cost nor contention.
type simulation struct {
	elapsed time.Duration

	mu       sync.Mutex
	nodes    int
	sleeping map[time.Time]int // how many nodes wake at each time that is still to come
	peak     int               // the most nodes that slept at once
}

// visit is one node.
func (s *simulation) visit() {
	s.mu.Lock()
	now, atOnce := time.Now(), 0
	s.nodes++
	s.sleeping[now.Add(nodeTime)]++
	for end, nodes := range s.sleeping {
		if end.After(now) {
			atOnce += nodes
		} else {
			delete(s.sleeping, end)
		}
	}
	s.peak = max(s.peak, atOnce)
	s.mu.Unlock()
	time.Sleep(nodeTime)
}

// busy is how many nodes slept at once, on average.
func (s *simulation) busy() float64 { return float64(s.nodes) * float64(nodeTime) / float64(s.elapsed) }

// A virtualSearch runs on so many cores, calls visit at each node, and returns its answer.
type virtualSearch func(ctx context.Context, cores int, visit func()) (int, error)

// simulate fails if the search gives a wrong answer, or uses more cores on average than it has.
func simulate(search virtualSearch, cores, want int) (*simulation, error) {
	s := &simulation{sleeping: map[time.Time]int{}}
	var answer int
	var err error
	// Only a test can make a bubble, but it needs nothing from its T.
	synctest.Test(new(testing.T), func(*testing.T) {
		began := time.Now()
		answer, err = search(context.Background(), cores, s.visit)
		s.elapsed = time.Since(began)
	})
	switch {
	case err != nil:
		return nil, err
	case answer != want:
		return nil, wrongAnswer(answer, want)
	case s.busy() > float64(cores):
		return nil, fmt.Errorf("%.2f nodes ran at once on average, on %d cores", s.busy(), cores)
	}
	return s, nil
}

// multiplexed returns a visit that at most so many goroutines are in at once, as Go's own
// scheduler would have it on that many cores.
func multiplexed(cores int, visit func()) func() {
	inUse := make(chan struct{}, cores)
	return func() {
		inUse <- struct{}{}
		visit()
		<-inUse
	}
}
