//go:build tarai_explore

package core

import (
	"context"
	"testing"

	"github.com/tarai/tarai/internal/fence"
	"github.com/tarai/tarai/internal/testing/explore"
)

func TestExploreRunFast(t *testing.T) {
	const n = fastUnroll + 2 // the first and the last item never go through runFast
	bodies := map[string]func(item func()) eachBody{
		"Each": func(item func()) eachBody {
			return indexBody(func(context.Context, int) error { item(); return nil })
		},
		"Map": func(item func()) eachBody {
			return &mapBody[int, int]{make([]int, n), make([]int, n), func(context.Context, int) (int, error) { item(); return 0, nil }}
		},
	}
	// pushRest returns a loop whose items but the first are on t's private deque.
	pushRest := func(t *Task, body eachBody) (*eachLoop, *spanCell[int]) {
		t.worker.scheduler.state.Add(oneSearching) // so that nobody is started
		t.worker.deque.InitPrivate()
		e := &eachLoop{body: body}
		return e, pushSpan[int](t, e, 1, n)
	}
	for name, body := range bodies {
		// The result is how many items the owner ran, and at which the thief starts.
		exhaust(t, name+" against a thief", []string{"1 1", "2 2", "3 3", "4 4", "5 5", "6 0"}, func(end func(...any)) {
			fence.Buffer(100)
			root, ran, stolenFrom := openRoot(2), 0, 0
			e, c := pushRest(root, body(func() { ran++ }))
			together(func() { end(ran, stolenFrom) },
				func() {
					if _, _ = e.claimAndRun(&publishedFork{task: root}, c); pop(root.worker) {
						ran++
					}
				},
				func() {
					if root.worker.steal(true) != nil {
						stolenFrom = c.stolenFrom()
					}
				})
		})
		// The result is how many items ran. At most the one that was already claimed may start after the abort.
		exhaust(t, name+" against an abort of its own task", []string{"1", "2", "3", "4", "5"}, func(end func(...any)) {
			root, ran, late, aborted := openRoot(2), 0, 0, false
			e, c := pushRest(root, body(func() {
				if ran++; aborted {
					if late++; late > 1 {
						explore.Fail("two items started after the abort")
					}
				}
			}))
			together(func() { end(ran) },
				func() { _, _ = e.claimAndRun(&publishedFork{task: root}, c) },
				func() { root.Abort(); aborted = true })
		})
	}
}
