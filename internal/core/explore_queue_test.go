//go:build tarai_explore

package core

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tarai/tarai/internal/fence"
)

// pushJob adds a job to w's queue, without starting a worker.
func pushJob(w *worker) {
	if w.futures.full() {
		w.futures.grow()
	}
	w.futures.push(new(Job))
}

func TestExploreQueue(t *testing.T) {
	// The owner's script has + to queue the next job, and a digit to read that one; what is before
	// a | is done undisturbed. A segment has two entries, and the third push compacts the queue.
	// The result names, for each job, who claimed it: r is the reader and t a taker.
	scenario := func(buffer int, owner string, takes ...int) func(func(...any)) {
		return func(end func(...any)) {
			fence.Buffer(buffer)
			e := newRoot(context.Background(), nil, nil)
			w := &e.scheduler.first
			w.listed.Store(true)
			e.scheduler.state.Init(oneSearching) // so that nobody is started
			var jobs []*Job
			var got []string
			perform := func(script string) {
				for _, op := range script {
					if op == '+' {
						j := &Job{Task: Task{env: e}}
						j.checkedEpoch.Init(firstEpoch)
						jobs, got = append(jobs, j), append(got, "")
						w.enqueue(j)
					} else if w.futures.claim(jobs[op-'0']) {
						got[op-'0'] += "r"
					}
				}
			}
			take := func() bool {
				j := w.futures.claimOldest()
				if j != nil {
					got[slices.Index(jobs, j)] += "t"
				}
				return j != nil
			}
			split := strings.IndexByte(owner, '|') + 1
			perform(owner[:max(0, split-1)])
			fence.Heavy()
			parties := []func(){func() { perform(owner[split:]) }}
			for _, tries := range takes {
				parties = append(parties, func() {
					for range tries {
						take()
					}
				})
			}
			together(func() {
				fence.Heavy()
				for take() {
					continue
				}
				end(got)
			}, parties...)
		}
	}
	for _, buffer := range []int{0, 100} {
		name := fmt.Sprintf("%d stores buffered, ", buffer)
		exhaust(t, name+"the newest is read", []string{"[t t r]", "[t t t]"}, scenario(buffer, "+++|2", 3))
		exhaust(t, name+"an entry is used again", []string{"[r t]", "[t t]"}, scenario(buffer, "+|0+", 2))
		exhaust(t, name+"the oldest is read", []string{"[r t t]", "[t t t]"}, scenario(buffer, "++|0+", 2))
		exhaust(t, name+"a copied entry is dequeued", []string{"[t r r]", "[t t r]"}, scenario(buffer, "++|+21", 2))
	}
	exhaust(t, "two takers", []string{"[t r t]", "[t t t]"}, scenario(0, "++|1+", 1, 1))
}

func TestExplorePrivateQueue(t *testing.T) {
	// A lost wake-up is a deadlock here: nobody reads the future that is waited for.
	exhaust(t, "the owner never answers", []string{"ran"}, func(end func(...any)) {
		fence.Buffer(100)
		root, ran := openRoot(2), make(chan struct{})
		root.worker.deque.HastenPrivate()
		root.env.scheduler.state.Add(oneRunning + oneSearching) // the worker below
		root.worker.finishPush(root)
		root.env.scheduler.startWorker(nil, root.env)
		spawn(root, func(context.Context) (int, error) {
			close(ran)
			return 0, nil
		})
		<-ran
		end("ran")
	})
	exhaust(t, "a future is queued as its Run ends", []string{"true"}, func(end func(...any)) {
		fence.Buffer(100)
		root := openRoot(1)
		maker := &Task{env: root.env, worker: root.env.scheduler.getWorker()}
		maker.open(root)
		maker.worker.deque.HastenPrivate()
		maker.worker.finishPush(maker)
		f := NewCall(func(context.Context) (int, error) { return 0, nil })
		together(func() { end(f.Job.Closed()) },
			func() {
				maker.worker.owner.Store(GoroutineID())
				f.Job.Queue(maker, Queued)
			},
			root.abortAndSkipQueued)
	})
}
