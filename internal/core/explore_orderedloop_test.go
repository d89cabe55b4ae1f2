//go:build tarai_explore

package core

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/tarai/tarai/internal/fence"
	"github.com/tarai/tarai/internal/testing/explore"
)

// echoItems are items whose values are their indexes. The first waits until the rest are stolen.
type echoItems struct {
	pushed, stolen chan struct{}
	stop           func(int) bool
}

func (e echoItems) Run(_ context.Context, i, _ int) (int, bool, error) {
	if i == 0 {
		close(e.pushed)
		<-e.stolen
	}
	return i, false, nil
}

func (e echoItems) NewStep() Step[int, int] { return e.Run }
func (e echoItems) Stop() func(int) bool    { return e.stop }
func (e echoItems) Function() any           { return nil }

// stolenLoop runs a loop of n items whose rest is stolen, and whose stop calls atLast for the last item that it
// should see. It returns the values that were collected, whether it ended the loop, and what the loop panicked with.
// If moreHelpers is set, the thief is joined by others.
func stolenLoop(n, lastSeen int, atLast func() bool, moreHelpers bool) (outcome string) {
	root, caller := openRoot(4), GoroutineID()
	sched := root.env.scheduler
	sched.state.Add(oneSearching) // so that nobody is started
	items, thief := echoItems{pushed: make(chan struct{}), stolen: make(chan struct{})}, sched.getWorker()
	items.stop = func(i int) bool { return i == lastSeen && atLast() }
	explore.Go(func() {
		<-items.pushed
		thief.attach(nil, false)
		j := jobOf(root.worker.steal(true))
		j.need() // now, as a race to mark it would only multiply the schedules
		if close(items.stolen); moreHelpers {
			sched.state.Sub(oneSearching)
		}
		j.run(thief, false)
	})
	var seen []int
	var ended bool
	defer func() { outcome = fmt.Sprint(seen, ended, " ", recover()) }()
	_, ended, _ = Loop(root, NoFuncID, Speculative, make([]int, n), items, func(i int) {
		if seen = append(seen, i); GoroutineID() != caller {
			explore.Fail("collect ran on a thief")
		}
	})
	return ""
}

func TestExploreOrderedLoopDeliversInOrder(t *testing.T) {
	for name, c := range map[string]struct {
		atLast func() bool
		items  int // among several helpers
		ending string
	}{
		"stop goes on":       {func() bool { return false }, 4, "false <nil>"},
		"stop ends the loop": {func() bool { return true }, 6, "true <nil>"},
		"stop panics":        {func() bool { panic("boom") }, 6, "false boom"},
	} {
		exhaust(t, name, []string{"[0 1] " + c.ending}, func(end func(...any)) { end(stolenLoop(2, 1, c.atLast, false)) })
		// A second stolen item already makes too many schedules to try them all.
		t.Run(name+", with several helpers", func(t *testing.T) {
			explore.Random(t, 500, func(*rand.Rand) {
				fence.Buffer(0)
				if got := stolenLoop(c.items, 3, c.atLast, true); got != "[0 1 2 3] "+c.ending {
					explore.Fail("ended with %q", got)
				}
			})
		})
	}
}
