//go:build tarai_explore

package core

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tarai/tarai/internal/fence"
	"github.com/tarai/tarai/internal/testing/explore"
)

// One goroutine runs at a time here, so scenarios keep their records in plain variables.

// exhaust explores every schedule of a scenario. Each must call end once, with a name
// for how it went, and the names must be just those wanted: none wrong, and no
// contested path left unvisited.
func exhaust(t *testing.T, name string, want []string, scenario func(end func(outcome ...any))) {
	t.Helper()
	t.Run(name, func(t *testing.T) {
		seen, ends := map[string]bool{}, 0
		n := explore.Exhaustive(t, func() {
			fence.Buffer(0)
			scenario(func(outcome ...any) {
				name := fmt.Sprint(outcome...)
				if seen[name], ends = true, ends+1; !slices.Contains(want, name) {
					explore.Fail("ended with %q", name)
				}
			})
		})
		t.Log(n, "executions")
		assert.Equal(t, n, ends)
		assert.ElementsMatch(t, want, slices.Collect(maps.Keys(seen)))
	})
}

// together runs the parties at once, and then last on the goroutine that finishes last.
func together(last func(), parties ...func()) {
	left := len(parties)
	for _, party := range parties {
		explore.Go(func() {
			party()
			if left--; left == 0 {
				last()
			}
		})
	}
}

// numbered is an operand that is only ever counted.
type numbered struct {
	helperCell
	n int
}

func push(w *worker, n int) {
	i := w.deque.Depth()
	w.reserve(i)
	if w.cells[i] = (&numbered{n: n}); !w.deque.Push(i) {
		w.deque.FinishPush()
	}
}

func pop(w *worker) bool {
	i := w.deque.Depth() - 1
	return w.deque.Pop(i) || w.deque.FinishPop(i)
}

func TestExploreDeque(t *testing.T) {
	const public, private = false, true
	// The owner's script has ( for a push and ) for a pop; what is before a | is done
	// undisturbed. The result names, for each cell, who got it: o is the owner and t a thief.
	scenario := func(isPrivate bool, buffer int, owner string, steals ...int) func(func(...any)) {
		return func(end func(...any)) {
			fence.Buffer(buffer)
			w := new(worker)
			if w.init(nil); isPrivate {
				w.deque.InitPrivate()
			}
			var got []string
			var stolen []chan struct{}
			var open []int
			perform := func(script string) {
				for _, op := range script {
					if op == '(' {
						open, got, stolen = append(open, len(got)), append(got, ""), append(stolen, make(chan struct{}, 2))
						push(w, len(got)-1)
						continue
					}
					n := open[len(open)-1]
					if open = open[:len(open)-1]; pop(w) {
						got[n] += "o"
					} else {
						<-stolen[n]
						w.deque.Drop(uint32(len(open)))
					}
				}
			}
			split := strings.IndexByte(owner, '|') + 1
			perform(owner[:max(0, split-1)])
			parties := []func(){func() { perform(owner[split:]) }}
			for _, tries := range steals {
				parties = append(parties, func() {
					for range tries {
						if op := w.steal(true); op != nil {
							n := op.(*numbered).n
							got[n] += "t"
							stolen[n] <- struct{}{}
						}
					}
				})
			}
			together(func() { end(got) }, parties...)
		}
	}
	for name, mode := range map[string]bool{"public": public, "private": private} {
		for _, buffer := range []int{0, 1, 100} {
			name := fmt.Sprintf("%s, %d stores buffered, ", name, buffer)
			exhaust(t, name+"nested", []string{"[o o]", "[t o]", "[t t]"}, scenario(mode, buffer, "(())", 2))
			exhaust(t, name+"a cell reused", []string{"[o o]", "[t o]", "[o t]", "[t t]"}, scenario(mode, buffer, "()()", 2))
		}
	}
	exhaust(t, "one cell, two thieves", []string{"[o]", "[t]"}, scenario(public, 1, "()", 1, 1))
	exhaust(t, "two cells, two thieves", []string{"[t o]", "[t t]"}, scenario(public, 1, "((|)", 1, 1))
	exhaust(t, "private, two thieves", []string{"[o]", "[t]"}, scenario(private, 1, "(|)", 1, 1))
	exhaust(t, "going private", []string{"[o o o]", "[t o o]", "[o t o]", "[o o t]"}, scenario(public, 1, "()()()", 1))
}

