//go:build tarai_explore

package core

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tarai/tarai/internal/atom"
	"github.com/tarai/tarai/internal/fence"
	"github.com/tarai/tarai/internal/testing/explore"
)

// scriptedItems are items that each call a function. The first waits until the rest are stolen.
type scriptedItems struct {
	pushed, stolen chan struct{}
	newStep        func() Step[int, int]
}

func (s scriptedItems) Run(ctx context.Context, i, x int) (int, bool, error) {
	if i == 0 {
		close(s.pushed)
		<-s.stolen
	}
	return s.newStep()(ctx, i, x)
}

func (s scriptedItems) NewStep() Step[int, int] { return s.newStep() }
func (s scriptedItems) Stop() func(int) bool    { return nil }
func (s scriptedItems) Function() any           { return nil }

// runStolen runs a loop of n items whose rest is stolen. The thief is then joined by others.
func runStolen(kind LoopKind, n int, newStep func() Step[int, int], collect func(int)) (int, bool, error) {
	root := openRoot(4)
	sched := root.env.scheduler
	sched.state.Add(oneSearching) // so that nobody is started
	items, thief := scriptedItems{make(chan struct{}), make(chan struct{}), newStep}, sched.getWorker()
	explore.Go(func() {
		<-items.pushed
		thief.attach(nil, false)
		j := jobOf(root.worker.steal(true))
		close(items.stolen)
		sched.state.Sub(oneSearching)
		j.run(thief, false)
	})
	return Loop(root, NoFuncID, kind, make([]int, n), items, collect)
}

// stolenRace has an item for each letter: f finds, e fails, p panics and w waits to be aborted. It returns how the race ended.
func stolenRace(script string) (outcome string) {
	contexts := make([]*Task, len(script))
	step := func(ctx context.Context, i, _ int) (int, bool, error) {
		switch contexts[i] = ctx.(*Task); script[i] {
		case 'e':
			return 0, false, fmt.Errorf("error %d", i)
		case 'p':
			panic(i)
		case 'w':
			<-ctx.Done()
		}
		return i, script[i] == 'f', nil
	}
	defer func() {
		if v := recover(); v != nil {
			outcome = fmt.Sprint("panic ", v)
		}
	}()
	winner, found, err := runStolen(Racing, len(script), func() Step[int, int] { return step }, nil)
	if !found {
		return fmt.Sprint(err)
	}
	if contexts[winner].Ended() {
		explore.Fail("the winner, %d, was aborted", winner)
	}
	return fmt.Sprint("found ", winner)
}

func TestExploreRaceHasOneWinner(t *testing.T) {
	// Even two items make too many schedules to try them all.
	for script, want := range map[string][]string{
		"ff": {"found 0", "found 1"}, "ef": {"found 1"}, "fp": {"found 0"},
		"wwfw": {"found 2"}, "wff": {"found 1", "found 2"}, "epf": {"panic 1", "found 2"}, "-ee-": {"error 1"},
	} {
		t.Run(script, func(t *testing.T) {
			seen := map[string]bool{}
			explore.Random(t, 300, func(*rand.Rand) {
				fence.Buffer(0)
				seen[stolenRace(script)] = true
			})
			assert.ElementsMatch(t, want, slices.Collect(maps.Keys(seen)))
		})
	}
}

func TestExploreNeededLoopGivesAStepToOneItemAtATime(t *testing.T) {
	explore.Random(t, 300, func(*rand.Rand) {
		fence.Buffer(0)
		var seen []int
		_, _, err := runStolen(NeededInPlace, 6, func() Step[int, int] {
			var users atom.Int32
			return func(_ context.Context, i, _ int) (int, bool, error) {
				if users.Inc() != 1 {
					explore.Fail("item %d shares its Step", i)
				}
				users.Dec()
				return i, false, nil
			}
		}, func(i int) { seen = append(seen, i) })
		if got := fmt.Sprint(seen, err); got != "[0 1 2 3 4 5] <nil>" {
			explore.Fail("ended with %q", got)
		}
	})
}

func TestExploreBranchIsReopenedSafely(t *testing.T) {
	closedBranch := func() (parent *Task, s *branchStack, kept *Branch) {
		parent, s = openRoot(1), new(branchStack)
		kept = s.open(parent)
		s.close(true)
		return parent, s, kept
	}
	exhaust(t, "an abort of the parent reaches it", []string{"reopened", "new"}, func(end func(...any)) {
		parent, s, kept := closedBranch()
		var b *Branch
		together(func() {
			if !b.Ended() || !kept.Ended() {
				explore.Fail("a branch missed the abort")
			}
			end(map[bool]string{true: "reopened", false: "new"}[b == kept])
		}, func() { b = s.open(parent) }, parent.Abort)
	})
	exhaust(t, "a child of the kept branch references the parent once", []string{"reopened", "new"}, func(end func(...any)) {
		parent, s, kept := closedBranch()
		var b *Branch
		child := &Task{env: parent.env}
		together(func() {
			s.close(true)
			if !referenced(parent.state.Load()) {
				explore.Fail("the child does not reference the parent")
			}
			if child.close(committed); referenced(parent.state.Load()) {
				explore.Fail("a reference to the parent is left")
			}
			end(map[bool]string{true: "reopened", false: "new"}[b == kept])
		}, func() { b = s.open(parent) }, func() { child.open(&kept.Task) })
	})
}
