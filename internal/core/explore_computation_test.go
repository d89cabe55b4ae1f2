//go:build tarai_explore

package core

import "testing"

func TestExploreComputationIsAbortedWhenUnwanted(t *testing.T) {
	exhaust(t, "it begins as its asker is aborted", []string{"true"}, func(end func(...any)) {
		asker, c := openJob(openRoot(1), joined), new(Computation)
		together(func() { end(c.Ended()) }, func() { c.Begin(&asker.Task, nil) }, asker.Abort)
	})
	exhaust(t, "it begins as the asker of its asker is aborted", []string{"true"}, func(end func(...any)) {
		asker, outer, inner := openJob(openRoot(1), joined), new(Computation), new(Computation)
		outer.Begin(&asker.Task, nil)
		together(func() { end(inner.Ended()) }, func() { inner.Begin(&outer.Task, nil) }, asker.Abort)
	})
	for waiters, want := range map[uint64]string{1: "true", 2: "false"} {
		exhaust(t, "a waiter leaves as its asker is aborted: "+want, []string{want}, func(end func(...any)) {
			asker, c := openJob(openRoot(1), joined), new(Computation)
			c.Begin(&asker.Task, nil)
			c.status.Add(waiters * oneWaiter)
			together(func() { end(c.Ended()) }, c.dropWaiter, asker.Abort)
		})
	}
}
