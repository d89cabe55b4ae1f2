package core

import (
	"cmp"
	"context"
	"time"

	"github.com/tarai/tarai/internal/profhook"
)

// A Step runs item i of a loop, which is x. If it returns last as true, the loop ends at this item.
type Step[X, R any] func(ctx context.Context, i int, x X) (value R, last bool, err error)

// Items is the work of a [Loop]. Serially, the loop runs its items in order, up to the first that is last or
// fails.
type Items[X, R any] interface {
	// Run is the Step that the loop's caller uses. The caller runs an item only once all items to its left have
	// ended without ending the loop.
	Run(ctx context.Context, i int, x X) (value R, last bool, err error)
	// NewStep returns a Step for thieves. In a loop of kind Needed they all share one. Otherwise each has its
	// own.
	NewStep() Step[X, R]
	// Stop returns nil, or a function that reports whether the loop ends with a given value. That function is
	// called on the value of each item that succeeds, in order and on any goroutine. A speculative loop that
	// collects its values must have one.
	Stop() func(R) bool
	// Function returns the user's function, by which the profiler names the loop.
	Function() any
}

// LoopKind says how likely a loop's items are to be needed, and so how thieves share them.
type LoopKind uint8

const (
	// Speculative items are taken in order, one at a time, because any of them may end the loop. See
	// orderedloop.go.
	Speculative LoopKind = iota
	// Racing items are taken as Speculative ones are. But the loop ends with whichever item is first in time to
	// return last, and that aborts the items to its left too. An error ends nothing. Such a loop does not
	// collect its values. See race.go.
	Racing
	// Needed items are shared as the items of Each are. Only a failure ends the loop. See neededloop.go.
	Needed
	// NeededInPlace items are Needed ones whose Step has state, so that each thief must have its own.
	NeededInPlace
)

// isSpeculative reports whether an item that succeeds may end the loop.
func (k LoopKind) isSpeculative() bool { return k == Speculative || k == Racing }

// Loop is the published path of every loop whose items count in order. It returns the outcome of the item that
// ended the loop, if any did.
//
// Unless collect is nil, Loop calls it with the value of each item that succeeds, in order. It does so on this
// goroutine, so that collect need not escape to the heap.
//
// If id is NoFuncID, no item is elided, and the i that a Step gets is an index into xs. Otherwise i is
// meaningless.
func Loop[X, R any, I Items[X, R]](ctx context.Context, id FuncID, kind LoopKind, xs []X, items I, collect func(R)) (R, bool, error) {
	end := loopEnd[R]{loopStatus: loopStatus{racing: kind == Racing}}
	if xs = runElided(ctx, id, xs, &items, collect, &end); end.over {
		return end.outcome()
	}
	var f publishedFork
	f.begin(ctx, id, func() any { return profhook.Value(OffStack(xs)) })
	defer f.end()
	if f.recorder != nil {
		runRecorded(&f, kind, xs, &items, collect, &end)
		return end.outcome()
	}
	if limit := LimitOf(ctx); limit != 0 {
		runLimited(f.task, limit, xs, &items, collect, &end)
		return end.outcome()
	}
	style := loopStyle{kind: kind}
	if id != NoFuncID {
		style.sample, style.eligibleAt = itemSample, f.eligibleAt(kind == Speculative)
	}
	for {
		if kind == Racing && len(xs) > 1 {
			xs = runRace(&f, style, xs, &items, &end)
		} else {
			xs = runPublished(&f, f.task, style, xs, &items, collect, &end)
		}
		if end.over {
			break
		}
		// The items have proved tiny. Elide them for as long as they stay so, and then publish the rest again.
		var elapsed time.Duration
		for tiny := true; tiny && !end.over && f.task.worker.predictTinyItems(&f.record, f.task); {
			began, before := now(), len(xs)
			xs = runElided(f.task, id, xs, &items, collect, &end)
			elapsed = now() - began
			tiny = kind.areTiny(before-len(xs), elapsed)
		}
		if end.over {
			break
		}
		style.sample = longerSample(style.sample, elapsed)
	}
	if end.last {
		f.task.worker.noteCutOff(style.eligibleAt)
	}
	return end.outcome()
}

// A Total merges the values of a loop from left to right. A fold passes its Add method to [Loop] as collect.
type Total[R any] struct {
	Value   R
	Started bool // Value includes at least one item
	Merge   func(R, R) R
}

// Add merges in the value of the next item.
func (t *Total[R]) Add(r R) {
	if t.Started {
		r = t.Merge(t.Value, r)
	}
	t.Value, t.Started = r, true
}

// loopEnd is the outcome of the item that ran last, from which the outcome of the loop follows.
type loopEnd[R any] struct {
	value R
	loopStatus
}

