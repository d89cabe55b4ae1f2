//go:build tarai_explore

package core

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tarai/tarai/internal/fence"
	"github.com/tarai/tarai/internal/testing/explore"
)

// withPermit gives w a permit, and returns a function that grants it to a task.
func withPermit(w *worker) (p *permit, grant func(*Task)) {
	p = newPermit()
	w.permit.Store(p)
	return p, func(t *Task) { w.grant(p, t, 0, 1, false) }
}

func TestExploreGrantAgainstAbort(t *testing.T) {
	child := func(parent *Task) *Task {
		t := &Task{env: parent.env}
		t.open(parent)
		return t
	}
	flag := func(parent *Task) *Task {
		t := new(Task)
		t.InitFlag(parent)
		return t
	}
	itself := func(t *Task) *Task { return t }
	// The first function makes the task that is aborted, and the second makes from that the one with the permit.
	for name, makers := range map[string][2]func(*Task) *Task{
		"the task":            {child, itself},
		"an ancestor":         {child, func(t *Task) *Task { return child(child(t)) }},
		"the task, a flag":    {flag, itself},
		"a flag above":        {flag, child},
		"a task above a flag": {child, flag},
	} {
		for history, before := range map[string]func(root, task *Task, p *permit, grant func(*Task)){
			"the first grant":      func(*Task, *Task, *permit, func(*Task)) {},
			"a renewal":            func(_, task *Task, _ *permit, grant func(*Task)) { grant(task) },
			"after a revocation":   func(root, task *Task, p *permit, grant func(*Task)) { grant(task); root.worker.revoke(p) },
			"after another task's": func(root, _ *Task, _ *permit, grant func(*Task)) { grant(root) },
		} {
			// The result is whether the permit was active after the grant, and after both.
			exhaust(t, name+", "+history, []string{"true false", "false false"}, func(end func(...any)) {
				root := openRoot(1)
				aborted := makers[0](root)
				task := makers[1](aborted)
				p, grant := withPermit(root.worker)
				before(root, task, p, grant)
				var granted bool
				together(func() { end(granted, p.active()) }, func() { grant(task); granted = p.active() }, aborted.Abort)
			})
		}
	}
	exhaust(t, "two workers are granted permits, and then their ancestor is aborted", []string{"false false"}, func(end func(...any)) {
		root := openRoot(1)
		top := child(root)
		left, right := child(top), child(top)
		p, grantP := withPermit(root.worker)
		other := root.env.scheduler.getWorker()
		other.attach(nil, false)
		q, grantQ := withPermit(other)
		grantP(root) // this leaves a free entry in the tree's list
		root.worker.releasePermit()
		together(func() { top.Abort(); end(p.active(), q.active()) }, func() { grantP(left) }, func() { grantQ(right) })
	})
}

func TestExploreGrantAgainstASearcher(t *testing.T) {
	for name, searcher := range map[string]func(root *Task){
		"that has not been started": func(*Task) {},
		"that exits":                func(root *Task) { root.env.scheduler.notify(root.env) },
	} {
		t.Run(name, func(t *testing.T) {
			// Nothing waits for an interrupt, so the permits are looked at once every goroutine has ended.
			var permits []*permit
			t.Log(explore.Exhaustive(t, func() {
				fence.Buffer(0)
				root := openRoot(2)
				p, grant := withPermit(root.worker)
				permits = append(permits, p)
				searcher(root)
				grant(root)
			}), "executions")
			assert.Equal(t, -1, slices.IndexFunc(permits, (*permit).active), "an execution left a permit active, and a slot free")
		})
	}
}

func TestExploreGrantAgainstTheTimer(t *testing.T) {
	// The result is whether the permit is active, and whether its timer is set. An active one must have its timer set.
	exhaust(t, "a timed permit is granted as the last one's timer fires", []string{"true true", "false true", "false false"}, func(end func(...any)) {
		root := openRoot(2)
		p, _ := withPermit(root.worker)
		grant := func() { root.worker.grant(p, root, 0, 1, true) }
		grant()
		root.worker.revoke(p)
		together(func() { end(p.active(), p.timerSet.Load()) }, grant, p.timerFired)
	})
}
