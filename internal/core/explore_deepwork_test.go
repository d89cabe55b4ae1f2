//go:build tarai_explore

package core

import (
	"context"
	"slices"
	"testing"

	"github.com/tarai/tarai/internal/lockfree"
)

func TestExploreSet(t *testing.T) {
	exhaust(t, "two add entries, and so unlink others, while a third removes one", []string{"[1 4 5]"}, func(end func(...any)) {
		var r lockfree.Set[int]
		r.Add(new(1))
		second, third := r.Add(new(2)), r.Add(new(3))
		second.Remove() // the next Add unlinks it
		together(func() {
			var values []int
			for value := range r.All {
				values = append(values, *value)
			}
			slices.Sort(values)
			end(values)
		}, func() { r.Add(new(4)) }, func() { r.Add(new(5)) }, third.Remove)
	})
}

// openJob returns a job that counts as running under parent.
func openJob(parent *Task, bits uint64) *Job {
	j := NewCall(func(context.Context) (int, error) { return 0, nil }).Job
	j.env, j.worker = parent.env, parent.worker
	j.state.Init(claimed | bits)
	j.open(parent)
	return j
}

func TestExploreDeepWaiterIsWoken(t *testing.T) {
	// Each case has a future under a speculation. It returns the changes that together
	// make that future demanded.
	for name, setUp := range map[string]func(root *Task, spec, future *Job) []func(){
		"the speculation is needed": func(_ *Task, spec, _ *Job) []func() { return []func(){spec.need} },
		"it has closed, and is committed": func(_ *Task, spec, _ *Job) []func() {
			return []func(){func() { spec.close(0); spec.need(); spec.Commit() }}
		},
		"the future is read from outside": func(_ *Task, _, future *Job) []func() {
			return []func(){func() { future.addReader(nil) }}
		},
		"it is read by the root": func(root *Task, _, future *Job) []func() {
			return []func(){func() { future.addReader(root) }}
		},
		"it is read by another speculation, which is needed": func(root *Task, _, future *Job) []func() {
			other := openJob(root, joined)
			return []func(){func() { future.addReader(&other.Task) }, other.need}
		},
	} {
		exhaust(t, name, []string{"demanded", "woken"}, func(end func(...any)) {
			root := openRoot(1)
			spec := openJob(root, joined)
			future := openJob(&spec.Task, 0)
			waiter := newDeepWaiter()
			var seen demand
			together(func() {
				switch {
				case !demandFor(&future.Task, nil).isDemanded:
					end("never demanded")
				case seen.isDemanded:
					end("demanded")
				case len(waiter.wake) > 0:
					end("woken")
				default:
					end("asleep")
				}
			}, append(setUp(root, spec, future), func() { seen = demandFor(&future.Task, waiter) })...)
		})
	}
}

func TestExploreNextItemIsNeeded(t *testing.T) {
	exhaust(t, "two are claimed as the caller's own ends", []string{"true false"}, func(end func(...any)) {
		root := openRoot(1)
		j := newOrderedLoop[int, int](echoItems{}, make([]int, 3), 1, loopStyle{})
		j.env = root.env
		j.open(root)
		l := j.body.(*orderedLoop)
		step := l.work.newStep()
		var first, second *loopItem
		together(func() { end(first.job.state.Load()&needed != 0, second.job.state.Load()&needed != 0) },
			func() { first, second = l.claimNext(step), l.claimNext(step) },
			func() { l.deliver(root.worker) })
	})
}
