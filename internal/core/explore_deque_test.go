//go:build tarai_explore

package core

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/tarai/tarai/internal/fence"
)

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
	exhaust(t, "a span starts as items fail", []string{"false true"}, func(end func(...any)) {
		var ps spanLoop
		root := openRoot(1)
		left, right := &Task{env: root.env}, &Task{env: root.env}
		ps.addSpan(left, 1)
		together(func() { end(left.AbortedItself(), right.AbortedItself()) },
			func() { ps.addSpan(right, 2) }, func() { ps.failAt(1) }, func() { ps.failAt(2) })
	})
}
