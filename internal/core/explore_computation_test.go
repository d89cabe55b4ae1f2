//go:build tarai_explore

package core

import "testing"

func TestExploreComputationIsAbortedWhenUnwanted(t *testing.T) {
	exhaust(t, "it begins as its caller is aborted", []string{"true"}, func(end func(...any)) {
		caller, c := openJob(openRoot(1), joined), new(Computation)
		together(func() { end(c.Ended()) }, func() { c.Begin(&caller.Task, nil) }, caller.Abort)
	})
	exhaust(t, "it begins as the caller of its caller is aborted", []string{"true"}, func(end func(...any)) {
		caller, outer, inner := openJob(openRoot(1), joined), new(Computation), new(Computation)
		outer.Begin(&caller.Task, nil)
		together(func() { end(inner.Ended()) }, func() { inner.Begin(&outer.Task, nil) }, caller.Abort)
	})
	for waiters, want := range map[uint64]string{1: "true", 2: "false"} {
		exhaust(t, "a waiter leaves as its caller is aborted: "+want, []string{want}, func(end func(...any)) {
			caller, c := openJob(openRoot(1), joined), new(Computation)
			c.Begin(&caller.Task, nil)
			c.status.Add(waiters * oneWaiter)
			together(func() { end(c.Ended()) }, c.dropWaiter, caller.Abort)
		})
	}
}
