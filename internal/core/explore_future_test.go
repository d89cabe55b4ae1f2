//go:build tarai_explore

package core

import (
	"context"
	"fmt"
	"testing"

	"github.com/tarai/tarai/internal/testing/explore"
)

func spawn(ctx context.Context, fn func(context.Context) (int, error)) *Call[int] {
	c := NewCall(fn)
	c.Job.Spawn(ctx, Queued)
	return c
}

func result(ctx context.Context, c *Call[int]) string {
	if err := c.Job.Await(ctx); err != nil {
		return "reader " + err.Error()
	}
	return fmt.Sprint(c.Result(ctx))
}

func TestExploreFuture(t *testing.T) {
	background := context.Background()
	// A future that no worker comes for, and that stops if it sees its abort.
	setUp := func() (root *Task, f *Call[int], runs *int) {
		root, runs = openRoot(1), new(int)
		return root, spawn(root, func(ctx context.Context) (int, error) {
			*runs++
			return 7, Check(ctx)
		}), runs
	}
	runIt := func(f *Call[int]) {
		if f.Job.claim() {
			f.Job.run(f.Job.env.scheduler.getWorker(), false)
		}
	}
	race := func(name string, want []string, parties ...func(*Call[int])) {
		exhaust(t, name, want, func(end func(...any)) {
			root, f, runs := setUp()
			var bound []func()
			for _, party := range parties {
				bound = append(bound, func() { party(f) })
			}
			together(func() {
				if referenced(root.state.Load()) {
					explore.Fail("the parent is still referenced")
				}
				end(*runs, " ", result(background, f))
			}, bound...)
		})
	}
	const skipped, stopped, succeeded = "0 0 tarai: aborted", "1 0 tarai: aborted", "1 7 <nil>"
	cancel, wait := func(f *Call[int]) { f.Job.AbortFuture() }, func(f *Call[int]) { f.Job.Wait(nil) }
	race("run against Abort", []string{skipped, stopped, succeeded}, runIt, cancel)
	race("two runners and a waiter", []string{succeeded}, runIt, runIt, wait)
	race("Abort and a waiter", []string{skipped}, cancel, wait)
	race("two Aborts", []string{skipped}, cancel, cancel)
	exhaust(t, "a promise", []string{"true false 1 <nil>", "false true 2 <nil>", "false false 0 tarai: aborted"}, func(end func(...any)) {
		p := NewCall[int](nil)
		p.Job.MakePromise()
		var first, second bool
		var got string
		together(func() { end(first, second, " ", got) },
			func() { first = p.Resolve(1, nil) },
			func() { second = p.Resolve(2, nil) },
			func() { p.Job.AbortFuture(); got = result(background, p) })
	})
}

func TestExploreChild(t *testing.T) {
	background := context.Background()
	// The parent makes a future that no worker comes for, and reads it as the others act on it.
	race := func(name string, want []string, others ...func(*Call[int])) {
		exhaust(t, name, want, func(end func(...any)) {
			root, runs := openRoot(1), 0
			f := NewCall(func(ctx context.Context) (int, error) {
				runs++
				return 7, Check(ctx)
			})
			f.Job.Queue(root, Queued)
			var short bool
			parties := []func(){func() {
				root.worker.owner.Store(GoroutineID())
				short = f.RunAsChild(root)
			}}
			for _, other := range others {
				parties = append(parties, func() { other(f) })
			}
			together(func() {
				if root.InUse() || f.Job.InUse() {
					explore.Fail("a reference is left")
				}
				end(short, runs, " ", result(background, f))
			}, parties...)
		})
	}
	const quick, succeeded = "true 1 7 <nil>", "false 1 7 <nil>"
	race("Abort", []string{quick, succeeded, "false 1 0 tarai: aborted", "false 0 0 tarai: aborted"}, func(f *Call[int]) { f.Job.AbortFuture() })
	race("a thief", []string{quick, succeeded}, func(f *Call[int]) {
		if j := f.Job.env.scheduler.first.futures.claimOldest(); j != nil {
			j.run(f.Job.env.scheduler.getWorker(), false)
		}
	})
	race("a waiter", []string{quick, succeeded}, func(f *Call[int]) {
		if f.Job.state.Load()&claimed != 0 {
			f.Job.Wait(nil)
		}
	})
}

func TestExploreReservedRefs(t *testing.T) {
	exhaust(t, "a child finishes elsewhere as its parent does", []string{"false"}, func(end func(...any)) {
		root := openRoot(1)
		child := NewCall(func(context.Context) (int, error) { return 0, nil })
		parties := 2
		leave := func() {
			if parties--; parties == 0 {
				end(root.InUse())
			}
		}
		parent := NewCall(func(ctx context.Context) (int, error) {
			child.Job.Queue(ctx, Queued)
			explore.Go(func() {
				if !root.InUse() {
					explore.Fail("the root retired too early")
				}
				child.Job.AbortFuture()
				leave()
			})
			return 0, nil
		})
		parent.Job.Queue(root, Queued)
		parent.RunAsChild(root)
		leave()
	})
	exhaust(t, "a child is made while its parent is aborted", []string{"true"}, func(end func(...any)) {
		root := openRoot(1)
		parent := &Task{env: root.env, worker: root.worker}
		parent.open(root)
		child := NewCall(func(context.Context) (int, error) { return 0, nil })
		together(func() { end(child.Job.Ended()) },
			func() {
				root.worker.owner.Store(GoroutineID())
				child.Job.Queue(parent, Queued)
			},
			parent.Abort)
	})
}