func TestExploreSpan(t *testing.T) {
	// The result is how many of four items the owner ran, and at which the thief starts.
	for name, isPrivate := range map[string]bool{"public": false, "private": true} {
		exhaust(t, name, []string{"1 1", "2 2", "3 3", "4 0"}, func(end func(...any)) {
			fence.Buffer(100)
			root, ran, stolenFrom := openRoot(2), 0, 0
			w := root.worker
			w.scheduler.state.Add(oneSearching) // so that nobody is started
			if isPrivate {
				w.deque.InitPrivate()
			}
			e := &eachLoop{body: indexBody(func(context.Context, int) error { ran++; return nil })}
			c := pushSpan(root, e, 1, 4)
			together(func() { end(ran, stolenFrom) },
				func() {
					if _, _ = e.claimAndRun(&publishedFork{task: root}, c); pop(w) {
						ran++
					}
				},
				func() {
					if w.steal(true) != nil {
						stolenFrom = c.stolenFrom()
					}
				})
		})
	}
	exhaust(t, "a piece starts as items fail", []string{"false true"}, func(end func(...any)) {
		var ps spanLoop
		root := openRoot(1)
		left, right := &Task{env: root.env}, &Task{env: root.env}
		ps.addSpan(left, 1)
		together(func() { end(left.AbortedItself(), right.AbortedItself()) },
			func() { ps.addSpan(right, 2) }, func() { ps.failAt(1) }, func() { ps.failAt(2) })
	})
}

func TestExploreBoard(t *testing.T) {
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

// openRoot returns a task that this goroutine owns, in a pool with so many places.
func openRoot(workers int) *Task { return beginRun(context.Background(), RunOptions{Workers: workers}) }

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
					explore.Fail("the parent is still held")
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
				explore.Fail("the root was let go too early")
			}
			last.close(committed)
			end(referenced(root.state.Load()))
		}, func() { a.close(committed) }, func() { b.close(committed) }, func() { c.close(committed) })
	})
}

// In these, a lost wake-up is a deadlock: nobody reads the futures that are waited for.
func TestExplorePool(t *testing.T) {
	signalling := func(ran chan struct{}) func(context.Context) (int, error) {
		return func(context.Context) (int, error) {
			close(ran)
			return 0, nil
		}
	}
	exhaust(t, "work arrives as the searcher retires", []string{"ran"}, func(end func(...any)) {
		root, ran := openRoot(2), make(chan struct{})
		root.env.scheduler.notify(root.env)
		spawn(root, signalling(ran))
		<-ran
		end("ran")
	})
	exhaust(t, "work arrives as the only place is lent", []string{"ran"}, func(end func(...any)) {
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
	exhaust(t, "a private stack whose owner never answers", []string{"ran"}, func(end func(...any)) {
		fence.Buffer(100)
		root, ran := openRoot(2), make(chan struct{})
		root.worker.deque.HastenPrivate()
		for _, fn := range []func(context.Context) (int, error){func(context.Context) (int, error) { return 0, nil }, signalling(ran)} {
			pushFunc(root, &Func[struct{}, int]{plain: fn}, 0)
		}
		<-ran
		end("ran")
	})
	exhaust(t, "loans race with the end of the job", []string{"1"}, func(end func(...any)) {
		root := openRoot(1)
		p := root.env.scheduler
		together(func() { end(running(p.state.Load())) },
			func() { Blocking(root, func() {}) },
			func() { Blocking(root, func() {}) },
			func() { root.worker.cancelHandoffs(0) })
	})
}