// loopStatus is the part of a loopEnd that has no type parameter.
type loopStatus struct {
	err      error
	setAside error // the leftmost error of a race, which is its outcome unless an item finds a solution
	last     bool
	over     bool // no more items are to run
	racing   bool
}

// setErrorAside lets a race go on after an item has returned an error. It does nothing in other loops.
func (s *loopStatus) setErrorAside() {
	if s.err != nil && s.racing {
		s.setAside, s.err, s.last = cmp.Or(s.setAside, s.err), nil, false
	}
}

// outcome returns the results of Loop. The value is zero unless an item has ended the loop without failing.
func (e *loopEnd[R]) outcome() (R, bool, error) {
	if !e.last || e.err != nil {
		if e.setAside != nil {
			return *new(R), false, e.setAside
		}
		return *new(R), false, e.err
	}
	return e.value, true, nil
}

// collectOwn collects a value on the loop's caller, and reports whether the loop ends with that value.
func collectOwn[X, R any, I Items[X, R]](items *I, collect func(R), value R) bool {
	collect(value)
	stop := (*items).Stop()
	return stop != nil && stop(value)
}

// runElided runs items as plain calls for as long as this goroutine has a permit, and returns the rest.
func runElided[X, R any, I Items[X, R]](ctx context.Context, id FuncID, xs []X, items *I, collect func(R), end *loopEnd[R]) []X {
	for id != NoFuncID && !end.over {
		if HasPermit(ctx, id) {
			UsePermit(ctx)
		} else if !UseWorkersPermit(ctx, id) {
			break
		}
		if len(xs) > 0 {
			if end.value, end.last, end.err = (*items).Run(ctx, 0, xs[0]); end.err == nil && collect != nil {
				end.last = collectOwn[X](items, collect, end.value)
			}
			end.setErrorAside()
			xs = xs[1:]
		}
		end.over = end.last || end.err != nil || len(xs) == 0
	}
	return xs
}

// runPublished runs items until the loop is over, or until they prove too tiny to steal. In the second case it
// returns the rest.
//
// Before the caller runs an item, it pushes one cell for the rest of the loop. Once that cell is stolen, the
// caller runs no more items and only waits. Any further item might be discarded, and a Goexit on the caller's
// goroutine could not be undone.
//
// The caller's items run under own, which is f's task unless the loop is a race.
func runPublished[X, R any, I Items[X, R]](f *publishedFork, own *Task, style loopStyle, xs []X, items *I, collect func(R), end *loopEnd[R]) []X {
	t, w := f.task, f.task.worker
	if end.err, end.over = t.Check(), true; end.err != nil {
		return nil
	}
	deep := t.StackIsDeep()
	var rest *loopCell[X, R, I]
	if len(xs) > 1 {
		rest = prepareLoop(t, style, xs, items)
	}
	var timer itemTimer
	for i := range xs {
		more := i+1 < len(xs)
		switch {
		case more:
			if rest.next = i + 1; !w.deque.Push(f.depth) {
				w.finishPush(t)
			}
		case rest != nil:
			rest.reset()
		}
		if deep {
			end.value, end.last, end.err = itemOnNewStack(own, items, i, xs[i])
		} else {
			end.value, end.last, end.err = (*items).Run(own, i, xs[i])
		}
		if end.err == nil && collect != nil {
			end.last = collectOwn[X](items, collect, end.value)
		}
		if end.setErrorAside(); end.last || end.err != nil || !more {
			break
		}
		if rest != nil && !w.deque.Pop(f.depth) {
			if j := w.finishPop(f.depth); j != nil {
				return xs[joinLoop[X](t, f.depth, j, collect, end):]
			}
		}
		w.tick(t)
		if end.err = t.Check(); end.err != nil || style.sample != 0 && timer.count(style.kind, style.sample, 0) {
			if rest != nil {
				rest.reset()
			}
			end.over = end.err != nil
			return xs[i+1:]
		}
		w.nextItem(&f.record, own)
	}
	return nil
}

// joinLoop waits for the job j, which runs the stolen rest of t's loop. If the thieves have given some items
// back, it returns the index of the first of those.
func joinLoop[X, R any](t *Task, depth uint32, j *Job, collect func(R), end *loopEnd[R]) (next int) {
	if l, ok := j.body.(*orderedLoop); ok {
		return joinOrderedLoop[X](l, t, depth, collect, end)
	}
	end.err = j.body.(*neededLoop[X, R]).join(t, depth, collect)
	return 0
}

// itemOnNewStack runs one item on a new goroutine. It is not inlined, and takes a pointer, so that Loop
// allocates nothing and its frame stays small.
//
//go:noinline
func itemOnNewStack[X, R any, I Items[X, R]](t *Task, items *I, i int, x X) (value R, last bool, err error) {
	copied := *items
	t.OnNewStack(func() { value, last, err = copied.Run(t, i, x) })
	return value, last, err
}
