package core

import (
	"context"

	"github.com/tarai/tarai/internal/atom"
	"github.com/tarai/tarai/internal/fence"
	"github.com/tarai/tarai/internal/profhook"
	"github.com/tarai/tarai/internal/stdctx"
)

// eachBody is the part of an eachLoop that calls the user's function. There is an implementation for each
// signature, because an adapter would add a second call to every item.
type eachBody interface {
	item(ctx context.Context, i int) error
	// runFast claims and runs c's items from i on, until a thief, an abort or a checkpoint needs attention. It
	// never runs the last item. It returns the first index that has not succeeded, which may have been claimed.
	runFast(t *Task, c *spanCell[int], i int) (int, error)

	// These are for the profiler.
	function() any
	input() any
	output() any
	result(i int) any
	// batch runs the items from lo up to hi for as long as t is KnownLive. It returns the first index that has
	// not succeeded.
	batch(t *Task, lo, hi int) (int, error)
}

// fastUnroll is how many items indexBody.runFast runs in each iteration of its loop.
const fastUnroll = 4

// fastClaimer claims the items of a span at the cost of one store, three loads and one branch.
//
// The owner may run an item that it has claimed if its deque is undisturbed and its task is KnownLive. Both
// hold when init succeeds, and init marks the task so that even an abort of the task itself advances the epoch.
// So both hold for as long as the gate, the epoch and the cancel word do not change. None of those words ever
// falls, so it is enough to compare their sum.
type fastClaimer struct {
	claimed     *fence.Index
	gate, epoch *atom.Word
	cancel      stdctx.CancelWord
	sum         uint64
}

// init returns the index up to which items may be claimed, starting at first. It returns zero if none may be.
func (s *fastClaimer) init(t *Task, c *spanCell[int], first int) (end int) {
	if t.state.Load()&hasFlagBelow == 0 {
		t.markFlagBelow()
	}
	tr := t.env.tree
	s.claimed, s.gate, s.epoch, s.cancel = &c.claimed, t.worker.deque.Gate(), &tr.epoch, tr.cancelWord
	if s.sum = s.gate.Load() + s.epoch.Load(); !t.worker.deque.Undisturbed(c.index) || !t.KnownLive() {
		return 0
	}
	return first + min(c.hi-1-first, t.worker.checkpointsLeft())
}

// claim claims item i, and reports whether the owner may run it with no further check.
func (s *fastClaimer) claim(i int) bool {
	s.claimed.Set(uint32(i))
	return s.gate.Load()+s.epoch.Load()+stdctx.Load(s.cancel) == s.sum
}

// indexBody is the body of Each and For.
type indexBody func(context.Context, int) error

func (fn indexBody) item(ctx context.Context, i int) error { return fn(ctx, i) }
func (fn indexBody) function() any                         { return fn }
func (indexBody) input() any                               { return nil }
func (indexBody) output() any                              { return nil }
func (indexBody) result(int) any                           { return nil }

func (fn indexBody) runFast(t *Task, c *spanCell[int], i int) (int, error) {
	var s fastClaimer
	for end := s.init(t, c, i); end-i >= fastUnroll; i += fastUnroll {
		if !s.claim(i) {
			return i, nil
		}
		if err := fn(t, i); err != nil {
			return i, err
		}
		if !s.claim(i + 1) {
			return i + 1, nil
		}
		if err := fn(t, i+1); err != nil {
			return i + 1, err
		}
		if !s.claim(i + 2) {
			return i + 2, nil
		}
		if err := fn(t, i+2); err != nil {
			return i + 2, err
		}
		if !s.claim(i + 3) {
			return i + 3, nil
		}
		if err := fn(t, i+3); err != nil {
			return i + 3, err
		}
	}
	return i, nil
}

// mapBody is the body of Map.
type mapBody[X, R any] struct {
	xs      []X
	results []R
	fn      func(context.Context, X) (R, error)
}

func (m *mapBody[X, R]) function() any    { return m.fn }
func (m *mapBody[X, R]) result(i int) any { return profhook.Value(m.results[i]) }
func (m *mapBody[X, R]) input() any       { return profhook.Value(m.xs) }
func (m *mapBody[X, R]) output() any      { return profhook.Value(m.results) }

func (m *mapBody[X, R]) item(ctx context.Context, i int) (err error) {
	m.results[i], err = m.fn(ctx, m.xs[i])
	return err
}

func (m *mapBody[X, R]) runFast(t *Task, c *spanCell[int], i int) (_ int, err error) {
	var s fastClaimer
	end := s.init(t, c, i)
	xs, results, fn := m.xs[:end], m.results[:end], m.fn
	for ; uint(i) < uint(end) && s.claim(i); i++ {
		if results[i], err = fn(t, xs[i]); err != nil {
			return i, err
		}
	}
	return i, nil
}
