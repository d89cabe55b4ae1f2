//go:build tarai_explore

package core

import (
	"fmt"
	"testing"

	"github.com/tarai/tarai/internal/testing/explore"
)

func TestExploreAbortTree(t *testing.T) {
	child := func(parent *Task) *Task {
		t := &Task{env: parent.env}
		t.open(parent)
		return t
	}
	for aborted, name := range []string{"grandparent", "parent"} {
		for _, stale := range []bool{false, true} {
			name := fmt.Sprintf("a child is made while its %s is aborted, stale caches %v", name, stale)
			exhaust(t, name, []string{"false true", "true true"}, func(end func(...any)) {
				top := child(openRoot(1))
				parent := child(top)
				if stale {
					top.env.tree.advance(0)
				}
				var c *Task
				var early bool
				together(func() { end(early, c.Ended()) },
					func() { c = child(parent); early = c.Ended() },
					[]*Task{top, parent}[aborted].Abort)
			})
		}
	}
	exhaust(t, "every Abort has taken effect when it returns", []string{"true true"}, func(end func(...any)) {
		top := child(openRoot(1))
		c := child(child(top))
		var first, second bool
		together(func() { end(first, second) },
			func() { top.Abort(); first = c.Ended() },
			func() { top.Abort(); second = c.Ended() })
	})
	exhaust(t, "Done is made while a link finishes and the top is aborted", []string{"true"}, func(end func(...any)) {
		top := child(openRoot(1))
		link := child(top)
		c := child(link)
		var done <-chan struct{}
		together(func() { end(isClosed(done)) },
			func() { done = c.Done() },
			func() { link.close(committed) },
			top.Abort)
	})
	exhaust(t, "a chain finishes in any order", []string{"false"}, func(end func(...any)) {
		root := openRoot(1)
		a := child(root)
		b := child(a)
		c := child(b)
		last := child(c)
		together(func() {
			if !referenced(root.state.Load()) {
				explore.Fail("the root retired too early")
			}
			last.close(committed)
			end(referenced(root.state.Load()))
		}, func() { a.close(committed) }, func() { b.close(committed) }, func() { c.close(committed) })
	})
}
