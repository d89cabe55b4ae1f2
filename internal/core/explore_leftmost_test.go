//go:build tarai_explore

package core

import (
	"context"
	"testing"
	"time"

	"github.com/tarai/tarai/internal/testing/explore"
)

func TestExploreWaitList(t *testing.T) {
	var top *position
	entry := func(key int) *waitEntry[int] { return &waitEntry[int]{Value: key, Key: top.child(key, 0)} }
	keys := func(l *waitList[int]) (keys []int) {
		for e := range l.All() {
			keys = append(keys, e.Value)
		}
		return keys
	}
	exhaust(t, "an entry is inserted after one that is being unlinked", []string{"[2 3]"}, func(end func(...any)) {
		var l waitList[int]
		first := entry(1)
		l.Insert(first)
		l.Insert(entry(3))
		together(func() { end(keys(&l)) }, func() { l.Insert(entry(2)) }, func() { first.Claim(); l.First() })
	})
	exhaust(t, "two are inserted at one point", []string{"[1 2]"}, func(end func(...any)) {
		var l waitList[int]
		together(func() { end(keys(&l)) }, func() { l.Insert(entry(1)) }, func() { l.Insert(entry(2)) })
	})
	exhaust(t, "neighbours are unlinked at once", []string{"[3]"}, func(end func(...any)) {
		var l waitList[int]
		entries := []*waitEntry[int]{entry(1), entry(2), entry(3)}
		for _, e := range entries {
			l.Insert(e)
		}
		together(func() { end(keys(&l)) },
			func() { entries[0].Claim(); keys(&l) },
			func() { entries[1].Claim(); keys(&l) })
	})
}

// pushSpeculation publishes fn as the speculative operand of a let under root.
func pushSpeculation(root *Task, fn func(context.Context) (int, error)) {
	root.worker.beginSearch()
	pushFunc(root, &Func[struct{}, int]{plain: fn}, root.worker.eligibleAt(true))
}

func TestExplorePendingOperands(t *testing.T) {
	exhaust(t, "the owner joins as a thief lists the operand and claims it", []string{"owner 1", "thief 1"}, func(end func(...any)) {
		root, runs, runner := openRoot(2), 0, "owner"
		root.env.scheduler.state.Add(oneSearching) // the thief below
		pushSpeculation(root, func(context.Context) (int, error) { runs++; return 0, nil })
		thief := root.env.scheduler.getWorker()
		together(func() { end(runner, " ", runs) },
			func() {
				var pass stealPass
				pass.visit(root.worker, false)
				if j, _ := thief.takeLeftmost(&pass); j != nil {
					j.run(thief, false)
				}
			},
			func() {
				if j := root.worker.takeBack(0); j != nil {
					<-j.whenClosed()
					runner = "thief"
				} else {
					runs++
					root.worker.cells[0].reset() // which a thief must not see
				}
			})
	})
	exhaust(t, "an operand becomes pending as the searcher exits", []string{"ran"}, func(end func(...any)) {
		root, ran := openRoot(2), make(chan struct{})
		s := root.env.scheduler
		s.state.Add(oneRunning + oneSearching)
		pushSpeculation(root, func(context.Context) (int, error) { close(ran); return 0, nil })
		explore.Go(func() { s.release(oneRunning+oneSearching, root.env) })
		var pass stealPass
		pass.visit(root.worker, false)
		pass.finish(s, root.env)
		<-ran
		end("ran")
	})
}

func TestExploreYield(t *testing.T) {
	exhaust(t, "a worker yields to work that has gone", []string{"resumed by a worker: true"}, func(end func(...any)) {
		root := openRoot(1)
		w, began := root.worker, time.Now()
		w.position = w.position.child(0, 0)
		w.position.job = new(Job)
		w.yield(root, 0)
		end("resumed by a worker: ", time.Since(began) < minStall)
	})
}
