//go:build tarai_explore

package explore

import (
	"math/bits"
	"slices"
	"testing"
)

// Exhaustive runs the scenario once for every way in which its goroutines' conflicting
// operations can be ordered, and returns how many executions that took. Orders that
// differ only in operations that commute give the same result, so one is enough.
//
// This is dynamic partial-order reduction with source sets and sleep sets, after
// Abdulla, Aronis, Jonsson and Sagonas. After each execution the search finds its races:
// pairs of conflicting steps that nothing else orders. At the first step of each race, it records a
// thread to try in a later execution, which will run the pair in the opposite order.
func Exhaustive(t *testing.T, scenario func()) (executions int) {
	t.Helper()
	executions, problem := exhaust(t, scenario)
	if problem != "" {
		t.Fatalf("execution %d: %s", executions, problem)
	}
	return executions
}

const maxThreads, maxExecutions = 32, 200_000

// threadSet has a bit for each thread id.
type threadSet uint32

// step is one operation of the current execution, and the choice that led to it.
type step struct {
	thread int
	op     Op
	cause  int               // the step that started or woke the thread, or -1
	clock  [maxThreads]int32 // a vector clock: for each thread, 1 + its last step that must precede this one

	ready  threadSet // the threads that could have taken this step
	wanted threadSet // the threads to try at this step (the source set)
	asleep threadSet // the threads tried here, or earlier with no conflicting step since (the sleep set)
}

// A search is the state of an exhaustive search. Each execution replays a prefix of the one before it.
type search struct {
	steps     []step
	at        int       // how many steps this execution has taken
	fresh     int       // the first step that differs from the last execution's
	asleep    threadSet // the sleep set of the next step
	redundant bool      // this execution repeats an earlier one, and is only being finished
}

// exhaust is Exhaustive, but returns the first problem instead of failing the test.
func exhaust(t *testing.T, scenario func()) (executions int, problem string) {
	t.Helper()
	for s := new(search); ; {
		executions++
		if problem = execute(t, scenario, defaultMaxSteps, s.pick); problem != "" {
			return executions, problem
		}
		if executions == maxExecutions {
			return executions, "the scenario is too large to exhaust"
		}
		s.findRaces()
		if !s.backtrack() {
			return executions, ""
		}
	}
}

// pick is the strategy of the search. It follows the recorded steps, and then takes the first thread that is
// not asleep.
func (s *search) pick(ready []*thread) *thread {
	var readySet threadSet
	for _, th := range ready {
		readySet |= 1 << th.id
	}
	if ready[len(ready)-1].id >= maxThreads {
		panic("explore: too many goroutines for an exhaustive search")
	}
	if !s.redundant && s.at == len(s.steps) {
		if awake := readySet &^ s.asleep; awake != 0 {
			s.steps = append(s.steps, step{thread: first(awake), ready: readySet, asleep: s.asleep})
		} else {
			s.redundant = true
		}
	}
	if s.redundant {
		return ready[0]
	}
	st := &s.steps[s.at]
	if st.ready != readySet {
		panic("explore: the scenario does not repeat under the same schedule")
	}
	s.at++
	chosen := ready[slices.IndexFunc(ready, func(th *thread) bool { return th.id == st.thread })]
	st.op, st.cause = chosen.op, chosen.cause
	st.wanted |= 1 << st.thread
	s.asleep = 0
	for _, th := range ready {
		if st.asleep&(1<<th.id) != 0 && !th.op.conflicts(chosen.op) {
			s.asleep |= 1 << th.id
		}
	}
	return chosen
}

func first(set threadSet) int { return bits.TrailingZeros32(uint32(set)) }

// precedes reports whether step i must come before the later step j.
func (s *search) precedes(i, j int) bool { return s.steps[j].clock[s.steps[i].thread] > int32(i) }

// findRaces computes the vector clocks of the new steps, and calls reverse for each pair of steps that
// conflict and are ordered by nothing else.
func (s *search) findRaces() {
	for j := s.fresh; j < len(s.steps); j++ {
		st := &s.steps[j]
		st.clock = [maxThreads]int32{}
		after := func(i int) {
			for th, c := range s.steps[i].clock {
				st.clock[th] = max(st.clock[th], c)
			}
		}
		for i := j - 1; i >= 0; i-- {
			if s.steps[i].thread == st.thread {
				after(i)
				break
			}
		}
		if st.cause >= 0 {
			after(st.cause)
		}
		var races []int
		for i := j - 1; i >= 0; i-- {
			if s.steps[i].op.conflicts(st.op) && !s.precedes(i, j) {
				races = append(races, i)
				after(i)
			}
		}
		st.clock[st.thread] = int32(j + 1)
		for _, i := range races {
			s.reverse(i, j)
		}
	}
}

// reverse makes sure that some execution will run step j before step i.
func (s *search) reverse(i, j int) {
	// The reversed order runs j, and the steps between i and j that need not follow i, before i. The starters are
	// the threads that can take the first of those moved steps.
	var starters threadSet
	var moved []int
	for k := i + 1; k <= j; k++ {
		if k < j && s.precedes(i, k) {
			continue
		}
		if !slices.ContainsFunc(moved, func(m int) bool { return s.precedes(m, k) }) {
			starters |= 1 << s.steps[k].thread
		}
		moved = append(moved, k)
	}
	switch st := &s.steps[i]; {
	case starters&st.ready == 0: // the starters were waiting for a lock
		st.wanted |= st.ready
	case starters&(st.wanted|st.asleep) == 0:
		st.wanted |= 1 << first(starters&st.ready)
	}
}

// backtrack prepares the next execution, from the last step that has a thread left to try. It reports false if
// there is no such step.
func (s *search) backtrack() bool {
	for i := len(s.steps) - 1; i >= 0; i-- {
		st := &s.steps[i]
		st.asleep |= 1 << st.thread
		if left := st.wanted &^ st.asleep; left != 0 {
			st.thread = first(left)
			*s = search{steps: s.steps[:i+1], fresh: i}
			return true
		}
	}
	return false
}
