package main

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// nodeTime is what a node of a search costs on a simulated core.
const nodeTime = 10 * time.Microsecond

// A simulation is one run on simulated cores. The real code runs in a synctest bubble, where each node sleeps
// for nodeTime and all else takes no time. So a simulation shows what a schedule can gain from many cores, but
// neither the scheduler's own cost nor contention.
type simulation struct {
	elapsed time.Duration

	mu       sync.Mutex
	nodes    int
	sleeping map[time.Time]int // how many nodes wake at each time that is still to come
	peak     int               // the most nodes that slept at once
}

// visit stands for the work of one node.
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

// A simulatedSearch runs on the given number of cores, calls visit at each node, and returns its answer.
type simulatedSearch func(ctx context.Context, cores int, visit func()) (int, error)

// simulate runs one search. It fails if the answer is wrong, or if the search uses more cores on average than
// it has.
func simulate(search simulatedSearch, cores, want int) (*simulation, error) {
	s := &simulation{sleeping: map[time.Time]int{}}
	var answer int
	var err error
	// synctest.Test is the only way to make a bubble. It works with a zero T.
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

// simulateAll simulates each search on one instance, on which the serial program visits the given number of
// nodes. It returns their times, beside that of the serial program, and the simulations by name. want gives the
// answer that the named search must return.
func simulateAll(searches map[string]simulatedSearch, cores, nodes int, want func(name string) int) (results, map[string]*simulation, error) {
	r, runs := results{plain1: {float64(nodes) * float64(nodeTime)}}, map[string]*simulation{}
	for name, search := range searches {
		run, err := simulate(search, cores, want(name))
		if err != nil {
			return nil, nil, fmt.Errorf("%s on %d simulated cores: %w", name, cores, err)
		}
		r[contender{name, cores}], runs[name] = []float64{float64(run.elapsed)}, run
	}
	return r, runs, nil
}

// limitToCores wraps visit so that at most cores goroutines are in it at once, as under Go's own scheduler on
// that many cores.
func limitToCores(cores int, visit func()) func() {
	inUse := make(chan struct{}, cores)
	return func() {
		inUse <- struct{}{}
		visit()
		<-inUse
	}
}
