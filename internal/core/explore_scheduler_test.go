//go:build tarai_explore

package core

import (
	"context"
	"testing"

	"github.com/tarai/tarai/internal/fence"
	"github.com/tarai/tarai/internal/testing/explore"
)

func TestExploreStealList(t *testing.T) {
	exhaust(t, "a worker gets work while it is swept", []string{"1"}, func(end func(...any)) {
		p := newRoot(context.Background(), nil, nil).scheduler
		p.state.Init(oneSearching)
		w, other, front := p.getWorker(), p.getWorker(), p.getWorker()
		pushJob(other)
		p.stealList.add(other)
		pushJob(w)
		p.stealList.add(w)
		p.stealList.add(front)
		w.futures.claimOldest()
		together(func() {
			n := 0
			for l := p.stealList.front.Load(); l != nil; l = l.next.Load() {
				if l.worker == w {
					n++
				}
			}
			end(n)
		},
			func() { pushJob(w); w.announce(nil) },
			func() { p.stealList.hasWork() },
		)
	})
}

// In these, a lost wake-up is a deadlock: nobody reads the futures that are waited for.
func TestExploreScheduler(t *testing.T) {
	signalling := func(ran chan struct{}) func(context.Context) (int, error) {
		return func(context.Context) (int, error) {
			close(ran)
			return 0, nil
		}
	}
	exhaust(t, "work arrives as the searcher exits", []string{"ran"}, func(end func(...any)) {
		root, ran := openRoot(2), make(chan struct{})
		root.env.scheduler.notify(root.env)
		spawn(root, signalling(ran))
		<-ran
		end("ran")
	})
	exhaust(t, "work arrives as the only slot is released", []string{"ran"}, func(end func(...any)) {
		root, ran := openRoot(1), make(chan struct{})
		together(func() { <-ran; end("ran") }, func() { spawn(root, signalling(ran)) }, func() { root.releaseSlot() })
	})
	exhaust(t, "a fork is joined as the thief arrives", []string{"true 1", "false 1"}, func(end func(...any)) {
		root, runs := openRoot(2), 0
		root.env.scheduler.state.Add(oneSearching) // the thief below
		pushFunc(root, &Func[struct{}, bool]{plain: func(context.Context) (bool, error) {
			runs++
			return true, nil
		}}, 0)
		thief := root.env.scheduler.getWorker()
		explore.Go(func() {
			if op := root.worker.steal(false); op != nil {
				jobOf(op).run(thief, false)
			}
		})
		stolen := false
		if j := root.worker.takeBack(0); j != nil {
			stolen, _ = joinStolen[bool](root, 0, j)
		} else {
			runs++
		}
		end(stolen, runs)
	})
	exhaust(t, "a private deque whose owner never answers", []string{"ran"}, func(end func(...any)) {
		fence.Buffer(100)
		root, ran := openRoot(2), make(chan struct{})
		root.worker.deque.HastenPrivate()
		for _, fn := range []func(context.Context) (int, error){func(context.Context) (int, error) { return 0, nil }, signalling(ran)} {
			pushFunc(root, &Func[struct{}, int]{plain: fn}, 0)
		}
		<-ran
		end("ran")
	})
	exhaust(t, "handoffs race with the end of the job", []string{"1"}, func(end func(...any)) {
		root := openRoot(1)
		p := root.env.scheduler
		together(func() { end(running(p.state.Load())) },
			func() { Blocking(root, func() {}) },
			func() { Blocking(root, func() {}) },
			func() { root.worker.cancelHandoffs(0) })
	})
}
